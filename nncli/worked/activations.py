"""Each activation and its derivative as a reader would work them out."""

import math
from collections.abc import Callable
from typing import NamedTuple

from nncli.document.expression import (
    HALF,
    ONE,
    PI,
    TWO,
    ZERO,
    Call,
    Expression,
    Negative,
    Number,
    Power,
    Quotient,
    Symbol,
    Value,
    add,
    call,
    constant,
    exp,
    multiply,
    subtract,
)
from nncli.engine import Array
from nncli.engine.activations import GELU_CUBIC, SELU_ALPHA, SELU_SCALE, Activation

_LAMBDA = Value(SELU_SCALE, Symbol("λ"))
_ALPHA = Value(SELU_ALPHA, Symbol("α"))


def negated(z: Value) -> Value:
    """−z as one number, so that it reads e^3 and not e^(−(−3))."""
    return Value(-z.value, z.symbol and Negative(z.symbol), z.exact)


def _logistic(z: Value) -> Expression:
    return Quotient(ONE, add(ONE, exp(negated(z))))


def _tanh(z: Value) -> Expression:
    return Quotient(subtract(exp(z), exp(negated(z))), add(exp(z), exp(negated(z))))


def gelu_gate(z: Value) -> Expression:
    cubic = add(z, multiply(constant(str(GELU_CUBIC)), Power(z, constant(3))))
    return call("tanh", multiply(call("√", Quotient(TWO, PI)), cubic))


def _gelu_tanh(z: Value) -> Expression:
    return multiply(HALF, z, add(ONE, gelu_gate(z)))


class Formula(NamedTuple):
    """`definition` takes (z, parameter) and `slope` (z, a, parameter), for z's side of a kink."""

    function: str
    definition: Callable[[Value, Value], Expression]
    slope: Callable[[Value, Value, Value], Expression] | None = None
    # Where it gives a finite decimal for a finite decimal: everywhere, above 0 or nowhere.
    exact_above: float = math.inf


FORMULAS = {
    "sigmoid": Formula(
        "σ", lambda z, _: _logistic(z), lambda z, a, _: multiply(a, subtract(ONE, a))
    ),
    "relu": Formula("ReLU", lambda z, _: call("max", ZERO, z), exact_above=-math.inf),
    "tanh": Formula("tanh", lambda z, _: _tanh(z), lambda z, a, _: subtract(ONE, Power(a, TWO))),
    "linear": Formula("linear", lambda z, _: z, exact_above=-math.inf),
    "leaky_relu": Formula(
        "LeakyReLU", lambda z, slope: z if z.value > 0 else multiply(slope, z), None, -math.inf
    ),
    "elu": Formula(
        "ELU",
        lambda z, alpha: z if z.value > 0 else multiply(alpha, subtract(exp(z), ONE)),
        lambda z, a, alpha: ONE if z.value > 0 else multiply(alpha, exp(z)),
        exact_above=0,
    ),
    "selu": Formula(
        "SELU",
        lambda z, _: multiply(_LAMBDA, *([z] if z.value > 0 else [_ALPHA, subtract(exp(z), ONE)])),
        lambda z, a, _: _LAMBDA if z.value > 0 else multiply(_LAMBDA, _ALPHA, exp(z)),
    ),
    "gelu": Formula("GELU", lambda z, _: multiply(z, call("Φ", z))),
    "gelu_tanh": Formula("GELUtanh", lambda z, _: _gelu_tanh(z)),
    "silu": Formula("SiLU", lambda z, _: Quotient(z, add(ONE, exp(negated(z))))),
    "softplus": Formula(
        "softplus", lambda z, _: call("ln", add(ONE, exp(z))), lambda z, a, _: _logistic(z)
    ),
    "step": Formula("step", lambda z, _: ONE if z.value > 0 else ZERO, exact_above=-math.inf),
}


def function_symbol(activation: Activation, theta: bool, prime: bool = False) -> Symbol:
    name = activation.name
    if name in FORMULAS:
        name = "g" if theta and name == "sigmoid" else FORMULAS[name].function
    return Symbol(name + "′" * prime)


def applied(activation: Activation, z: Value, theta: bool) -> Call:
    """σ(1.9), with what it means. For an elementwise activation."""
    meaning = FORMULAS[activation.name].definition(z, Value(activation.parameter))
    return Call(function_symbol(activation, theta), (z,), meaning)


def worked_out(activation: Activation, z: Value, theta: bool) -> list[Expression]:
    """The steps from σ(1.9) up to, but without, its value."""
    first = applied(activation, z, theta)
    assert first.meaning
    if isinstance(first.meaning, Value | Number):
        return [first]
    if activation.name == "sigmoid" and abs(float(z.value)) < 700:
        return [first, first.meaning, Quotient(ONE, add(ONE, Value(math.exp(-z.value))))]
    return [first, first.meaning]


def is_exact(activation: Activation, z: float) -> bool:
    """Whether float64 can be believed when it gives a round number, as it does for σ(40)."""
    return activation.name in FORMULAS and (z == 0 or z > FORMULAS[activation.name].exact_above)


def state(activation: Activation, z: Array) -> str:
    """`off`, `saturated` or nothing, for one neuron."""
    return "off" if activation.is_off(z) else "saturated" if activation.is_saturated(z) else ""
