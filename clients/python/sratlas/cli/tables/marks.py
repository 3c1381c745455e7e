"""Deciding whether a table's decimal mark is the point or the comma.

Most numbers allow only one of them, as 0.5 and 1.234,5 do. A number such as 1.200 allows both. It
is called doubtful here, and is read with the mark that the table's other numbers show.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from sratlas.cli.tables.cells import Cells
from sratlas.cli.tables.spelling import OTHER_MARK, number, quoted
from sratlas_core.errors import InputError

DOUBTFUL = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")
_NAMES = {".": "point", ",": "comma"}


@dataclass(frozen=True)
class Mark:
    """A table's decimal mark."""

    decimal: str
    proof: str = ""
    """Names a cell that allows no other mark, if there is one."""


def find_mark(cells: Cells, rows: Sequence[int], columns: Sequence[int]) -> Mark:
    """Find the decimal mark, or refuse a table whose numbers could be a thousand times larger."""
    doubtful: dict[str, tuple[int, str]] = {}
    for block in (rows[:10], *cells.blocks(rows, columns)):
        if not cells.may_have_marks(block, columns):
            continue
        for texts in cells.columns(block, columns):
            for text in dict.fromkeys(texts):
                if not isinstance(text, str) or not ("." in text or "," in text):
                    continue
                if DOUBTFUL.fullmatch(text):
                    if text[-4] not in doubtful:
                        doubtful[text[-4]] = block[texts.index(text)], text
                elif allowed := [mark for mark in ".," if number(text, mark) is not None]:
                    row = block[texts.index(text)]
                    return Mark(allowed[0], f"{quoted(text)} on {cells.place(row)}")
    # Semicolons separate cells in the countries where the comma marks decimals.
    usual = "," if cells.separator == ";" else "."
    if OTHER_MARK[usual] in doubtful:
        raise ambiguous(cells, *doubtful[OTHER_MARK[usual]])
    if usual in doubtful:
        # Between commas, the point is the decimal mark of nearly every program.
        if cells.separator != "," and (grouped := _looks_grouped(cells, rows, columns)):
            raise ambiguous(cells, *grouped)
        row, text = doubtful[usual]
        cells.notes.append(
            f"read the {_NAMES[usual]} in {quoted(text)} on {cells.place(row)} as a decimal mark, "
            "not as a thousands separator"
        )
    return Mark(usual)


def _looks_grouped(
    cells: Cells, rows: Sequence[int], columns: Sequence[int]
) -> tuple[int, str] | None:
    """Find a column such as 800, 950, 1.200, which suggests thousands more than decimals."""
    for texts in cells.each_column(rows, columns):
        distinct = [text for text in dict.fromkeys(texts) if isinstance(text, str)]
        marked = [text for text in distinct if DOUBTFUL.fullmatch(text)]
        whole = [len(digits) for text in distinct if (digits := text.lstrip("-+−")).isdecimal()]
        # A program that groups digits would have grouped a whole number of four digits too.
        if not marked or not whole or max(whole) > 3:
            continue
        # A program that writes 800 without decimals would have written 1.2, and not 1.200.
        padded = [text for text in marked if text.endswith("0")]
        if padded or (max(whole) == 3 and max(len(text.lstrip("-+")) for text in marked) < 7):
            text = (padded or marked)[0]
            return rows[texts.index(text)], text
    return None


def ambiguous(cells: Cells, row: int, text: str) -> InputError:
    """Make the error for a number whose mark could have either meaning."""
    return InputError(
        f"the {_NAMES[text[-4]]} in {quoted(text)} on {cells.place(row)} may mark decimals or "
        f"thousands; write {text[:-4]}{text[-3:]} for thousands (in every row), or add a digit, as "
        f"in {text}0, for decimals"
    )
