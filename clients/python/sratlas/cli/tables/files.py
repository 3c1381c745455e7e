"""Opening a table file. Its first bytes, and not its name, tell the format."""

import importlib
import io
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

from sratlas.cli.tables import large
from sratlas.cli.tables.cells import Cells
from sratlas.cli.tables.delimited import Delimited
from sratlas.cli.tables.parquet import open_parquet
from sratlas.cli.tables.workbook import read_workbook
from sratlas.cli.text import decode
from sratlas_core.errors import InputError
from sratlas_core.limits import Limit

BYTES = Limit("bytes in a table file", 2**32)
"""Every format but an uncompressed Parquet file is held in memory while it is read."""

_PARQUET, _ZIP, _OLD_EXCEL = b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_COMPRESSED = {
    b"\x1f\x8b": "gzip",
    b"BZh": "bz2",
    b"\xfd7zXZ": "lzma",
    b"\x28\xb5\x2f\xfd": "compression.zstd",
}


@contextmanager
def open_cells(path: Path, target: str | None) -> Iterator[Cells]:
    """Get the cells of a file. The name of the target helps to choose a workbook's sheet."""
    with ExitStack() as stack:
        source = _contents(path)
        cells: Cells
        if isinstance(source, Path) or source.startswith(_PARQUET):
            cells = stack.enter_context(open_parquet(source))
        elif source.startswith((_ZIP, _OLD_EXCEL)):
            cells = read_workbook(source, target)
        elif len(source) >= large.LARGE and (quick := large.read_large(source)):
            cells, source = quick, b""
        else:
            lines = decode(source, str(path)).readlines()
            source = b""  # A large file is not kept twice.
            cells = Delimited(lines)
        yield cells


def _contents(path: Path) -> bytes | Path:
    """Return a file's unpacked bytes, or the path of a Parquet file that can be read in place."""
    if str(path) == "-":
        return _unpacked(_read(sys.stdin.buffer))
    with path.open("rb") as file:
        if not path.is_file():
            return _unpacked(_read(file))
        if file.peek().startswith(_PARQUET):
            return path
    BYTES.check(path.stat().st_size)
    return _unpacked(path.read_bytes())


def _read(file: IO[bytes]) -> bytes:
    """Read a stream of unknown length, and stop as soon as it passes the limit."""
    whole = io.BytesIO()
    while piece := file.read(2**20):
        whole.write(piece)
        BYTES.check(whole.tell())
    return whole.getvalue()


def _unpacked(data: bytes) -> bytes:
    try:
        for start, module in _COMPRESSED.items():
            if data.startswith(start):
                return _read(importlib.import_module(module).open(io.BytesIO(data)))
        return _unzipped(data) if data.startswith(_ZIP) else data
    except InputError:
        raise
    except Exception as error:  # Each kind of compression raises errors of its own.
        raise InputError(f"it is damaged or cannot be unpacked: {error}") from None


def _unzipped(data: bytes) -> bytes:
    """Return the one file of a ZIP archive. A workbook is an archive too, and is left as it is."""
    import zipfile

    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        BYTES.check(sum(member.file_size for member in archive.infolist()))
        names = [n for n in archive.namelist() if n[-1:] != "/" and not n.startswith("__MACOSX")]
        if {"[Content_Types].xml", "content.xml"} & {*names}:
            return data
        if len(names) != 1:
            raise InputError(f"it is an archive of {len(names)} files; unpack it and name one")
        return archive.read(names[0])
