"""The cells of a file, as each format hands them to the later steps."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from itertools import batched, chain
from math import ceil

from sratlas.cli.tables.spelling import Cell, is_number, quoted, text_of
from sratlas_core.arrays import F64

TOP_ROWS = 1000
"""The header is looked for in this many rows. Instruments write preambles of hundreds of lines."""
_BLOCK_CELLS = 100_000
"""Cells are converted this many at a time, so that only a few megabytes are held as strings."""


class Cells(ABC):
    """The rows of a file that are not blank. Rows and columns are counted from 0."""

    noun = "row"
    """What messages call a row."""
    separator = ""
    """What separates the cells, if the file is text."""
    empty_hint = ""
    """Why else a cell of this format may seem empty."""

    def __init__(self, numbering: Sequence[int]) -> None:
        self.numbering = numbering
        """The number under which the user sees each row, in an editor or a spreadsheet."""
        self.names: list[str] | None = None
        """The columns' names, if the format stores them apart from the rows."""
        self.index_columns: set[int] = set()
        """The columns that the file itself declares to be row names."""
        self.notes: list[str] = []
        """What the user is told once the table has been read."""

    def __len__(self) -> int:
        return len(self.numbering)

    @abstractmethod
    def row(self, row: int) -> list[Cell]:
        """Return the cells of a row."""

    def column(self, rows: Sequence[int], column: int) -> list[Cell]:
        """Return the cells of a column. A row that ends before it has an empty cell."""
        return list(self.columns(rows, [column])[0])

    def columns(self, rows: Sequence[int], columns: Sequence[int]) -> list[Sequence[Cell]]:
        """Return the cells of several columns."""
        split = [self.row(row) for row in rows]
        return [[cells[c] if c < len(cells) else "" for cells in split] for c in columns]

    def each_column(self, rows: Sequence[int], columns: Sequence[int]) -> Iterator[list[Cell]]:
        """Yield whole columns, without splitting every row of a wide table again for each."""
        for group in batched(columns, max(1, 10 * _BLOCK_CELLS // len(rows)), strict=False):
            if len(group) == 1:
                yield self.column(rows, group[0])
            else:
                parts = [self.columns(block, group) for block in self.blocks(rows, group)]
                yield from ([*chain(*pieces)] for pieces in zip(*parts, strict=True))

    def widths(self, rows: Sequence[int]) -> list[int]:
        """Count the cells of each row, with the empty ones."""
        return [len(self.row(row)) for row in rows]

    def heading(self, row: int, width: int) -> list[Cell]:
        """Return the cells of a row that may be the header of `width` columns."""
        return self.row(row)

    def quotes_only_label(self, row: int) -> bool:
        """Tell whether a row's first cell is in quotes and its numbers are not, as R writes."""
        return False

    def has_only_numbers(self, column: int) -> bool:
        """Return True only if the format stores a column as numbers."""
        return False

    def may_have_marks(self, rows: Sequence[int], columns: Sequence[int]) -> bool:
        """Return False only if no text in these cells has a point or a comma."""
        return True

    def floats(self, rows: Sequence[int], columns: Sequence[int], decimal: str) -> F64 | None:
        """Convert cells quickly, or return None if they must be read one by one."""
        return None

    def blocks(self, rows: Sequence[int], columns: Sequence[int]) -> Iterator[Sequence[int]]:
        """Cut rows into the pieces in which they are best converted."""
        # At least 20 rows, so that the work per column is spread over some cells.
        step = max(20, _BLOCK_CELLS // max(len(columns), len(self.row(rows[0]))))
        return (rows[start : start + step] for start in range(0, len(rows), step))

    def place(self, row: int) -> str:
        """Name a row for a message."""
        return f"{self.noun} {self.numbering[row]}"

    def show(self, row: int) -> str:
        """Name a row and quote its start, for a message."""
        text = (self.separator or ", ").join(map(text_of, self.row(row)[:30]))
        return f"{self.place(row)} ({quoted(text.strip(self.separator + ', '))})"

    def leave_out(self, rows: Sequence[int], why: str) -> None:
        """Note that some rows are not read as data."""
        if rows:
            more = f" and {len(rows) - 1:,} more" if len(rows) > 1 else ""
            self.notes.append(f"left out {self.show(rows[0])}{more} {why}")


def number_columns(cells: Sequence[Cell]) -> frozenset[int]:
    """Find which of a row's cells are numbers."""
    return frozenset(column for column, cell in enumerate(cells) if is_number(cell))


def sample[T](rows: Sequence[T]) -> Sequence[T]:
    """Pick up to 15 rows that are likely to be data, from the later half of a file's top."""
    later = rows[min(len(rows), TOP_ROWS) // 2 : TOP_ROWS]
    return later[:: ceil(len(later) / 15) or 1]
