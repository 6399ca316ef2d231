"""Inputs and labels from data files. Every command imports this, so the readers load on demand."""

from typing import NamedTuple

from nncli.engine import Array
from nncli.engine.network import Network
from nncli.errors import InputError, counted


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
    from nncli.files.data.dataset import Dataset

    data = Dataset(reference, network, options, row=row)
    batch = data.whole()
    if not (batch.inputs[:, 0] == 1).all():  # else the caller has a hint about x₀
        data.require_width()
    targets = None if batch.labels is None else data.targets(batch)
    return Rows(batch.inputs.astype(float), targets, data.has_classes, data.notes)


def read_typed(reference: str, network: Network) -> list[list[str]]:
    """A table of the network's outputs: its cells with their digits as typed, row by row."""
    from nncli.files.data.outputs import read_outputs

    return read_outputs(reference, network)


def pick_row(rows: Array, row: int | None) -> Array:
    if row is None:
        return rows
    if row > len(rows):
        raise no_such_row(row, len(rows))
    return rows[row - 1 : row]


def no_such_row(row: int, count: int) -> InputError:
    cause = f"there is no row {row}, only {counted(count, 'row')}"
    return InputError(cause, f"Give --row a number from 1 to {count}.")
