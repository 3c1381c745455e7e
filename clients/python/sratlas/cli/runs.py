"""The commands on recorded runs."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TextIO

import click
import numpy as np

from sratlas.cli import options, text
from sratlas.cli.lines import Lines
from sratlas.cli.output import emit, emit_columns
from sratlas.cli.tables import read_table
from sratlas_core.errors import InputError


@click.group()
def runs() -> None:
    """List, summarise, compare, import and delete recorded runs."""


def _command(name: str) -> Callable[[Callable[..., None]], click.Command]:
    return lambda function: runs.command(name)(options.atlas(options.runs(function)))


@_command("list")
@options.format
def list_runs(atlas: str, runs: Path | None, format: str) -> None:
    """List the runs of this build."""
    with options.reach(atlas, runs) as opened:
        found = opened.runs()
    columns = {"run": found.names, "started": found.started, "generations": found.generations}
    emit_columns(columns | {"data": found.data}, format)


@_command("show")
@click.argument("name")
@click.option("--clusters", is_flag=True, help="List every cluster, best first, with its visits.")
@options.format
def show(atlas: str, runs: Path | None, name: str, clusters: bool, format: str) -> None:
    """Say where a run has been and how well it fits, generation by generation."""
    with options.reach(atlas, runs) as opened:
        run = opened.run_summary(name)
    columns: dict[str, Any] = {
        "generation": run.generations,
        "individuals": run.individuals,
        "matched": run.matched,
        "clusters_visited": run.clusters_visited,
        "never_visited": run.reachable.sum() - run.visited_so_far,
        "median_rank": run.median_rank,
        "median_correlation": run.median_correlation,
        "best_r2": run.best_r2,
        "median_r2": run.median_r2,
        "best_scaled_r2": run.best_scaled_r2,
        "median_scaled_r2": run.median_scaled_r2,
    }
    if clusters:
        first = np.where(run.first_visit < 0, np.array(None), run.first_visit)
        columns = {"cluster": np.arange(len(run.rank)), "rank": run.rank, "mean_r2": run.mean_r2}
        columns |= {"defined": run.defined, "reachable": run.reachable}
        columns |= {"first_visit": first, "density": run.density()}
        columns = {
            key: values[np.argsort(run.rank, stable=True)] for key, values in columns.items()
        }
    emit_columns(columns, format)


@_command("compare")
@click.argument("names", nargs=-1, required=True)
@options.format
def compare(atlas: str, runs: Path | None, names: tuple[str, ...], format: str) -> None:
    """Set runs side by side. Overlap is the share of visits in common with the first."""
    with options.reach(atlas, runs) as opened:
        found = list(map(opened.run_summary, names))
    header = [
        "run",
        "generations",
        "clusters_visited",
        "last_clusters",
        "last_median_rank",
        "overlap",
    ]
    rows = [
        [
            run.run,
            len(run.generations),
            int((run.first_visit >= 0).sum()),
            *(
                next(iter(values[-1:].tolist()), None)
                for values in (run.clusters_visited, run.median_rank)
            ),
            run.overlap(found[0]),
        ]
        for run in found
    ]
    emit(header, rows, format)


@_command("import")
@click.argument("name")
@click.argument("file", type=text.FILE)
@click.option("--data", type=options.FILE, required=True, help="The table to compute R² on.")
@options.target
@options.ignore
@options.dialect
@options.field("Nearest", "generation", "The number under which the file is recorded.")
def import_run(
    atlas: str, runs: Path | None, name: str, file: TextIO, data: Path, target: str,
    ignore: tuple[str, ...], dialect: str | None, generation: int,
) -> None:  # fmt: skip
    """Record the results in FILE, which PySR, Operon or eggp saved, as a run."""
    from sratlas.importing import record_results, unusable

    table = read_table(data, target, ignore)
    lines = Lines(file, dialect, table.names)
    trees = lines.trees()
    lines.report(faults := unusable(trees, len(table.names)))
    with options.reach(atlas, runs) as opened:
        record_results(opened, name, trees, table.X, table.y, table.names, generation)
    click.echo(f"imported {len(trees) - len(faults):,} of {len(trees):,} expressions", err=True)


@_command("delete")
@click.argument("name")
def delete(atlas: str, runs: Path | None, name: str) -> None:
    """Delete a run for good."""
    with options.reach(atlas, runs) as opened:
        if not opened.delete_run(name):
            raise InputError(f"there is no run {name!r}")


COMMANDS = (runs,)
