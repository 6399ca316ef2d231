"""One array from a file: `w1.csv`, `w1.npy`, or a container's, as in `model.npz#fc1.weight`."""

from pathlib import Path

import numpy as np

from nncli.engine import Array
from nncli.errors import InputError, at
from nncli.files import limits
from nncli.files.disk import parsing, read_bytes, require_file
from nncli.files.numbers import parse_rows

TEXT_SUFFIXES = (".csv", ".tsv", ".txt")


def split_reference(reference: str) -> tuple[Path, str | None]:
    """`model.npz#fc1.weight` → the file, and the name inside it."""
    file, mark, name = reference.rpartition("#")
    if mark and Path(file).suffix and not Path(reference).exists():
        return Path(file), name
    return Path(reference), None


def read_array(reference: str) -> Array:
    """The array as it is stored: any shape, any numeric dtype, perhaps with NaNs."""
    path, _ = split_reference(reference)
    suffix = path.suffix.lower()
    with at(path):
        if suffix in TEXT_SUFFIXES:
            data = read_bytes(path, limits.TEXT_BYTES)
            return parse_rows(data.decode("utf-8-sig", errors="replace"))
        if suffix == ".npy":
            return _read_npy(path)
        raise InputError("arrays are not read from files of this kind", "Use .csv or .npy.")


def _read_npy(path: Path) -> Array:
    require_file(path, limits.MODEL_BYTES)
    with parsing(path, "a numpy array"):
        array: Array = np.lib.format.open_memmap(path, mode="r")
    if array.dtype.kind not in "biuf":
        raise InputError(f"it holds {array.dtype}, not real numbers", "Save a numeric array.")
    return array
