"""The cells of a large and tidy text file, which pyarrow reads many times faster than `delimited`.

The careful reader first looks at both ends of the file. If it has anything to say about them, or if
pyarrow meets anything unexpected in between, the whole file is left to the careful reader.
"""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from sratlas.cli.tables.cells import Cells
from sratlas.cli.tables.delimited import Delimited
from sratlas.cli.tables.layout import find_layout
from sratlas.cli.tables.marks import find_mark
from sratlas.cli.tables.spelling import Cell, is_word
from sratlas_core import limits
from sratlas_core.arrays import F64
from sratlas_core.errors import InputError

LARGE = 2**23
"""Under this many bytes, importing pyarrow takes about as long as it saves."""
_END_BYTES, _END_LINES = 2**19, 200
"""How much of each end the careful reader sees."""
_APART = r'(?i)^\s*#|total|["\n]'
"""A text that may set its row apart from the data, or that a stray quote may have made."""


class Large(Cells):
    """Columns in memory: arrays of numbers, in which NaN is an empty cell, and Arrow's texts."""

    noun = "line"

    def __init__(self, ends: Delimited, columns: list[Any]) -> None:
        super().__init__(range(2, len(columns[0]) + 2))
        self.names = [str(name) for name in ends.row(0)]
        self.separator, self._ends, self._columns = ends.separator, ends, columns

    def row(self, row: int) -> list[Cell]:
        return [column[0] for column in self.columns([row], range(len(self._columns)))]

    def columns(self, rows: Sequence[int], columns: Sequence[int]) -> list[Sequence[Cell]]:
        return [
            [value if value == value else "" for value in self._part(rows, column).tolist()]
            if self.has_only_numbers(column)
            else [text.strip() for text in self._part(rows, column).to_pylist()]
            for column in columns
        ]

    def has_only_numbers(self, column: int) -> bool:
        return isinstance(self._columns[column], np.ndarray)

    def quotes_only_label(self, row: int) -> bool:
        return self._ends.quotes_only_label(1)

    def may_have_marks(self, rows: Sequence[int], columns: Sequence[int]) -> bool:
        return not all(map(self.has_only_numbers, columns))

    def floats(self, rows: Sequence[int], columns: Sequence[int], decimal: str) -> F64 | None:
        if self.may_have_marks(rows, columns):
            return None
        return np.array([self._part(rows, column) for column in columns]).T

    def _part(self, rows: Sequence[int], column: int) -> Any:
        if isinstance(rows, range) and rows.step == 1:
            return self._columns[column][rows.start : rows.stop]
        return self._columns[column].take(np.asarray(rows))


def read_large(data: bytes) -> Large | None:
    """Read a file whose first line is its header and whose other lines are all data."""
    import pyarrow as pa  # type: ignore[import-untyped]
    from pyarrow import compute, csv

    size = len(data) - len(data[-100:]) + len(data[-100:].rstrip(b"\r\n"))
    try:
        ends, numeric, decimal = _look_at_ends(data, size)
        kinds = {str(c): pa.float64() if own else pa.string() for c, own in enumerate(numeric)}
        table = csv.read_csv(
            pa.BufferReader(pa.py_buffer(data)[:size]),
            csv.ReadOptions(skip_rows=1, column_names=[*kinds], block_size=2**22),
            csv.ParseOptions(delimiter=ends.separator, ignore_empty_lines=False),
            csv.ConvertOptions(column_types=kinds, decimal_point=decimal),
        )
    except ValueError:  # The errors of Unicode, of pyarrow and of the careful reader are all such.
        return None
    limits.ROWS.check(len(table))
    columns, blank = table.columns, np.ones(len(table), bool)
    del table
    for at, column in enumerate(columns):
        if numeric[at]:
            columns[at] = _numbers(column)
            blank &= np.isnan(columns[at])
        elif compute.any(compute.match_substring_regex(column.unique(), _APART)).as_py():
            return None
    pa.default_memory_pool().release_unused()
    return None if blank.any() else Large(ends, columns)


def _look_at_ends(data: bytes, size: int) -> tuple[Delimited, list[bool], str]:
    """Return the cells of the ends, which columns hold only numbers there, and the decimal mark."""
    first = data[:_END_BYTES].split(b"\n")[:-1][:_END_LINES]
    last = data[size - _END_BYTES : size].split(b"\n")[1:][-_END_LINES:]
    ends = Delimited([line.decode("utf-8-sig").rstrip("\r") for line in first + last])
    layout = find_layout(ends, [])
    columns = ends.columns(layout.rows, range(len(layout.names)))
    numeric = [not any(map(is_word, column)) for column in columns]
    mark = find_mark(ends, layout.rows, [column for column, own in enumerate(numeric) if own])
    plain = len(first) > 2 and len(layout.rows) == len(first + last) - 1 and not ends.notes
    plain = plain and not layout.short_header and not re.match(r"\s*#", str(ends.row(0)[0]))
    if not plain or ends.separator == " " or not (mark.proof or ends.separator == ","):
        raise InputError("the file needs the careful reader")
    return ends, numeric, mark.decimal


def _numbers(column: Any) -> F64:
    """Copy a column of floats. Its own `to_numpy` would import pandas, which takes long."""
    filled = column.fill_null(np.nan) if column.null_count else column
    return np.concatenate([np.from_dlpack(chunk) for chunk in filled.chunks])
