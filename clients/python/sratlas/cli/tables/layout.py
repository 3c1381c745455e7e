"""Telling a table's data rows from its comments, totals and footnotes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from sratlas.cli.tables.cells import Cells, number_columns
from sratlas.cli.tables.header import Header, find_header
from sratlas.cli.tables.names import tidy
from sratlas.cli.tables.spelling import (
    Cell,
    is_comment,
    is_number,
    is_word,
    may_be_label,
    quoted,
    text_of,
)
from sratlas_core import limits
from sratlas_core.errors import InputError

_SUMMARY = re.compile(r"((grand |sub-? ?)?totals?|sum|summe|gesamt|mean|average|avg) ?:?", re.I)
_STATISTIC = re.compile(
    r"(median|std\.?|st(andard|d?\.?) ?dev(iation|\.)?|sd|count|min(imum)?|max(imum)?) ?:?", re.I
)
"""These could also label data, as the name Max or the state SD does."""


@dataclass(frozen=True)
class DataRange:
    """Where the data is."""

    names: list[str]
    """One for each column. A column without a name is called "column 3", counting from 1."""
    rows: Sequence[int]
    unnamed: set[int]
    """The columns that have no name in the file."""
    called_totals: list[int] = field(default_factory=list)
    """Rows among the data whose label says "total". Only their numbers can tell if they are."""
    short_header: bool = False
    """Whether the header is one name short, as it is above R's row names."""


def find_layout(cells: Cells, expected: Sequence[str]) -> DataRange:
    """Find the columns' names and the data rows. `expected` holds names that the user typed."""
    if not len(cells):
        raise InputError("it is empty")
    rows: Sequence[int] = range(len(cells))
    totals: list[int] = []
    short = False
    if cells.names is None:
        header = find_header(cells, expected)
        rows, totals = _data_rows(cells, header)
        if not rows:
            raise InputError("it has no data")
        short = _lacks_first_name(cells, header, rows[0])
        names = [""] * short + header.names
        _check_widths(cells, header, names, rows)
    else:
        names = [tidy(name) for name in cells.names]
    limits.COLUMNS.check(len(names))
    unnamed = {column for column, name in enumerate(names) if not name}
    names = [name or f"column {column + 1}" for column, name in enumerate(names)]
    return DataRange(names, rows, unnamed, totals, short)


def _data_rows(cells: Cells, header: Header) -> tuple[list[int], list[int]]:
    """Return the data rows, and those of them that are labelled as totals."""
    rows = range(header.first_data_row, len(cells))
    odd = _labels(cells, rows, 0)
    comments = _comments(cells, header, [r for r in odd if is_comment(odd[r])], len(rows))
    names = cells.row(header.row)
    repeats = [row for row in odd if odd[row] == names[0] and cells.row(row) == names]
    cells.leave_out(comments, "as a comment")
    cells.leave_out(repeats, "as a repeat of the header")
    dropped = {*comments, *repeats}
    kept = [row for row in rows if row not in dropped]

    texts = (c for c, name in enumerate(header.names) if name and c not in header.numeric)
    labels = (_labels(cells, rows, column) if (column := next(texts, 0)) else {}) | {
        row: label for row, label in odd.items() if label
    }
    end = _end_of_data(cells, header, kept, labels)
    cells.leave_out(kept[end:], "below the data, as a summary or footnote")
    kept = kept[:end]
    return kept, [row for row in kept if row in labels and "total" in labels[row].lower()]


def _labels(cells: Cells, rows: Sequence[int], column: int) -> dict[int, str]:
    """Collect the cells of a column that could set their rows apart from the data."""
    labelled = zip(rows, cells.column(rows, column), strict=True)
    return {row: cell for row, cell in labelled if may_be_label(cell)}


def _end_of_data(cells: Cells, header: Header, rows: list[int], labels: dict[int, str]) -> int:
    """Count the rows that come before the closing summaries and footnotes."""
    end, certain = len(rows), False
    while end:
        label, row = labels.get(rows[end - 1], ""), cells.row(rows[end - 1])
        if not _is_footnote(row, header):
            if not (_SUMMARY.fullmatch(label) or _STATISTIC.fullmatch(label)):
                break
            certain |= bool(_SUMMARY.fullmatch(label)) or row.index(label) in header.numeric
        end -= 1
    # A label that also occurs among the data, as "total" may, names a kind of row.
    kinds = {labels.get(row) for row in rows[:end]} if end < len(rows) else set()
    for index in reversed(range(end, len(rows))):
        row = cells.row(rows[index])
        if not _is_footnote(row, header) and (not certain or labels[rows[index]] in kinds):
            cells.notes.append(f"read {cells.show(rows[index])} as data, and not as a summary")
            return index + 1
    return end


def _comments(cells: Cells, header: Header, marked: list[int], total: int) -> list[int]:
    """Choose the comments among the rows that start with #, which a label may do too."""
    if 0 in header.numeric:
        return marked
    full = [row for row in marked if header.numeric <= number_columns(cells.row(row))]
    labelled = [row for row in full if not text_of(cells.row(row)[0]).startswith("# ")]
    if labelled and len(labelled) <= total / 2:
        raise InputError(
            f"{cells.show(labelled[0])} may be a comment or a row whose label starts with #; "
            "delete the row or the #"
        )
    return sorted({*marked} - {*labelled})


def _is_footnote(row: Sequence[Cell], header: Header) -> bool:
    """Tell whether a row at the end is a remark: it has words, no number, and gaps."""
    filled = sum(cell != "" for cell in row)
    return (
        bool(header.numeric)
        and any(map(is_word, row))
        and not any(text_of(cell)[:1].isdigit() or is_number(cell) for cell in row)
        and (filled < len(header.numeric) or len(row) < header.width)
    )


def _lacks_first_name(cells: Cells, header: Header, first: int) -> bool:
    row = cells.row(first)
    if len(header.names) + 1 != header.width or len(row) != header.width or row[-1] == "":
        return False
    # Under one name, rows such as 1,5 and 2,5 are more likely to have decimal commas.
    return len(header.names) > 1 or cells.quotes_only_label(first)


def _check_widths(cells: Cells, header: Header, names: list[str], rows: Sequence[int]) -> None:
    """Refuse a row with too many or too few cells, since its numbers may be in wrong columns."""
    needed = max(header.numeric, default=0) + 1
    last = max(column for column, name in enumerate(names) if name or not column)
    optional = None
    for row, width in zip(rows, cells.widths(rows), strict=True):
        if needed <= width <= len(names):
            continue
        if width < needed:
            raise InputError(
                f"{cells.show(row)} has {width} of the {len(names)} cells that the header names; "
                "fill in the others or delete the row"
            )
        extra = [cell for cell in cells.row(row)[len(names) :] if cell != ""]
        if not extra and width > header.width:
            # A spare separator is harmless, unless it may be an empty last cell pushed along.
            optional = "" in cells.column(rows, last) if optional is None else optional
            extra = [""] * optional
        if extra:
            raise InputError(
                f"{cells.place(row)} has more cells than the header has names, such as "
                f"{quoted(extra[0])}; name every column, and quote cells that hold the separator"
            )
