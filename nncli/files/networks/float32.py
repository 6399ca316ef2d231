"""A network's numbers in float32, for the formats that hold no more."""

import numpy as np

from nncli.engine import Array
from nncli.engine.scaling import Step

_RANGE = np.finfo(np.float32)


def as_float32(values: Array) -> Array | None:
    """None if a value is too large."""
    with np.errstate(over="ignore"):
        singles = values.astype(np.float32)
    return singles if np.isfinite(singles).all() else None


def operand_for_float32(step: Step) -> Array | None:
    """A scaling's operand, or None for a divisor that is too small."""
    if step.operation in ("min", "max"):  # a bound past float32's range clips nothing
        return np.asarray(np.clip(step.operand, float(_RANGE.min), float(_RANGE.max)))
    too_small = step.operation == "divide" and np.abs(step.operand).min() < _RANGE.tiny
    return None if too_small else step.operand
