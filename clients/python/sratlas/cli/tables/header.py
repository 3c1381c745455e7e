"""Finding the row of names among the titles, notes and units at the top of a table."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import mode

from sratlas.cli.tables.cells import TOP_ROWS, Cells, number_columns, sample
from sratlas.cli.tables.names import loose, tidy
from sratlas.cli.tables.spelling import (
    COMMENT_SIGN,
    Cell,
    is_comment,
    is_missing,
    is_number,
    is_word,
    may_be_label,
    text_of,
)
from sratlas_core.errors import InputError

_UNIT = re.compile(
    r"[(\[].*[)\]]|[-1%‰]|[^\d\s]*[/°^²³·].*|1/\S+"
    r"|[pnµμumcdhkMG]?(m|s|g|l|L|A|K|N|J|W|V|M|Pa|Hz|Ω|mol|bar|eV|Wh|rad)|min|h|deg|rpm|ppm"
)
"""It only breaks ties. A row of units is left out whether or not its units are listed here."""
MEASUREMENT = re.compile(r"[<>≤≥~≈$€£(]?\s*[-+−]?[.,]?\d(?!/\D).*")
"""A value that is not quite a number, such as 5 kg or <0.1. The unit 1/s is not one."""


@dataclass(frozen=True)
class Header:
    """What the top of a table shows."""

    row: int
    names: list[str]
    """One for each cell of the header. An empty cell gives an empty name."""
    first_data_row: int
    width: int
    """How many cells a data row usually has."""
    numeric: frozenset[int]
    """The columns in which a data row usually has numbers."""


def find_header(cells: Cells, expected: Sequence[str]) -> Header:
    """Find the header. `expected` holds names that the user has typed, which settle doubts."""
    top = range(min(len(cells), TOP_ROWS))
    typed = {loose(name) for name in expected}
    rows = _rows_with_numbers(cells, top, typed) or [*top]
    # Longer rows count for more, so that a preamble of names and values does not pass for data.
    patterns = Counter(number_columns(cells.row(row)) for row in reversed(sample(rows)))
    numeric = max(patterns, key=lambda pattern: patterns[pattern] * len(pattern) ** 2)
    complete = (row for row in rows if numeric <= number_columns(cells.row(row)))
    data = next(complete) if numeric else len(top)
    alike = [row for row in sample(rows) if numeric <= number_columns(cells.row(row))]
    width = mode(cells.widths(alike))
    filled = mode(_reach(cells.row(row)) for row in alike)

    def merit(row: int) -> tuple[int, int, bool, int]:
        heading = cells.heading(row, filled)
        names = [text_of(cell) for cell in heading[: _reach(heading)]]
        first = next((column for column, name in enumerate(names) if name), 0)
        misfit = abs(len(names) - filled) + names[first:].count("")
        # Of rows that fit equally well, notes stand above the header and units below it.
        order = -row if _all_units(heading) else row + 1
        if not numeric:
            order = -row
        known = len(typed & {loose(name) for name in names})
        return known, -misfit, not number_columns(heading), order

    candidates = [row for row in range(data) if _could_be_names(cells.heading(row, filled), filled)]
    best = max(candidates, key=merit, default=None)
    if numeric and (best is None or not merit(best)[0]) and _numbered(cells.row(data), typed):
        best = data
        cells.notes.append(f"took {cells.show(data)} for the header, although it holds numbers")
    if best is None:
        if not numeric:
            raise InputError("it has no header with rows of numbers below it")
        raise InputError(
            f"its first row, {cells.show(data)}, holds numbers; add a row of column names above it"
        )
    below = best + 1
    while below < min(data, len(top)) and numeric and _describes(cells.row(below), numeric):
        below += 1
    cells.leave_out(range(best), "above the header")
    cells.leave_out(range(best + 1, below), "below the header, as units or remarks")
    names = [tidy(text_of(cell)) for cell in cells.heading(best, filled)]
    names[0] = COMMENT_SIGN.sub("", names[0])
    return Header(best, names, below, width, numeric)


def _rows_with_numbers(cells: Cells, top: range, typed: set[str]) -> list[int]:
    """List the rows that may be data. They follow the first row with a name that was typed."""
    firsts = cells.column(top, 0)
    rows = [row for row in top if not is_comment(firsts[row])]
    rows = [row for row in rows if any(map(is_number, cells.row(row)))]
    words = set(filter(is_word, typed))
    named = (row for row in top if words & {loose(c) for c in cells.row(row) if may_be_label(c)})
    first = next(named, -1) if words else -1
    return [row for row in rows if row > first] or rows


def _reach(cells: Sequence[Cell]) -> int:
    """Count the cells up to the last one that is not empty."""
    return next((end for end in range(len(cells), 0, -1) if cells[end - 1] != ""), 0)


def _all_units(cells: Sequence[Cell]) -> bool:
    return all(_UNIT.fullmatch(text_of(cell)) for cell in cells if cell != "")


def _could_be_names(cells: Sequence[Cell], width: int) -> bool:
    if not number_columns(cells) and not all(map(is_missing, cells)):
        return _reach(cells) >= min(2, width)
    return (_reach(cells) >= min(2, width) and any(map(is_word, cells))) or _counts_up(cells)


def _counts_up(cells: Sequence[Cell]) -> bool:
    """Tell whether this is the header that pandas writes for columns without names."""
    return len(cells) > 2 and [*map(text_of, cells)] == ["", *map(str, range(len(cells) - 1))]


def _numbered(cells: Sequence[Cell], typed: set[str]) -> bool:
    """Tell whether a row that looks like data is a header such as sample,400,410."""
    named = any(loose(text_of(cell)) in typed for cell in cells)
    return _counts_up(cells) or (named and any(map(is_word, cells)))


def _describes(cells: Sequence[Cell], numeric: frozenset[int]) -> bool:
    """Tell whether a row below the header holds units or remarks rather than faulty data."""
    values = [text_of(cell) for column, cell in enumerate(cells) if column in numeric]
    if is_comment(cells[0]) or (any(map(is_word, values)) and _all_units(values)):
        return True
    return any(map(is_word, values)) and not any(map(MEASUREMENT.fullmatch, values))
