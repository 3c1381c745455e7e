"""Writing files that appear whole: folders made aside, and .npy arrays written in parts."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.lib.format import dtype_to_descr, write_array_header_1_0

from sratlas_core.arrays import Array


@contextmanager
def new_folder(path: Path, scratch: Path) -> Iterator[Path]:
    """Yield an empty folder under `scratch`, which becomes `path` if the block succeeds.

    Nobody sees `path` half written. If a rival has made it meanwhile, the rival's stays.
    """
    with tempfile.TemporaryDirectory(prefix="sratlas-", dir=scratch) as aside:
        # One level more keeps it from patterns such as `*/*/run.json` that match finished folders.
        (new := Path(aside, "new", path.name)).mkdir(parents=True)
        yield new
        try:
            new.rename(path)
        except OSError:
            if not path.exists():
                raise


def flush(*paths: Path) -> None:
    """Return once these files, or these folders' lists of names, are on disk."""
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


class NpyWriter:
    """Writes one array as .npy, a few rows at a time.

    If the number of `rows` is not given, `finish` goes back to put it in the header. NumPy pads a
    header so that it can grow in place.
    """

    def __init__(self, stream: BinaryIO, like: Any, rows: int = 0) -> None:
        self._stream, self._promised, self._rows = stream, rows, 0
        self._dtype, self._row_shape = np.dtype(like.dtype), tuple(like.shape[1:])
        self._write_header(rows)

    def append(self, rows: Array) -> None:
        self._rows += len(rows)
        self._stream.write(np.ascontiguousarray(rows).reshape(-1).data)

    def finish(self) -> None:
        if self._rows != self._promised:
            self._stream.seek(0)
            self._write_header(self._rows)
        self._stream.flush()

    def _write_header(self, rows: int) -> None:
        header = {"descr": dtype_to_descr(self._dtype), "fortran_order": False}
        write_array_header_1_0(self._stream, header | {"shape": (rows, *self._row_shape)})
