"""Telling the row names that pandas and R write from a real column that lacks a name."""

import re
from collections.abc import Sequence

import numpy as np

from sratlas.cli.tables.cells import Cells
from sratlas.cli.tables.layout import DataRange
from sratlas.cli.tables.spelling import Cell, is_number, number, quoted
from sratlas_core.errors import InputError

_PLACEHOLDER = re.compile(r"Unnamed: \d+(\.\d+)*|\.\.\.\d+|__index_level_\d+__|#")
"""Names that pandas, readr and people give to a column that has none."""


def without_row_names(cells: Cells, layout: DataRange, columns: Sequence[int]) -> list[int]:
    """Return the columns that are data, and refuse one that may be data or row names."""
    nameless = layout.unnamed | cells.index_columns
    nameless |= {c for c, name in enumerate(layout.names) if _PLACEHOLDER.fullmatch(name)}
    leading = next((c for c in range(len(layout.names)) if c not in nameless), 0)
    if layout.short_header:
        leading = 1
    dropped = cells.index_columns & {*columns}
    for column in sorted(dropped):
        cells.notes.append(f"left out {layout.names[column]!r}, the index of a data frame")
    doubted = sorted(nameless & {*columns} - dropped)
    for column, values in zip(doubted, cells.each_column(layout.rows, doubted), strict=True):
        name = layout.names[column]
        filled = [value for value in values if value != ""]
        example = ", ".join(map(quoted, filled[:3]))
        if not filled:
            pass
        elif column < leading and _are_row_names(cells, layout, values, leading > 1):
            cells.notes.append(f"left out {name!r} ({example}, ...), as row names")
        elif name == "#":
            continue
        elif layout.short_header and not column:
            raise InputError(
                f"{cells.show(layout.rows[0])} has more cells than the header has names, and the "
                "first do not look like row names; name every column, and quote cells that hold "
                "the separator"
            )
        elif not any(map(is_number, filled)):
            cells.notes.append(f"left out {name!r} ({example}), which has no name and no numbers")
        else:
            raise InputError(
                f"column {column + 1} has no name, and its values ({example}, ...) may be data; "
                f"give it a name, or leave it out with --ignore {name!r}"
            )
        dropped.add(column)
    return [column for column in columns if column not in dropped]


def _are_row_names(cells: Cells, layout: DataRange, values: list[Cell], levels: bool) -> bool:
    """Judge a leading column. `levels` says that the index has several such columns."""
    if cells.quotes_only_label(layout.rows[0]):
        return True
    numbers = [
        float(value) if isinstance(value, str) and value.isdecimal() else number(value, ".")
        for value in values
    ]
    if all(value is None for value in numbers):
        if any(map(is_number, values)):
            return False
        # Under a short header, a name with a space or a comma in it may have been cut in two.
        return not layout.short_header or len(set(values)) == len(values)
    index = np.array(numbers, dtype=float)
    if not (np.isfinite(index).all() and (index % 1 == 0).all() and index.min() >= 0):
        return False
    steps, start = np.diff(index), index[0]
    if layout.short_header:
        return start <= 1 and bool((steps == 1).all())
    # Joined frames count up from 0 or 1 several times, and the outer level of an index repeats.
    counts = (steps == 1) | ((index[1:] == start) & (steps < 0)) | (levels & (steps == 0))
    if start <= 1 and counts.all() and (levels or index.max() > start + 1 or len(index) < 3):
        return True
    # Shuffled or filtered row numbers are distinct, share no common step, and are not too sparse.
    # A test set keeps as few as a tenth of the rows, but it takes some 30 numbers to tell such a
    # sample from a series like 1, 2, 5, 10. A shorter table must have kept half.
    sparsest = 10 if len(index) >= 30 else 2
    return bool(
        len(np.unique(index)) == len(index)
        and index.max() < sparsest * len(index)
        and np.gcd.reduce(steps.astype(np.int64)) == 1
    )
