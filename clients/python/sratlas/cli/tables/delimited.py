"""The cells of text that is separated by commas, semicolons, tabs, bars or spaces."""

import re
from collections.abc import Sequence
from statistics import mode

import numpy as np

from sratlas.cli.tables.cells import TOP_ROWS, Cells, sample
from sratlas.cli.tables.quotes import HIDDEN, Quotes, without_line_breaks
from sratlas.cli.tables.spelling import COMMENT_SIGN, Cell, is_comment, is_number
from sratlas_core import limits
from sratlas_core.arrays import F64

_SEPARATORS = "\t;|, "
"""In the order of preference. A comma or a space may also be part of a number."""


class Delimited(Cells):
    """Lines of text. They are kept whole, and split only when their cells are needed."""

    noun = "line"

    def __init__(self, lines: list[str]) -> None:
        for index, line in enumerate(lines):
            lines[index] = line.rstrip("\n\x1a")  # DOS programs end a file with Ctrl-Z.
        if lines and (stated := re.fullmatch(r'"?sep=([^\w"])"?', lines[0])):
            self.separator, lines[0] = stated[1], ""  # Excel's way to name the separator
        self._as_typed = lines[: 2 * TOP_ROWS]
        self.separator = self.separator or _find_separator(self._as_typed)
        if self.separator == " ":
            for index, line in enumerate(lines):
                lines[index] = _single_spaced(line)
        notes: list[str] = []
        Quotes(self.separator).remove_all(lines, notes)
        blank = self.separator + " \t\u00a0\f\0"
        super().__init__([number for number, line in enumerate(lines, 1) if line.strip(blank)])
        self._lines = [lines[number - 1] for number in self.numbering]
        self.notes += notes

    def row(self, row: int) -> list[Cell]:
        return [self._cell(text) for text in self._lines[row].split(self.separator)]

    def _cell(self, text: str) -> str:
        return text.replace(HIDDEN, self.separator).strip()

    def column(self, rows: Sequence[int], column: int) -> list[Cell]:
        split = (self._lines[row].split(self.separator, column + 1) for row in rows)
        return [self._cell(cells[column]) if column < len(cells) else "" for cells in split]

    def widths(self, rows: Sequence[int]) -> list[int]:
        return [self._lines[row].count(self.separator) + 1 for row in rows]

    def heading(self, row: int, width: int) -> list[Cell]:
        cells, line = self.row(row), self._typed(row).strip()
        if not is_comment(line) and self.separator != " ":
            return cells
        # numpy.savetxt writes its header as it was given, whatever separates the numbers.
        # Between spaces, a name may have a unit in brackets, or single spaces of its own.
        line = COMMENT_SIGN.sub("", line)
        for between in (re.escape(self.separator), ",", ";", r"\s+(?![\s(\[])", r"\s{2,}|\t"):
            if '"' not in line and len(names := re.split(between, line)) == width:
                return [name.strip() for name in names]
        return cells[1:] if cells[0] == "#" and len(cells) > width else cells

    def _typed(self, row: int) -> str:
        number = self.numbering[row]
        return self._as_typed[number - 1] if number <= len(self._as_typed) else self._lines[row]

    def quotes_only_label(self, row: int) -> bool:
        first, *others = self._typed(row).strip().split(self.separator)
        return first.count('"') == 2 and any(map(is_number, others))

    def may_have_marks(self, rows: Sequence[int], columns: Sequence[int]) -> bool:
        comma = HIDDEN if self.separator == "," else ","
        return any("." in self._lines[row] or comma in self._lines[row] for row in rows)

    def floats(self, rows: Sequence[int], columns: Sequence[int], decimal: str) -> F64 | None:
        lines = [self._lines[row] for row in rows]
        if decimal == ",":
            # A point then marks thousands. Hiding it sends its cell to the careful reader.
            comma = HIDDEN if self.separator == "," else ","
            lines = [line.replace(".", "?").replace(comma, ".") for line in lines]
        try:
            return np.loadtxt(
                lines, delimiter=self.separator, comments=None, usecols=columns, ndmin=2
            )
        except ValueError:
            return None


def _single_spaced(line: str) -> str:
    line = line.strip()
    return " ".join(line.split()) if "  " in line or "\t" in line else line


def _find_separator(lines: list[str]) -> str:
    """Choose the separator that gives the rows a matching header and the most numbers."""
    lines = [line for line in without_line_breaks(lines, _SEPARATORS) if line.strip()]
    digit = re.compile(r"\d")
    rows = [line for line in lines if not is_comment(line) and digit.search(line)] or lines
    rows = list(sample(rows))

    def merit(separator: str) -> tuple[bool, bool, bool, int]:
        quotes = Quotes(separator)

        def plain(line: str) -> str:
            return quotes.remove(_single_spaced(line) if separator == " " else line)

        width = mode([plain(row).count(separator) + 1 for row in rows] or [1])
        if width == 1:
            return False, False, separator == ",", 0
        limits.COLUMNS.check(width)
        # The first 50 cells of a wide row tell as much as all of them.
        cells = [cell for row in rows for cell in plain(row).split(separator, 50)[:50]]
        digits = sum(len(c) for c in cells if is_number(c.replace(HIDDEN, separator).strip()))
        # R writes no name above its row names, so a header may be one cell short.
        headed = any(
            max(2, width - 1) <= line.count(separator) + 1 <= width + 1
            and not any(is_number(word) for word in re.split(r"[\s,;|]+", line, maxsplit=3)[:3])
            for line in map(plain, lines[:TOP_ROWS])
        )
        return digits > 0, headed, separator != " ", digits

    return max(_SEPARATORS, key=merit)
