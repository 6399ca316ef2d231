"""The rows that a network learns from, in batches."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from nncli.engine import Array
from nncli.engine.scaling import Scaling, scale

_PORTION_VALUES = 2**17


class Examples(NamedTuple):
    """Some rows of a data set. They are copied out of it only a few at a time."""

    inputs: Array  # of any dtype, before the input scaling
    targets: Array
    classes: bool  # the targets stand for classes
    rows: Array  # positions in both

    def batches(
        self, scaling: Scaling, size: int, dtype: DTypeLike
    ) -> Iterator[tuple[Array, Array]]:
        """Scaled inputs and their targets."""
        # Small batches are prepared several at once.
        portion = size * max(1, _PORTION_VALUES // self.inputs.shape[1] // size)
        for rows in in_parts(self.rows, portion):
            x = scaled(self.inputs.take(rows, 0), scaling, dtype)
            y = np.asarray(self.targets[rows], dtype)
            yield from zip(in_parts(x, size), in_parts(y, size), strict=True)


def in_parts(values: Array, size: int) -> Iterator[Array]:
    return (values[start : start + size] for start in range(0, len(values), size))


def scaled(inputs: Array, scaling: Scaling, dtype: DTypeLike) -> Array:
    """`inputs` may be overwritten."""
    x = inputs.astype(np.result_type(inputs, dtype), copy=False)  # a timestamp needs all its digits
    return np.asarray(scale(scaling, x, out=x), dtype)
