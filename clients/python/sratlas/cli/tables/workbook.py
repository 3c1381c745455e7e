"""The cells of an Excel or OpenDocument workbook."""

import io
from collections.abc import Iterable, Sequence
from typing import Any

from sratlas.cli.tables.cells import TOP_ROWS, Cells
from sratlas.cli.tables.names import loose
from sratlas.cli.tables.spelling import Cell, is_number
from sratlas_core.errors import InputError


class Sheet(Cells):
    """One sheet. A formula's cell holds the value that was saved with it."""

    empty_hint = " (a formula has no value until a spreadsheet program has saved the workbook)"

    def __init__(self, rows: Iterable[Sequence[Any]], first: int) -> None:
        converted = enumerate(([_cell(value) for value in row] for row in rows), first)
        filled = {number: row for number, row in converted if row.count("") < len(row)}
        super().__init__(list(filled))
        self._rows = list(filled.values())

    def row(self, row: int) -> list[Cell]:
        return self._rows[row]

    def has_numbers(self) -> bool:
        """Tell whether the sheet could be a table, which needs numbers in more than one row."""
        return sum(any(map(is_number, row)) for row in self._rows[:TOP_ROWS]) > 1

    def has_name(self, name: str) -> bool:
        """Tell whether the sheet could have a column of this name."""
        top = {cell for row in self._rows[:TOP_ROWS] for cell in row if isinstance(cell, str)}
        return loose(name) in map(loose, top)


def _cell(value: Any) -> Cell:
    if isinstance(value, int | float):
        return float(value)
    # An error such as #DIV/0! keeps its text in `value`. Dates and times become text as well.
    return str(getattr(value, "value", value)).strip()


def read_workbook(data: bytes, target: str | None) -> Sheet:
    """Read the one visible sheet that holds numbers and the target."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    sheets = {}
    try:
        with CalamineWorkbook.from_filelike(io.BytesIO(data)) as book:
            for about in book.sheets_metadata:
                if (about.typ, about.visible) == (
                    SheetTypeEnum.WorkSheet,
                    SheetVisibleEnum.Visible,
                ):
                    sheet = book.get_sheet_by_name(about.name, load_merged_cells=False)
                    if sheet.start:
                        rows = sheet.to_python(preserve_errors=True)
                        sheets[about.name] = Sheet(rows, sheet.start[0] + 1)
    except CalamineError as error:
        raise InputError(f"it cannot be read as a workbook: {error}") from None
    if not sheets:
        raise InputError("it is empty")
    tables = [name for name, sheet in sheets.items() if sheet.has_numbers()] or [*sheets][:1]
    if target is not None and len(tables) > 1:
        tables = [name for name in tables if sheets[name].has_name(target)] or tables[:1]
    if len(tables) > 1:
        raise InputError(
            f"the sheets {tables[0]!r} and {tables[1]!r} could each be the table; "
            "hide all sheets but one, or save that one as a file of its own"
        )
    chosen = sheets[tables[0]]
    if len(sheets) > 1:
        chosen.notes.append(f"read only the sheet {tables[0]!r}, of {len(sheets)} sheets")
    return chosen
