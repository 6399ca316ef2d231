"""A data file's bytes, gzipped or not."""

import gzip
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from nncli.files import limits
from nncli.files.disk import parsing, reading, require_file


class Stream:
    def __init__(self, path: Path, file: BinaryIO) -> None:
        self._path, self._file, self._size = path, file, path.stat().st_size
        packed = file.read(2) == b"\x1f\x8b"
        file.seek(0)
        self._gzip = gzip.GzipFile(fileobj=file) if packed else None

    def read(self, count: int) -> bytes:
        if self._gzip is None:
            return self._file.read(count)
        with parsing(self._path, "a gzip file"):
            data = self._gzip.read(count)
            limits.MODEL_BYTES.check(self._gzip.tell())
        return data

    def fill(self, buffer: memoryview) -> int:
        """How many bytes there were for it. They come in pieces that fit the cache."""
        filled = 0
        while piece := self.read(min(2**18, len(buffer) - filled)):
            buffer[filled : filled + len(piece)] = piece
            filled += len(piece)
        return filled

    @property
    def done(self) -> float:
        """The share of the file that has been read."""
        return self._file.tell() / self._size


@contextmanager
def opened(path: Path) -> Iterator[Stream]:
    require_file(path)
    with reading(path), path.open("rb") as file:
        yield Stream(path, file)
