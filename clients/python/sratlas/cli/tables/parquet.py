"""The cells of a Parquet file, read with DuckDB."""

import json
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import batched
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from sratlas.cli.tables.cells import Cells
from sratlas.cli.tables.spelling import Cell
from sratlas_core import limits
from sratlas_core.arrays import F64
from sratlas_core.errors import InputError

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_NUMERIC = re.compile(r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|BOOLEAN|DECIMAL\(.*\)")


class Parquet(Cells):
    """A Parquet file. Columns are read by position, and only when they are needed."""

    def __init__(self, database: DuckDBPyConnection, path: str) -> None:
        # Partitioning would turn a folder named like batch=7 into a column.
        self._file = database.read_parquet(path, hive_partitioning=False)
        [(count,)] = self._file.count("*").fetchall()
        limits.ROWS.check(count)
        super().__init__(range(1, count + 1))
        self.names = _stored_names(database, path)
        self._numeric = [bool(_NUMERIC.fullmatch(str(kind))) for kind in self._file.types]
        self._ranges: dict[int, F64] = {}
        self._texts: dict[int, list[Cell]] = {}
        # pandas stores an evenly spaced index as three numbers. With a name, it is real data.
        for name, start, step in _named_ranges(database, path):
            if name not in self.names:
                self._ranges[len(self.names)] = start + step * np.arange(count, dtype=float)
                self._numeric.append(True)
                self.names.append(name)
        self.index_columns = {
            column
            for column, name in enumerate(self.names)
            if re.fullmatch(r"__index_level_\d+__|__null_dask_index__", name)
        }

    def row(self, row: int) -> list[Cell]:
        return [column[0] for column in self.columns([row], range(len(self._numeric)))]

    def show(self, row: int) -> str:
        return self.place(row)

    def columns(self, rows: Sequence[int], columns: Sequence[int]) -> list[Sequence[Cell]]:
        numeric = [column for column in columns if self._numeric[column]]
        span, wanted = range(rows[0], rows[-1] + 1), np.asarray(rows) - rows[0]
        found = dict(zip(numeric, self._doubles(span, numeric)[wanted].T, strict=True))
        for column in {*columns} - {*numeric, *self._texts}:
            texts = self._file.project(f"#{column + 1}::VARCHAR").fetchall()
            self._texts[column] = [(text or "").strip() for (text,) in texts]
        return [
            [value if value == value else "" for value in found[column].tolist()]
            if column in found
            else [self._texts[column][row] for row in rows]
            for column in columns
        ]

    def has_only_numbers(self, column: int) -> bool:
        return self._numeric[column]

    def may_have_marks(self, rows: Sequence[int], columns: Sequence[int]) -> bool:
        return not all(self._numeric[column] for column in columns)

    def floats(self, rows: Sequence[int], columns: Sequence[int], decimal: str) -> F64 | None:
        return None if self.may_have_marks(rows, columns) else self._doubles(rows, columns)

    def blocks(self, rows: Sequence[int], columns: Sequence[int]) -> Iterator[Sequence[int]]:
        # A query passes over the rows before its block, so blocks are as large as memory allows.
        step = len(rows) // 8 + 1 if self.may_have_marks(rows, columns) else len(rows)
        return (rows[start : start + step] for start in range(0, len(rows), step))

    def _doubles(self, rows: Sequence[int], columns: Sequence[int]) -> F64:
        """Read numeric columns of consecutive rows. An empty cell becomes NaN."""
        values = np.empty((len(columns), len(rows)))
        stored = []
        for index, column in enumerate(columns):
            if column in self._ranges:
                values[index] = self._ranges[column][rows[0] : rows[0] + len(rows)]
            else:
                stored.append(index)
        # Each query holds about 8 million numbers, which is 64 MB.
        for group in batched(stored, 8_000_000 // len(rows) + 1, strict=False):
            cast = ", ".join(f"#{columns[index] + 1}::DOUBLE AS c{index}" for index in group)
            query = self._file.project(cast)
            arrays = (
                query.limit(len(rows), rows[0]) if len(rows) < len(self) else query
            ).fetchnumpy()
            for index in group:
                values[index] = np.ma.filled(np.ma.asarray(arrays[f"c{index}"]), np.nan)
        return values.T


def _stored_names(database: DuckDBPyConnection, path: str) -> list[str]:
    """Read the names from the schema, since DuckDB renames a column t that follows a column T."""
    fields = database.sql(f"SELECT name, num_children FROM parquet_schema({_literal(path)})")
    names, nested = [], 0
    for name, children in fields.fetchall()[1:]:
        if nested:
            nested -= 1
        else:
            names.append(name)
        nested += children or 0
    return names


def _named_ranges(database: DuckDBPyConnection, path: str) -> list[tuple[str, int, int]]:
    """List the name, start and step of the evenly spaced indexes that pandas has recorded."""
    query = f"SELECT value FROM parquet_kv_metadata({_literal(path)}) WHERE key = 'pandas'"
    try:
        return [
            (str(index["name"]), int(index["start"]), int(index["step"]))
            for (stored,) in database.sql(query).fetchall()
            for index in json.loads(stored)["index_columns"]
            if isinstance(index, dict) and index["name"] is not None
        ]
    except ValueError, KeyError, TypeError:
        raise InputError("its description of the pandas index is damaged") from None


def _literal(text: str) -> str:
    """Quote a text for SQL. Binding it as a parameter would make DuckDB import pandas."""
    return "'" + text.replace("'", "''") + "'"


@contextmanager
def open_parquet(source: Path | bytes) -> Iterator[Parquet]:
    """Open a Parquet file, given its path or its bytes."""
    import duckdb

    with ExitStack() as stack:
        # DuckDB takes a path with these characters for a pattern, which may match other files.
        if isinstance(source, bytes) or re.search(r"[*?\[]", str(source.absolute())):
            plain = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "table.parquet"
            if isinstance(source, bytes):
                plain.write_bytes(source)
            else:
                source.copy(plain)
            source = plain
        try:
            with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
                database.execute("SET enable_progress_bar = false")
                yield Parquet(database, str(source.absolute()))
        except duckdb.Error as error:
            cause = " ".join(str(error).split())[:300]
            raise InputError(f"it cannot be read as Parquet: {cause}") from None
