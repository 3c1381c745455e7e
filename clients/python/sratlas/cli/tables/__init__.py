"""Reading users' tables. Nothing is left out or guessed without saying so.

A table is read in three steps:

1. `files` gets its cells, through one module for each format: `delimited`, `workbook`, `parquet`.
   `large` is a quicker way through a long and tidy text file.
2. `header`, `layout` and `row_names` find the names, and the rows and columns that hold data.
3. `numbers` turns the chosen cells into numbers, and `totals` looks for sums among them.

`read_table` takes only numbers. `mixed` also takes columns of text and empty cells.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from sratlas.cli.tables.choosing import choose_columns, reading
from sratlas.cli.tables.layout import find_layout
from sratlas.cli.tables.names import position
from sratlas.cli.tables.numbers import to_numbers
from sratlas.cli.tables.totals import without_totals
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
    targets = [] if target is None else [target]
    with reading(path, target) as cells:
        layout = find_layout(cells, [*targets, *ignore])
        inputs, wanted = choose_columns(cells, layout, targets, ignore)
        values, _ = without_totals(cells, layout, to_numbers(cells, layout, inputs + wanted))
    names, kept = layout.names, set(inputs)
    return Table(
        [names[column] for column in inputs],
        np.ascontiguousarray(values[:, : len(inputs)]),
        values[:, -1].copy() if wanted else np.zeros(0),
        [name for column, name in enumerate(names) if column not in kept],
    )
