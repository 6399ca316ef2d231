"""What a reader's calculator makes of a printed expression, in decimal arithmetic."""

import decimal
import math
from collections.abc import Callable
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from nncli.document.expression import (
    PI,
    Call,
    E,
    Expression,
    Matrix,
    Negative,
    Number,
    Others,
    Power,
    Product,
    Quotient,
    Sum,
    Value,
    Vector,
)


class Answer(NamedTuple):
    values: list[Decimal]  # one, or a vector's or matrix's in reading order
    exact: bool


class _NotNumericError(Exception):
    """The expression holds a symbol."""


def calculate(node: Expression, precision: int = 50) -> Answer | None:
    """The value of an expression, or None for a formula."""
    with decimal.localcontext(decimal.Context(prec=precision, traps=[])) as context:
        try:
            result = _evaluate(node)
        except _NotNumericError:
            return None
        values = [result] if isinstance(result, Decimal) else result.ravel().tolist()
        return Answer(values, exact=not context.flags[decimal.Inexact])


def _inexact(value: float) -> Decimal:
    decimal.getcontext().flags[decimal.Inexact] = True
    return Decimal(value)


def _tanh(x: Decimal) -> Decimal:
    small = (-2 * abs(x)).exp()
    return ((1 - small) / (1 + small)).copy_sign(x)


_KEYS: dict[str, Callable[..., Decimal]] = {
    "ln": Decimal.ln,
    "√": Decimal.sqrt,
    "tanh": _tanh,
    "max": max,
    "min": min,
    "abs": abs,
    "sign": lambda x: x.compare(0),
    "Φ": lambda x: _inexact(math.erfc(-float(x) / math.sqrt(2)) / 2) if x else Decimal("0.5"),
}


def _evaluate(node: Expression) -> Any:
    """A Decimal, or a numpy array of them."""
    match node:
        case Number(value) | Value(value):
            return Decimal(value)
        case Product(factors, elementwise):
            result = _evaluate(factors[0])
            for factor in map(_evaluate, factors[1:]):
                scalar = isinstance(result, Decimal) or isinstance(factor, Decimal)
                result = result * factor if scalar or elementwise else result @ factor
            return result
        case Sum(terms):
            return sum(map(_evaluate, terms))
        case Negative(operand):
            return -_evaluate(operand)
        case Quotient(top, bottom):
            return _evaluate(top) / _evaluate(bottom)
        case Power(base, exponent):
            power = _evaluate(exponent)
            return power.exp() if base is E else _evaluate(base) ** power
        case Call(meaning=inner) | Others(total=inner) if inner:
            return _evaluate(inner)
        case Call(function, arguments) if function.name in _KEYS:
            return _KEYS[function.name](*map(_evaluate, arguments))
        case Vector(items) | Matrix(items):
            return np.array([_evaluate(item) for item in items], dtype=object)
        case _ if node is PI:
            return _inexact(math.pi)
    raise _NotNumericError
