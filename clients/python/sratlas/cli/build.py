"""The command that builds an atlas."""

import signal
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

import click
from click.core import ParameterSource

from sratlas.cli import config, lines, options, text
from sratlas.cli.tables import read_table
from sratlas_core import limits
from sratlas_core.errors import InputError
from sratlas_core.trees import Trees
from sratlas_indexer.settings import FUNCTIONS, Settings
from sratlas_proto.calls import CALLS

if TYPE_CHECKING:
    from sratlas_indexer.pipeline.plan import Plan

_FOR_TABLES = {
    *"path table_file size target ignore library_refs seed scheduler dry_run force".split()
}
"""The options that have a meaning for the atlas of a table."""


@click.command()
@options.path
@config.option
@click.option(
    "--for",
    "table_file",
    type=options.FILE,
    help="Sample models of this table's --target, over all its columns.",
)
@options.field("ForTable", "size", "About how many models, with --for.")
@click.option("--variables", type=int, help="[default: one for each range, name or input column]")
@click.option("--max-refs", default=Settings.max_refs, help="Most references to variables.")
@options.listing("--functions", f"Of {','.join(FUNCTIONS)}.  [default: exp,log,sin]")
@options.listing("--powers", "Exponents, such as 2,3,-0.5.")
@click.option(
    "--range",
    type=(float, float),
    multiple=True,
    help="Once for all variables, or once for each.  [default: -5 5]",
)
@click.option("--inputs", type=options.FILE, help="Sample phenotypes on this table's rows instead.")
@click.option("--target", metavar="COLUMN", help="The column to predict, which is not an input.")
@options.ignore
@click.option("--points", type=int, help="Inputs.  [default: 100, or up to 512 of the table's]")
@click.option("--drop-undefined", is_flag=True, help="Keep what is continuous in the whole range.")
@click.option("--expressions", type=text.FILE, help="Add your own: a list, or saved results.")
@options.dialect
@options.listing("--names", "The variables' names in your expressions.  [default: the table's]")
@click.option("--library-refs", default=Settings.library_refs, help="In the terms for seeds.")
@click.option("--sample", default=Settings.sample, help="Phenotypes that the map is drawn from.")
@click.option("--seed", default=Settings.seed)
@click.option("--scheduler", metavar="ADDRESS", help="Run the shards on this Dask cluster.")
@click.option("--dry-run", is_flag=True, help="Only say what the build would take.")
@click.option("--force", is_flag=True, help="Replace the atlas at PATH.")
def build(
    path: Path, table_file: Path | None, size: int, inputs: Path | None, target: str | None,
    ignore: tuple[str, ...], expressions: TextIO | None, dialect: str | None,
    names: list[str] | None, scheduler: str | None, dry_run: bool, force: bool, **given: Any,
) -> None:  # fmt: skip
    """Build an atlas: of all the expressions of a grammar, or of models --for a table.

    A build that was stopped goes on from where it was. The first one on a machine also compiles
    kernels, which takes about a minute.
    """
    from sratlas_indexer.build import build
    from sratlas_indexer.pipeline.publish import check_destination
    from sratlas_indexer.pipeline.work import resumable, work_folder

    started = time.monotonic()

    def progress(stage: str) -> None:
        click.echo(f"[{time.monotonic() - started:6.1f} s] {stage}", err=True)

    check_destination(path, force or dry_run)
    if table_file:
        plan = _plan_for_table(path, table_file, target, ignore, size, given, dry_run, progress)
        if plan is None:
            return
    else:
        plan = _plan_for_grammar(path, inputs, target, ignore, expressions, dialect, names, given)
    click.echo(plan.cost, err=not dry_run)
    if dry_run:
        return
    if resumable(path, plan.identity):
        progress(f"going on from {work_folder(path)}")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    try:
        manifest = build(path, plan, force, progress, scheduler)
    finally:
        if resumable(path, plan.identity):
            progress(f"{work_folder(path)} keeps what is done; the same command goes on from there")
    progress(f"built {path}, with build id {manifest.build_id}")


def _plan_for_table(
    path: Path, file: Path, target: str | None, ignore: tuple[str, ...], size: int,
    given: dict[str, Any], dry_run: bool, progress: Callable[[str], None],
) -> Plan | None:  # fmt: skip
    """Search and sample the models. A dry run only says what the build would take."""
    from sratlas_indexer.pipeline.table_plan import plan_for_table, table_cost
    from sratlas_search.expressions.library import Library

    if foreign := _given_options() - _FOR_TABLES:
        raise InputError(
            f"--{min(foreign).replace('_', '-')} describes a grammar, and --for has none"
        )
    if target is None:
        raise InputError("--for needs --target, the column that the models are to predict")
    settings = Settings(library_refs=given["library_refs"], seed=given["seed"])
    table = read_table(file, target, ignore)
    asked = CALLS["ForTable"].request(x=table.X, y=table.y, names=table.names, size=size)
    (cost := table_cost(len(asked.x), size)).check(path)
    if dry_run:
        click.echo(cost)
        return None
    progress(f"searching for models of {target} over {len(table.names)} columns")
    library = Library.of(settings.library_refs, Trees.concatenate([]))
    return plan_for_table(library, asked.x, asked.y, asked.names, size, settings.seed)


def _plan_for_grammar(
    path: Path, inputs: Path | None, target: str | None, ignore: tuple[str, ...],
    expressions: TextIO | None, dialect: str | None, names: list[str] | None, given: dict[str, Any],
) -> Plan:  # fmt: skip
    from sratlas_indexer.expressions.own import mappable
    from sratlas_indexer.pipeline.plan import make_plan

    if "size" in _given_options():
        raise InputError("--size goes with --for; a grammar's size follows from --max-refs")
    source = click.get_current_context().get_parameter_source
    typed = {name for name in ("range", "inputs") if source(name) == ParameterSource.COMMANDLINE}
    if typed == {"inputs"}:
        del given["range"]
    elif typed == {"range"} and inputs:
        inputs, target, ignore = None, None, ()
    if not inputs and (target or ignore):
        raise InputError("--target and --ignore name a table's columns; give --for or --inputs")
    table = read_table(inputs, target, ignore) if inputs else None
    if (
        table
        and names
        and any(n in table.names and table.names.index(n) != i for i, n in enumerate(names))
    ):
        raise InputError(f"--names must follow the table's columns: {', '.join(table.names)}")
    names = names or (table.names if table else None)
    settings, own = _settings(given, names, len(table.names) if table else None), None
    if expressions:
        listed = lines.Lines(expressions, dialect, names)
        own = mappable(listed.trees(), settings.variables)
        listed.report(own.errors)
    return make_plan(path, settings, table.X if table else None, own)


def _given_options() -> set[str]:
    """Return the options that were typed, or read from a file of settings."""
    context = click.get_current_context()
    source = context.get_parameter_source
    return {name for name in context.params if source(name) != ParameterSource.DEFAULT}


def _settings(given: dict[str, Any], names: list[str] | None, columns: int | None) -> Settings:
    given = {name: value for name, value in given.items() if value not in (None, ())}
    if columns and "range" in given:
        raise InputError("give --range or --inputs, not both")
    counts = {
        "--variables": given.get("variables"),
        "--inputs": columns,
        "--names": names and len(names),
    }
    counts = {option: count for option, count in counts.items() if count is not None}
    if len(set(counts.values())) > 1:
        listed = " but ".join(f"{count} by {option}" for option, count in counts.items())
        raise InputError(f"the variables number {listed}")
    given["variables"] = next(iter(counts.values()), len(given.get("range", Settings.range)))
    given.setdefault("points", limits.COMPARED_ROWS if columns else Settings.points)
    given["functions"] = [
        name.lower() for name in given.get("functions", Settings.functions) if name
    ]
    try:
        given["powers"] = [float(power) for power in given.get("powers", ()) if power]
    except ValueError:
        raise InputError(f"powers must be numbers, not {','.join(given['powers'])}") from None
    return Settings(**given)


COMMANDS = (build,)
