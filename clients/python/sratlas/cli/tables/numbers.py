"""Turning a table's cells into numbers."""

from collections.abc import Sequence

import numpy as np

from sratlas.cli.tables.cells import Cells
from sratlas.cli.tables.layout import DataRange
from sratlas.cli.tables.marks import DOUBTFUL, Mark, ambiguous, find_mark
from sratlas.cli.tables.spelling import OTHER_MARK, Cell, is_missing, number, quoted
from sratlas_core.arrays import F64
from sratlas_core.errors import InputError


def to_numbers(cells: Cells, layout: DataRange, columns: Sequence[int], gaps: bool = False) -> F64:
    """Convert some columns of the data rows, or name the first cell that is no finite number.

    With `gaps`, a cell that is empty or says that it has no value becomes NaN.
    """
    mark = find_mark(cells, layout.rows, columns)
    values = np.empty((len(layout.rows), len(columns)))
    grouped: dict[int, tuple[int, str]] = {}
    start = 0
    for block in cells.blocks(layout.rows, columns):
        part = values[start : start + len(block)]
        start += len(block)
        if (quick := cells.floats(block, columns, mark.decimal)) is not None:
            part[:] = quick
        else:
            for index, texts in enumerate(cells.columns(block, columns)):
                known = {text: number(text, mark.decimal) for text in dict.fromkeys(texts)}
                part[:, index] = np.array([known[text] for text in texts], dtype=float)
                text = next((text for text in known if _only_grouped(text, mark)), None)
                if isinstance(text, str) and columns[index] not in grouped:
                    grouped[columns[index]] = block[texts.index(text)], text
        wrong = ~np.isfinite(part)
        for index in np.flatnonzero(wrong.any(axis=0)).tolist() if gaps else ():
            at = np.flatnonzero(wrong[:, index]).tolist()
            missing = [*map(is_missing, cells.column([block[row] for row in at], columns[index]))]
            wrong[at, index], part[at, index] = np.logical_not(missing), np.nan
        if wrong.any():
            row, index = np.argwhere(wrong)[0]
            raise _not_a_number(cells, layout, block[row], columns[index], mark)
    whole_columns = cells.each_column(layout.rows, [*grouped])
    for example, column in zip(grouped.values(), whole_columns, strict=True):
        if not _groups_throughout(column, mark):
            raise ambiguous(cells, *example)
    if grouped:
        row, text = min(grouped.values())
        cells.notes.append(
            f"read {quoted(text)} on {cells.place(row)} as {text[:-4]}{text[-3:]}, since "
            f"{mark.proof} shows the decimal mark"
        )
    return values


def _only_grouped(cell: Cell, mark: Mark) -> bool:
    """Tell whether a cell is doubtful, and has been read as a number of thousands."""
    return (
        isinstance(cell, str)
        and cell[-4:-3] == OTHER_MARK[mark.decimal]
        and bool(DOUBTFUL.fullmatch(cell))
    )


def _groups_throughout(column: Sequence[Cell], mark: Mark) -> bool:
    """Tell whether a column groups its digits, rather than having a mistyped decimal mark."""
    texts = [cell for cell in set(column) if isinstance(cell, str)]
    thousands = OTHER_MARK[mark.decimal]
    if any(thousands in text and not DOUBTFUL.fullmatch(text) for text in texts):
        return True
    return not any(
        mark.decimal in text or abs(number(text, mark.decimal) or 0) >= 1000
        for text in texts
        if thousands not in text
    )


def _not_a_number(cells: Cells, layout: DataRange, row: int, column: int, mark: Mark) -> InputError:
    [cell] = cells.column([row], column)
    where = f"{cells.place(row)} of column {layout.names[column]!r}"
    if number(cell, mark.decimal) is None and number(cell, OTHER_MARK[mark.decimal]) is not None:
        proof = f", but there is {mark.proof}" if mark.proof else ""
        return InputError(
            f"{where} holds {quoted(cell)}{proof}; write all numbers with the same decimal mark"
        )
    fault = f"holds {quoted(cell)}, which is not a finite number"
    return InputError(
        f"{where} {'is empty' + cells.empty_hint if cell == '' else fault}; "
        "mend the row, or leave the column out with --ignore"
    )
