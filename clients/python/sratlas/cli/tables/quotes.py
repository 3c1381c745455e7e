"""Quoted cells in delimited text.

CSV libraries let a quote that is never closed, or is closed by an inch mark further down, swallow
the rows that follow. Here a cell may span lines only if those lines do not look like rows.
"""

import re

from sratlas.cli.tables.cells import number_columns
from sratlas.cli.tables.spelling import is_comment, quoted
from sratlas_core.errors import InputError

HIDDEN = "\0"
"""Stands for a separator inside a quoted cell. No text file has this character."""
_INSIDE = r'(?:[^"]++|"")*+'
_STILL_OPEN = re.compile(_INSIDE)


def without_line_breaks(lines: list[str], separators: str) -> list[str]:
    """Roughly join the rows that span lines, before it is known which separator is used."""
    text = "\n".join(lines)
    if '"' not in text:
        return lines
    cell = rf'(?<![^{separators}\n])"{_INSIDE}"(?![^{separators}\n])'
    return re.sub(cell, lambda match: match[0].replace("\n", "_"), text).split("\n")


class Quotes:
    """Takes the quotes off cells, so that a line can be split at every separator."""

    def __init__(self, separator: str) -> None:
        self._separator = separator
        mark, pad = re.escape(separator), "" if separator == " " else " *+"
        self._cell = re.compile(rf'(?<![^{mark}]){pad}"({_INSIDE})"{pad}(?![^{mark}])')
        self._opening = re.compile(rf'(?<![^{mark}]){pad}"{_INSIDE}\Z')
        self._closing = re.compile(rf'{_INSIDE}"{pad}(?![^{mark}])')

    def remove(self, line: str) -> str:
        """Unquote the cells of a line. A quote that does not enclose a whole cell stays."""
        end = line.rfind('"') + 1
        if not end:
            return line
        # Often only a label at the start is quoted, and the numbers need not be searched.
        end = line.find(self._separator, end) + 1 or len(line)
        return self._cell.sub(self._content, line[:end]) + line[end:]

    def _content(self, match: re.Match[str]) -> str:
        # An empty cell must not vanish between separators that are spaces.
        return match[1].replace('""', '"').replace(self._separator, HIDDEN) or HIDDEN * (
            self._separator == " "
        )

    def remove_all(self, lines: list[str], notes: list[str]) -> None:
        """Unquote a file in place. A row that spans lines moves to its first line."""
        strays = []
        for start, line in enumerate(lines):
            if '"' not in line:
                continue
            plain = self.remove(line)
            if '"' in plain and not is_comment(line) and self._is_open(line):
                end = self._last_line(lines, start)
                if end is None:
                    strays.append(start + 1)
                else:
                    plain = self.remove("\n".join(lines[start : end + 1]))
                    self._check(lines[start : end + 1], plain, start + 1)
                    lines[start + 1 : end + 1] = [""] * (end - start)
            lines[start] = plain
        if strays:
            notes.append(f"line {strays[0]} has a quote that is never closed; it was read as text")

    def _is_open(self, line: str) -> bool:
        return bool(self._opening.search(self._cell.sub("_", line)))

    def _last_line(self, lines: list[str], start: int) -> int | None:
        """Find the line that ends the row, or None if the open quote is not properly closed."""
        last = None
        for end in range(start + 1, len(lines)):
            if _STILL_OPEN.fullmatch(lines[end]):
                continue
            if not (closing := self._closing.match(lines[end])):
                break
            last = end
            if not self._is_open(lines[end][closing.end() :]):
                break
        return last

    def _check(self, lines: list[str], joined: str, number: int) -> None:
        """Refuse a quoted cell whose lines would also make sense as rows."""
        cells = self._split(joined)
        numeric = number_columns(cells)

        def like_a_row(line: str) -> bool:
            own = self._split(self.remove(line))
            found = number_columns(own)
            return len(own) >= len(cells) and (found >= numeric if numeric else len(found) > 1)

        # The last line of a real cell looks like a row whenever the numbers follow that cell.
        if any(map(like_a_row, lines[1:-1])) or (
            like_a_row(lines[-1]) and (not numeric or like_a_row(lines[0]))
        ):
            raise InputError(
                f"the quote on line {number} ({quoted(lines[0])}) is closed on line "
                f"{number + len(lines) - 1}, which would make one cell of lines that look like "
                "rows; delete both quotes, or take the line breaks out of the cell"
            )

    def _split(self, line: str) -> list[str]:
        return [cell.strip() for cell in line.split(self._separator)]
