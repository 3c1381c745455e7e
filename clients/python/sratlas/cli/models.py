"""The commands on the models that recorded runs found."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from sratlas.cli import options
from sratlas.cli.output import Expression, emit_columns
from sratlas_proto.results import Models
from sratlas_proto.rows import block_columns, model_columns

_CONDITIONS = {
    "max_length": "The most nodes in a model.",
    "max_constants": "The most constants in a model.",
    "pattern": "What a model must contain, with ?a for any subtree and #a for any constant.",
    "without": "A pattern that a model must not contain.",
    "scaled": "Judge models by their R² after linear scaling.",
    "mix_data": "Pool runs that were recorded on different data.",
}


@click.group()
def models() -> None:
    """Search the models that recorded runs found."""


def _query(function: Callable[..., None]) -> click.Command:
    """Make a command with the options that choose among the models."""
    text = "A run to look in. Repeat it for several.  [default: all]"
    for option in (
        options.format,
        options.runs,
        *(options.field("BestModels", *pair) for pair in reversed(_CONDITIONS.items())),
        click.option("--run", "names", metavar="NAME", multiple=True, help=text),
        options.atlas,
    ):
        function = option(function)
    return models.command()(function)


def _ask(method: str, atlas: str, runs: Path | None, names: tuple[str, ...], **given: Any) -> Any:
    with options.reach(atlas, runs) as opened:
        return getattr(opened, method)(runs=names or None, **given)


def _emit(columns: dict[str, list[Any]], total: int, format: str) -> None:
    emit_columns(columns | {"text": list(map(Expression, columns["text"]))}, format)
    click.echo(f"from {total:,} distinct model{'s' * (total != 1)}", err=True)


def _emit_models(found: Models, format: str) -> None:
    columns = model_columns(found)
    if format == "table":
        del columns["hash"]  # twenty digits that nobody reads
    _emit(columns, found.total, format)


@_query
@options.field("BestModels", "top", "Models to show.")
def best(format: str, **given: Any) -> None:
    """Show the best models, such as those under a size limit or with a pattern."""
    _emit_models(_ask("best_models", **given), format)


@_query
def front(format: str, **given: Any) -> None:
    """Show the models that fit better than all that are as short."""
    _emit_models(_ask("model_front", **given), format)


@_query
@options.field("BuildingBlocks", "top", "Blocks to show.")
@options.field("BuildingBlocks", "min_block_length", "The fewest nodes in a block.")
@options.field("BuildingBlocks", "max_block_length", "The most nodes in a block.")
@options.field("BuildingBlocks", "depth", "Cut blocks below so many levels, with wildcards.")
@options.field("BuildingBlocks", "min_models", "The fewest models that must have a block.")
@options.field("BuildingBlocks", "by_fit", "Put the best mean R² first, not the most models.")
@options.field("BuildingBlocks", "among_best", "Count only in so many of the best models.")
def blocks(format: str, **given: Any) -> None:
    """Show the subtrees that the models share, with their frequency and mean fit."""
    found = _ask("building_blocks", **given)
    _emit(block_columns(found), found.total, format)


COMMANDS = (models,)
