"""Reading users' tables. Nothing is left out or guessed without saying so.

A table is read in three steps:

1. `files` gets its cells, through one module for each format: `delimited`, `workbook`, `parquet`.
2. `header`, `layout` and `row_names` find the names, and the rows and columns that hold data.
3. `numbers` turns the chosen cells into numbers, and `totals` looks for sums among them.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import click
import numpy as np

from sratlas.cli.tables.cells import Cells
from sratlas.cli.tables.files import open_cells
from sratlas.cli.tables.layout import find_layout
from sratlas.cli.tables.names import matches, position
from sratlas.cli.tables.numbers import to_numbers
from sratlas.cli.tables.row_names import without_row_names
from sratlas.cli.tables.totals import without_totals
from sratlas_core import limits
from sratlas_core.arrays import F64
from sratlas_core.errors import InputError

__all__ = ["Table", "read_table"]


@dataclass(frozen=True)
class Table:
    """The numbers of a table file.

    Attributes
    ----------
    names : list of str
        The names of the input columns.
    X : ndarray of shape (rows, inputs)
        The inputs.
    y : ndarray of shape (rows,)
        The target. It is empty if no target was named.
    others : list of str
        The names of the file's other columns, such as the target.
    """

    names: list[str]
    X: F64
    y: F64
    others: list[str] = field(default_factory=list)

    def positions(self, names: Sequence[str] | None) -> list[int] | None:
        """Find input columns by name.

        Parameters
        ----------
        names : sequence of str or None
            The names as the user typed them.

        Returns
        -------
        list of int or None
            Their columns in `X`, or None if `names` is None.

        Examples
        --------
        >>> Table(["speed", "load"], np.ones((3, 2)), np.ones(3)).positions(["Load"])
        [1]
        """
        if names is None:
            return None
        found = [position(name, self.names + self.others) for name in names]
        for name, column in zip(names, found, strict=True):
            if column >= len(self.names):
                raise InputError(f"column {name!r} is not an input: it is the target or left out")
        return found


def read_table(path: Path, target: str | None, ignore: Sequence[str]) -> Table:
    """Read a table from text, a workbook or Parquet, and say on standard error what was left out.

    Parameters
    ----------
    path : Path
        The file, a pipe, or ``-`` for standard input.
    target : str or None
        The name of the column to predict, if there is one.
    ignore : sequence of str
        The names of columns to leave out. All other columns are inputs.

    Returns
    -------
    Table
        The inputs' names and numbers, and the target's numbers.

    Raises
    ------
    InputError
        If the file is ambiguous, or a cell that is needed is not a finite number.

    Examples
    --------
    >>> _ = Path("flow.csv").write_text("speed;y\\n1,5;3\\n2,5;5\\n")
    >>> table = read_table(Path("flow.csv"), "y", [])
    >>> table.names, table.X.tolist(), table.y.tolist()
    (['speed'], [[1.5], [2.5]], [3.0, 5.0])
    """
    try:
        with open_cells(path, target) as cells:
            table = _read(cells, target, ignore)
    except InputError as error:
        message = str(error)
        named = message if message.startswith(f"{path} is not") else f"{path}: {message}"
        raise type(error)(named) from None
    for note in cells.notes:
        click.echo(f"{path}: {note}", err=True)
    return table


def _read(cells: Cells, target: str | None, ignore: Sequence[str]) -> Table:
    layout = find_layout(cells, [*ignore] if target is None else [target, *ignore])
    names = layout.names
    if len(names) == 1 and target is not None:
        raise InputError(
            "it has one column; separate columns by commas, semicolons, tabs or spaces"
        )
    wanted = [] if target is None else [position(target, names)]
    taken = {*wanted, *(column for name in ignore for column in matches(name, names))}
    inputs = without_row_names(cells, layout, [c for c in range(len(names)) if c not in taken])
    if not inputs:
        raise InputError("it has no input columns")
    [(name, count)] = Counter(names[column] for column in inputs).most_common(1)
    if count > 1:
        raise InputError(f"{count} columns are named {name!r}; give them distinct names")
    limits.ROWS.check(len(layout.rows))
    limits.VALUES.check(len(layout.rows) * len(inputs))
    values = without_totals(cells, layout, to_numbers(cells, layout, inputs + wanted))
    kept = set(inputs)
    return Table(
        [names[column] for column in inputs],
        np.ascontiguousarray(values[:, : len(inputs)]),
        values[:, -1].copy() if wanted else np.zeros(0),
        [name for column, name in enumerate(names) if column not in kept],
    )
