"""Inputs and labels from data files."""

from typing import NamedTuple

import numpy as np

from nncli.engine import Array
from nncli.engine.network import Network
from nncli.errors import InputError, counted
from nncli.files.arrays import read_array


class DataOptions(NamedTuple):
    labels: str | None = None
    label_column: str | None = None
    columns: str | None = None
    skip_incomplete: bool = False
    scale_given: bool = False  # --input-scale was typed, so the pixels' range is settled


class Rows(NamedTuple):
    inputs: Array  # (rows, inputs), finite float64, before any scaling
    targets: Array | None = None  # (rows, outputs), where there are labels
    classes: bool = False  # the targets came from class labels
    notes: tuple[str, ...] = ()  # what was done to the data, as sentences for the screen


def read_rows(reference: str, network: Network, options: DataOptions, row: int | None) -> Rows:
    """All rows of a data file, or only its `row`, counted from 1."""
    return Rows(pick_row(np.atleast_2d(read_array(reference)).astype(np.float64), row))


def pick_row(rows: Array, row: int | None) -> Array:
    if row is None:
        return rows
    if row > len(rows):
        cause = f"there is no row {row}, only {counted(len(rows), 'row')}"
        raise InputError(cause, f"Give --row a number from 1 to {len(rows)}.")
    return rows[row - 1 : row]
