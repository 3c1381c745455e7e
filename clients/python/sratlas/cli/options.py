"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TextIO

import click

from sratlas.atlas import Atlas
from sratlas.cli.text import FILE as TEXT_FILE
from sratlas.cli.text import read_text
from sratlas.opening import locate
from sratlas_core.dialects import DIALECTS
from sratlas_proto.calls import CALLS

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def _split(context: click.Context, option: click.Parameter, text: str | None) -> list[str] | None:
    return None if text is None else [word.strip() for word in text.split(",")]


def listing(name: str, help: str) -> Decorator:
    return click.option(name, metavar="A,B,...", callback=_split, help=help)


format = click.option("--format", type=click.Choice(["table", "csv", "json"]), default="table")
dialect = click.option(
    "--dialect",
    type=click.Choice(list(DIALECTS)),
    help="The engine that printed the expressions.  [default: told from the file, or else infix]",
)
variables = listing("--variables", "The names that the expressions use, in column order.")
columns = listing("--columns", "The columns that feed the atlas's variables.")
ignore = click.option("--ignore", metavar="COLUMN", multiple=True, help="Leave a column out.")
path = click.argument("path", type=click.Path(path_type=Path))
runs = click.option(
    "--runs",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder of runs.  [default: PATH.runs]",
)
target = click.option("--target", metavar="COLUMN", required=True, help="The column to predict.")


def _token(context: click.Context, option: click.Parameter, file: TextIO | None) -> str | None:
    return read_text(file).strip() if file else None


def _noted(context: click.Context, option: click.Parameter, value: Any) -> None:
    context.meta[f"sratlas.{option.name}"] = value


def token(callback: Callable[..., Any] = _token, exposed: bool = True) -> Decorator:
    text = "Holds the token.  [default: SRATLAS_TOKEN]"
    return click.option(
        "--token-file", "token", type=TEXT_FILE, callback=callback, expose_value=exposed, help=text
    )


def atlas(function: Callable[..., Any]) -> Callable[..., Any]:
    """Add the argument ATLAS, and the options with which `reach` connects to it."""
    text = "Signed the server's certificate.  [default: SRATLAS_CA]"
    for decorate in (
        click.option("--ca", type=FILE, expose_value=False, callback=_noted, help=text),
        token(lambda c, option, file: _noted(c, option, _token(c, option, file)), exposed=False),
        click.argument("atlas"),
    ):
        function = decorate(function)
    return function


def reach(atlas: str, runs: Path | None = None) -> Atlas:
    """Someone at a terminal waits less for a dead server than a long run does."""
    noted = click.get_current_context().meta
    return locate(
        atlas, runs, wait=2.0, token=noted.get("sratlas.token"), ca=noted.get("sratlas.ca")
    )


def field(call: str, name: str, help: str, *flags: str) -> Decorator:
    """Make the option for a field of a call's request, with its type and default from the proto.

    It is spelt `--max-length` for the field `max_length`, unless `flags` say otherwise.
    """
    rule = CALLS[call].rules[name]
    flags = flags or ("--" + name.replace("_", "-"),)
    if rule.type is bool:
        return click.option(*flags, is_flag=True, default=rule.default, help=help)
    kind = click.Choice(rule.choices) if rule.choices else rule.type
    return click.option(*flags, type=kind, default=rule.default, help=help)


impute = field("RankClusters", "impute", "Replace undefined values by the mean.")
