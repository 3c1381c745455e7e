"""The commands that ask an atlas: nearest, rank, seed, refine and climb."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TextIO

import click
import numpy as np

from sratlas.arguments import shown_names
from sratlas.cli import lines, options, text
from sratlas.cli.output import Expression, emit, emit_columns
from sratlas.cli.tables import Table, read_table
from sratlas_core.arrays import F64
from sratlas_core.dialects import DIALECTS
from sratlas_core.errors import InputError
from sratlas_core.parse import parse
from sratlas_core.printer import to_text
from sratlas_core.trees import Kind
from sratlas_proto.calls import CALLS

_SEEDS_DIALECT = CALLS["SeedPopulation"].defaults.dialect
_RANDOM_STATE = "The same state gives the same result."
_weights = click.option(
    "--weights", metavar="COLUMN", help="The column with each row's weight in the fit."
)


def _on_a_target(function: Callable[..., None]) -> click.Command:
    """Make a command that takes an atlas, a table and its target."""
    data = click.argument("data", type=options.FILE)
    for option in (options.ignore, options.target, data, options.atlas):
        function = option(function)
    return click.command()(function)


@click.command(context_settings={"ignore_unknown_options": True})  # "-x0" is an expression
@options.atlas
@click.argument("expressions", nargs=-1)
@click.option("--file", type=text.FILE, help="Read them from a list, or from saved results.")
@click.option("--data", type=options.FILE, help="Compare on this table's rows.")
@click.option("--target", metavar="COLUMN", help="A column of the table that is not an input.")
@options.ignore
@options.columns
@options.variables
@options.field("Nearest", "k", "Matches for each expression.", "-k", "--k")
@options.field("Nearest", "effort", "Under 1 it is quicker, and may miss the nearest.")
@options.field("Nearest", "signed", "Take the largest r, not the largest |r|.")
@options.dialect
@options.format
def nearest(
    atlas: str, expressions: Sequence[str], file: TextIO | None, data: Path | None,
    target: str | None, ignore: tuple[str, ...], columns: list[str] | None,
    variables: list[str] | None, dialect: str | None, format: str, **settings: Any,
) -> None:  # fmt: skip
    """Find the stored expressions that behave most like EXPRESSIONS."""
    for word in expressions:
        if word.startswith("--") and word[2:3].isalpha():
            raise click.NoSuchOption(word)
    if bool(file) == bool(expressions):
        raise InputError("give either expressions or --file")
    if not data and (columns or target or ignore):
        raise InputError("--columns, --target and --ignore name a table's columns; give --data")
    table = read_table(data, target, ignore) if data else None
    with options.reach(atlas) as opened:
        own_names, wanted = list(opened.info.names), opened.inputs.shape[1]
        variables = variables or (table.names if table else own_names or None)
        listed = lines.Lines(file, dialect, variables) if file else None
        if listed:
            expressions, trees = listed.texts, listed.trees()
        else:
            trees = parse(expressions, dialect or "infix", variables, strict=False)
        chosen = table.positions(columns or own_names or None) if table else None
        if table and not chosen and len(table.names) > wanted:
            present = (trees.symbols[symbol] for symbol in np.unique(trees.nodes))
            chosen = sorted(s.column for s in present if s.kind == Kind.VARIABLE)
            if len(chosen) != wanted:
                raise InputError(
                    f"the atlas has {wanted} variable(s); say with --columns which of "
                    f"{', '.join(table.names)} to compare on, or map them all with: sratlas build "
                    "PATH --for DATA --target COLUMN"
                )
        hits = opened.nearest(
            trees, table.X if table else None, chosen, variables=variables, **settings
        )
    names = (
        [table.names[column] for column in chosen or range(wanted)]
        if table and not own_names
        else None
    )
    if listed:
        listed.report(hits.errors)
    else:
        for number, cause in hits.errors.items():
            click.echo(f"expression {number + 1}: {cause}", err=True)
    query, place = np.nonzero((hits.ids >= 0) | (np.arange(hits.ids.shape[1]) == 0))
    x, y = hits.coordinates[query, place].T
    matches = {
        "correlation": hits.correlation[query, place],
        "cluster": hits.clusters[query, place],
        "x": x,
        "y": y,
        "id": hits.ids[query, place],
    }
    fields = {"query": np.array(expressions, object)[query], "status": hits.status[query]}
    fields |= {
        name: np.ma.array(column, mask=matches["id"] < 0) for name, column in matches.items()
    }
    emit_columns(fields | {"expression": _named(hits.expressions[query, place], names)}, format)


@_on_a_target
@options.columns
@options.field("RankClusters", "top", "Clusters to show.")
@options.impute
@options.format
def rank(
    atlas: str, data: Path, target: str, ignore: tuple[str, ...], columns: list[str] | None,
    format: str, **settings: Any,
) -> None:  # fmt: skip
    """Rank the clusters by their mean R² with a column of DATA."""
    table = read_table(data, target, ignore)
    with options.reach(atlas) as opened:
        own_names = list(opened.info.names)
        chosen = table.positions(columns or own_names or None)
        ranking = opened.rank_clusters(table.X, table.y, chosen, **settings)
    names = [table.names[column] for column in ranking.columns]
    if not chosen and len(names) < len(table.names):
        click.echo(
            f"the atlas covers only {len(names)} of the {len(table.names)} columns; to map them "
            "all, run: sratlas build PATH --for DATA --target COLUMN",
            err=True,
        )
    fields = {
        "cluster": ranking.clusters,
        "mean_r2": ranking.mean_r2,
        "size": ranking.size,
        "defined": ranking.defined,
        "columns": [", ".join(names)] * len(ranking),
        "best_r2": ranking.best_r2,
        "best_id": [best if best >= 0 else None for best in ranking.best_ids[:, 0].tolist()],
        "best_expression": _named(ranking.best_expressions[:, 0], None if own_names else names),
    }
    emit_columns(fields, format)


@_on_a_target
@_weights
@options.field("SeedPopulation", "size", "Seeds to make.")
@options.field("SeedPopulation", "max_length", "The most nodes in a seed.")
@options.field("SeedPopulation", "max_depth", "The most levels in a seed.")
@options.listing("--operators", "The function set, such as add,sub,mul,div,sin.")
@click.option("--dialect", type=click.Choice([*DIALECTS, "latex"]), default=_SEEDS_DIALECT)
@click.option("--names", is_flag=True, help="Print the columns' names instead of their numbers.")
@options.field("SeedPopulation", "effort", "The work to do; 1 takes a few seconds.")
@options.field("SeedPopulation", "random_state", _RANDOM_STATE)
@click.option("--start", type=text.FILE, help="Go on from a list of individuals, or saved results.")
@click.option(
    "--start-dialect",
    type=click.Choice(list(DIALECTS)),
    help="The engine that printed those.  [default: --dialect, or else told from the file]",
)
@options.format
def seed(
    atlas: str, data: Path, target: str, ignore: tuple[str, ...], dialect: str, names: bool,
    weights: str | None, start: TextIO | None, start_dialect: str | None, format: str,
    **settings: Any,
) -> None:  # fmt: skip
    """Make an initial population that fits a column of DATA."""
    table, settings["sample_weight"] = _set_apart(read_table(data, target, ignore), weights)
    engine = "infix" if dialect == "latex" else dialect
    spelling = start_dialect or (None if engine == _SEEDS_DIALECT else engine)
    listed = lines.Lines(start, spelling, table.names) if start else None
    given = listed.trees() if listed else None
    with options.reach(atlas) as opened, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "individual .* is left out")  # the lines are named below
        seeds = opened.seed_population(table.X, table.y, dialect=engine, start=given, **settings)
    if listed:
        listed.report(seeds.errors)
    if seeds and seeds[0].given:
        click.echo("nothing fits better than the best individual given, which is first", err=True)
    if wild := seeds.wild_rows:
        named = ", ".join(f"{row + 1} ({table.y[row]:g})" for row in wild[:10])
        note = f"{len(wild):,} row(s) were not fitted, as {target} is wild there: row {named}"
        click.echo(note + ", ..." * (len(wild) > 10), err=True)
    if seeds.shortfall:
        click.echo(seeds.shortfall, err=True)
    shown = table.names if names else shown_names(table.names, dialect)
    texts = map(Expression, to_text(seeds.trees, dialect, shown))
    rows = [
        (s.r2, s.length, s.depth, s.front, s.entries, written)
        for s, written in zip(seeds, texts, strict=True)
    ]
    emit(["r2", "length", "depth", "front", "entries", "text"], rows, format)


@_on_a_target
@click.argument("file", type=text.FILE)
@_weights
@options.field("Refine", "steps", "Most Levenberg-Marquardt steps in a fit.")
@options.listing("--operators", "The function set, if it lacks add or mul.")
@options.variables
@options.dialect
@options.format
def refine(
    atlas: str, data: Path, target: str, ignore: tuple[str, ...], file: TextIO,
    weights: str | None, variables: list[str] | None, dialect: str | None, format: str,
    **settings: Any,
) -> None:  # fmt: skip
    """Fit the constants of the expressions in FILE to a column of DATA."""
    table, settings["sample_weight"] = _set_apart(read_table(data, target, ignore), weights)
    listed = lines.Lines(file, dialect, variables or table.names)
    saved = listed.saved
    with options.reach(atlas) as opened:
        refined = opened.refine(
            listed.trees(), table.X, table.y, dialect=saved.dialect, variables=saved.variables,
            **settings,
        )  # fmt: skip
    listed.report(refined.errors)
    fields = {"line": listed.numbers, "status": refined.status}
    fields |= {"r2": np.ma.array(refined.r2, mask=np.isnan(refined.r2))}
    texts = list(map(Expression, refined.texts))
    emit_columns(fields | {"length": refined.trees.lengths, "text": texts}, format)


@_on_a_target
@options.columns
@options.field("Climb", "climbs", "Climbs, each from a random expression.", "--starts")
@options.field("Climb", "patience", "Next best expressions to look around at a peak.")
@options.field("Climb", "random_state", _RANDOM_STATE)
@options.impute
@options.format
def climb(
    atlas: str, data: Path, target: str, ignore: tuple[str, ...], columns: list[str] | None,
    format: str, **settings: Any,
) -> None:  # fmt: skip
    """Climb the neighbour graph toward a column of DATA."""
    table = read_table(data, target, ignore)
    with options.reach(atlas) as opened:
        own_names = list(opened.info.names)
        found = opened.climb(
            table.X, table.y, table.positions(columns or own_names or None), **settings
        )
    texts = _named(
        found.expressions, None if own_names else [table.names[c] for c in found.columns]
    )
    fields = {"start": found.starts, "steps": found.steps, "evaluations": found.evaluations}
    emit_columns({**fields, "r2": found.r2, "id": found.ids, "expression": texts}, format)


def _set_apart(table: Table, name: str | None) -> tuple[Table, F64 | None]:
    """Return a table without one of its inputs, and that column, if one is named."""
    if name is None:
        return table, None
    [column] = table.positions([name]) or []
    inputs = [other for at, other in enumerate(table.names) if at != column]
    return replace(table, names=inputs, X=np.delete(table.X, column, axis=1)), table.X[:, column]


def _named(texts: Sequence[str] | np.ndarray, names: list[str] | None) -> list[str | None]:
    """Put column names in place of the atlas's variables."""
    unique = list(set(filter(None, texts)))
    named = to_text(parse(unique), "infix", names) if names else unique
    return list(map(dict(zip(unique, map(Expression, named), strict=True)).get, texts))


COMMANDS = nearest, rank, seed, refine, climb
