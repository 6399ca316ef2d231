"""MATLAB's .mat files. A struct's field is `net.W1`, and a cell's content `W{1}`."""

import io
import math
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from nncli.engine import Array
from nncli.errors import InputError
from nncli.files import limits
from nncli.files.disk import parsing, read_bytes
from nncli.files.tensors import OPAQUE, Tensors, hdf5_file, octave_text
from nncli.files.tensors.isolation import isolated

_NUMERIC = ("double", "single", "logical", "int", "uint")


def read(path: Path) -> Tensors:
    data = read_bytes(path, limits.MODEL_BYTES)
    with parsing(path, "a MATLAB file"):
        if data.startswith(b"MATLAB 7.3"):
            return _version_7_3(hdf5_file.parse(data))
        if data.startswith((b"Octave-1-", b"\x1f\x8b", b"\x89HDF")):
            raise InputError("this is one of Octave's own binary forms", "Save it with: save -v7")
        if b"\0" in data[:128] or data.startswith(b"MATLAB"):
            return isolated(_binary, data, "scipy.io")
        limits.TEXT_BYTES.check(len(data))
        return octave_text.parse(data.decode("utf-8-sig", errors="replace"))


def _version_7_3(file: hdf5_file.Hdf5) -> Tensors:
    def variable(name: str) -> Array:
        texts = file.texts[name]
        plain = "".join(texts.get("MATLAB_class", [])).startswith(_NUMERIC)
        # HDF5 runs along rows and MATLAB down columns, so the axes are stored in reverse.
        return file.arrays[name].T if plain and "MATLAB_empty" not in texts else OPAQUE

    return {name.replace("/", "."): variable(name) for name in file.arrays if name[0] != "#"}


def _binary(data: bytes) -> Tensors:
    from scipy.io import loadmat, whosmat

    warnings.simplefilter("error")  # scipy only warns of a repeated or unreadable variable
    limits.MODEL_BYTES.check(sum(8 * math.prod(shape) for _, shape, _ in whosmat(io.BytesIO(data))))
    warnings.simplefilter("ignore", DeprecationWarning)
    variables = loadmat(io.BytesIO(data))
    return dict(
        entry
        for name, value in variables.items()
        if not name.startswith("__")
        for entry in _entries(name, value)
    )


def _entries(name: str, value: Any) -> Iterator[tuple[str, Array]]:
    if hasattr(value, "toarray"):  # sparse
        value.tocsc().check_format()
        limits.MODEL_BYTES.check(8 * math.prod(value.shape))
        yield name, value.toarray()
    elif type(value) is not np.ndarray or (value.dtype.names and value.size != 1):
        yield name, OPAQUE
    elif value.dtype.names:
        for field in value.dtype.names:
            yield from _entries(f"{name}.{field}", value[field].item())
    elif value.dtype.kind == "O":
        for number, item in enumerate(value.ravel(order="F"), 1):
            yield from _entries(f"{name}{{{number}}}", item)
    else:
        yield name, value
