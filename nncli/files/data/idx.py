"""IDX, the format of MNIST: a type, the dimensions, then big-endian values."""

import math
import struct
from pathlib import Path

import numpy as np

from nncli.engine import Array
from nncli.errors import InputError
from nncli.files import limits
from nncli.files.data.streams import opened

_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
_AGAIN = "The file is cut short or damaged. Download or copy it again."


def is_idx(start: bytes) -> bool:
    return len(start) >= 4 and start[:2] == b"\0\0" and start[2] in _TYPES and 1 <= start[3] <= 8


def read_idx(path: Path, first: int | None = None) -> tuple[Array, int]:
    """The array, or only its `first` rows, and how many rows the file has."""
    with opened(path) as stream:
        _, _, code, dimensions = stream.read(4)
        header = stream.read(4 * dimensions)
        if len(header) < 4 * dimensions:
            raise InputError("it ends inside its IDX header", _AGAIN)
        count, *shape = struct.unpack(f">{dimensions}I", header)
        dtype = np.dtype(_TYPES[code])
        row_bytes = math.prod(shape) * dtype.itemsize
        limits.MODEL_BYTES.check(count * row_bytes)
        if count * row_bytes == 0:
            raise InputError("its IDX header says that it holds no values", _AGAIN)
        rows = min(count, first or count)
        data = np.empty(rows * row_bytes, np.uint8)
        if (filled := stream.fill(data.data)) < len(data):
            cause = f"it ends after {filled // row_bytes:,} of the {count:,} rows it announces"
            raise InputError(cause, _AGAIN)
        if rows == count and stream.read(1):  # reaching the end also checks gzip's checksum
            raise InputError(f"it goes on after the {count:,} rows it announces", _AGAIN)
    return data.view(dtype).reshape(rows, *shape), count
