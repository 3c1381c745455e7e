"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from sratlas.atlas import Atlas, locate
from sratlas_core.dialects import DIALECTS
from sratlas_core.trees import MODES

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def _split(context: click.Context, option: click.Parameter, text: str | None) -> list[str] | None:
    return None if text is None else [word.strip() for word in text.split(",")]


def listing(name: str, help: str) -> Decorator:
    return click.option(name, metavar="A,B,...", callback=_split, help=help)


format = click.option("--format", type=click.Choice(["table", "csv", "json"]), default="table")
dialect = click.option("--dialect", type=click.Choice(list(DIALECTS)), default="infix")
variables = listing("--variables", "The names that the expressions use, in column order.")
columns = listing("--columns", "The columns that feed the atlas's variables.")
ignore = click.option("--ignore", metavar="COLUMN", multiple=True, help="Leave a column out.")
path = click.argument("path", type=click.Path(path_type=Path))
runs = click.option(
    "--runs",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder of runs.  [default: PATH.runs]",
)
impute = click.option("--impute", is_flag=True, help="Replace undefined values by the mean.")
target = click.option("--target", metavar="COLUMN", required=True, help="The column to predict.")


def reach(atlas: str, runs: Path | None = None) -> Atlas:
    """Someone at a terminal waits less for a dead server than a long run does."""
    return locate(atlas, 2.0, runs)


def mode(default: str) -> Decorator:
    return click.option("--mode", type=click.Choice(MODES), default=default)
