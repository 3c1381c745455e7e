"""The steps that every way of reading a table shares: opening it, and choosing its inputs."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import click

from sratlas.cli.tables.cells import Cells
from sratlas.cli.tables.files import open_cells
from sratlas.cli.tables.layout import DataRange
from sratlas.cli.tables.names import matches, position
from sratlas.cli.tables.row_names import without_row_names
from sratlas_core import limits
from sratlas_core.errors import InputError


@contextmanager
def reading(path: Path, target: str | None) -> Iterator[Cells]:
    """Open a file's cells. Errors get its name, and its notes go to standard error at the end."""
    try:
        with open_cells(path, target) as cells:
            yield cells
    except InputError as error:
        message = str(error)
        named = message if message.startswith(f"{path} is not") else f"{path}: {message}"
        raise type(error)(named) from None
    for note in cells.notes:
        click.echo(f"{path}: {note}", err=True)


def choose_columns(
    cells: Cells, layout: DataRange, targets: Sequence[str], ignore: Sequence[str]
) -> tuple[list[int], list[int]]:
    """Return the columns of the inputs, and those of the targets."""
    names = layout.names
    if len(names) == 1 and targets:
        raise InputError(
            "it has one column; separate columns by commas, semicolons, tabs or spaces"
        )
    wanted = [position(target, names) for target in targets]
    taken = {*wanted, *(column for name in ignore for column in matches(name, names))}
    inputs = without_row_names(cells, layout, [c for c in range(len(names)) if c not in taken])
    if not inputs:
        raise InputError("it has no input columns")
    [(name, count)] = Counter(names[column] for column in inputs).most_common(1)
    if count > 1:
        raise InputError(f"{count} columns are named {name!r}; give them distinct names")
    limits.ROWS.check(len(layout.rows))
    limits.VALUES.check(len(layout.rows) * len(inputs))
    return inputs, wanted
