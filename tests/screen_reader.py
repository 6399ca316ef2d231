"""Reads equations back off a screen and checks them as a reader with a calculator would.

Sums and products are checked in exact fractions, and functions in mpmath.
"""

import re
from fractions import Fraction
from itertools import pairwise

import mpmath as mp

from tests.oracle import ELEMENTWISE

NUMBER = r"\d+(?:\.\d+)?(?:e-?\d+)?"


def _precise(value):
    return mp.mpf(value.numerator) / value.denominator if isinstance(value, Fraction) else value


def _inexact(function, exact_at):
    def call(x):
        return Fraction(exact_at[x]) if x in exact_at else function(_precise(x))

    return call


NAMES = {
    "F": Fraction,
    "max": max,
    "min": min,
    "abs": abs,
    "sign": lambda x: Fraction((x > 0) - (x < 0)),
    "ReLU": lambda z: max(z, Fraction(0)),
    "step": lambda z: Fraction(z > 0),
    "exp": _inexact(mp.exp, {0: 1}),
    "ln": _inexact(mp.log, {1: 0}),
    "tanh": _inexact(mp.tanh, {0: 0}),
    "σ": _inexact(ELEMENTWISE["sigmoid"], {0: "1/2"}),
    "g": _inexact(ELEMENTWISE["sigmoid"], {0: "1/2"}),
    "Φ": _inexact(mp.ncdf, {0: "1/2"}),
    "softplus": _inexact(ELEMENTWISE["softplus"], {}),
    "SiLU": _inexact(ELEMENTWISE["silu"], {0: 0}),
    "GELU": _inexact(ELEMENTWISE["gelu"], {0: 0}),
}


def value_of(text):
    """What a printed expression comes to, or None if it is not all numbers."""
    code = re.sub(r"\d+ others: ", "", text).replace("−", "-").replace("·", "*")
    code = re.sub(rf"e\^({NUMBER})", r"exp(\1)", code).replace("e^(", "exp(")
    code = re.sub(r"\|([^|]*)\|", r"abs(\1)", code)
    code = re.sub(NUMBER, lambda found: f"F('{found[0]}')", code).replace("²", "**2")
    try:
        value = eval(code, {"__builtins__": {}}, NAMES)
    except (NameError, SyntaxError):
        return None
    return value if isinstance(value, Fraction | mp.mpf) else None


def unit_of(text):
    """One unit in the last place of a printed number."""
    digits, _, power = text.partition("e")
    return Fraction(10) ** (int(power or 0) - len(digits.partition(".")[2]))


def chains(screen):
    """Each run of steps joined by = or ≈, from a screen wide enough to wrap nothing."""
    joined = re.sub(r"\n +(?=[=≈] )", " ", screen)
    for line in joined.splitlines():
        for cell in re.split(r" {2,}", line):
            parts = re.split(r" ([=≈]) ", cell.strip())
            if len(parts) > 1 and re.fullmatch(f"−?{NUMBER}", parts[-1]):
                yield parts[::2], parts[1::2]


def verify(screen):
    """Assert every = and ≈ on a screen. Returns how many there were to check."""
    checked = 0
    for steps, relations in chains(screen):
        values = [value_of(step) for step in steps]
        for (left, right), relation, texts in zip(
            pairwise(values), relations, pairwise(steps), strict=True
        ):
            if left is None or right is None:
                continue
            checked += 1
            gap = abs(_precise(left) - _precise(right))
            if relation == "≈":
                assert gap <= _precise(unit_of(steps[-1])) * (1 + mp.mpf("1e-9")), texts
            elif isinstance(left, Fraction) and isinstance(right, Fraction):
                assert left == right, texts
            else:  # a function and its definition; never a function and a decimal
                assert gap <= abs(_precise(left)) * mp.mpf("1e-40"), texts
                assert not re.fullmatch(f"−?{NUMBER}", texts[1]), texts
    return checked
