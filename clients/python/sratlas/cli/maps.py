"""The commands that look at a whole atlas: map and quality."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sratlas.cli import options
from sratlas.cli.output import emit
from sratlas.cli.tables import read_table
from sratlas.opening import open as open_atlas
from sratlas_core.errors import InputError

if TYPE_CHECKING:
    from sratlas.maps import Map

_FIGURES = ("map", "clusters", "curves", "ranks", "hierarchy", "genotypes", "run", "course")


def _on_a_map(function: Callable[..., None]) -> Callable[..., None]:
    for option in (
        click.option("--threshold", default=0.2, help="The least R² on the genotypic map."),
        options.impute,
        options.columns,
        options.ignore,
        click.option("--target", metavar="COLUMN", help="The column of the table to fit."),
        click.option("--data", type=options.FILE, help="A table with a target."),
        options.path,
    ):
        function = option(function)
    return function


def _space(
    path: Path, data: Path | None, target: str | None, ignore: tuple[str, ...],
    columns: list[str] | None, impute: bool,
) -> Map:  # fmt: skip
    from sratlas.maps import Map

    if not (data and target):
        if data or target or ignore or columns or impute:
            raise InputError("a target needs both --data and --target")
        return Map(path)
    table = read_table(data, target, ignore)
    return Map(
        path,
        table.X,
        table.y,
        table.positions(columns),
        impute=impute,
        name=target,
        variables=table.names,
    )


@click.command("map")
@_on_a_map
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    required=True,
    help="An .html page, or a .png, .pdf or .svg picture.",
)
@click.option(
    "--figure", type=click.Choice(_FIGURES), help="What a picture shows.  [default: map, or run]"
)
@click.option(
    "--cluster", "clusters", type=int, multiple=True, help="A cluster whose curves to draw."
)
@click.option("--run", "names", metavar="NAME", multiple=True, help="A recorded run to show.")
@options.runs
@click.option(
    "--include-rows",
    is_flag=True,
    help="Put up to 200 rows of your data in the page, for all who have it to read.",
)
def draw(
    output: Path, figure: str | None, clusters: tuple[int, ...], names: tuple[str, ...],
    runs: Path | None, include_rows: bool, threshold: float, **source: Any,
) -> None:  # fmt: skip
    """Draw the search space, as an interactive page or a picture."""
    from sratlas.maps import figures, write_page

    kind = output.suffix.lower()
    if kind not in (".html", ".png", ".pdf", ".svg"):
        raise InputError(f"{output} must end in .html, .png, .pdf or .svg")
    if not output.absolute().parent.is_dir():
        raise InputError(f"there is no folder {output.parent}")
    if kind == ".html" and (figure or clusters):
        raise InputError("--figure and --cluster are for pictures; the page shows every cluster")
    if kind != ".html" and include_rows:
        raise InputError("--include-rows is for a page, whose name ends in .html")
    if names:
        from sratlas.cli.recorded import recorded

        found = recorded(source["path"], runs, names)
        if not found.atlas:
            raise InputError(
                f"the atlas of the table of {names[0]!r} is no longer kept; "
                "atlas.for_table(X, y) brings it back"
            )
        source["path"] = found.atlas
    space = _space(**source)
    atlas = open_atlas(source["path"], runs) if names else None
    summaries = list(map(atlas.run_summary, names)) if atlas else []
    if kind == ".html":
        notice = write_page(space, output, summaries, atlas=atlas, include_rows=include_rows)
        click.echo(f"Wrote {output}. {notice}", err=True)
        if space.target and not include_rows:
            click.echo("To draw the formulas over your rows, add --include-rows.", err=True)
        return
    figure = figure or (
        "curves" if clusters else "course" if names[1:] else "run" if names else "map"
    )
    if (figure == "run" and len(names) != 1) or (figure == "course" and not names):
        raise InputError(f"--figure {figure} needs {'one' if figure == 'run' else 'a'} --run NAME")
    if (names and figure not in ("run", "course")) or (clusters and figure != "curves"):
        raise InputError("--run goes with the figures run and course, and --cluster with curves")
    drawings = {
        "map": lambda: figures.phenotypic_map(space),
        "clusters": lambda: figures.phenotypic_map(space, by_cluster=True),
        "curves": lambda: figures.cluster_curves(space, clusters or None),
        "ranks": lambda: figures.cluster_ranks(space),
        "hierarchy": lambda: figures.hierarchy(space),
        "genotypes": lambda: figures.genotypic_map(space, space.genotypes(threshold)),
        "run": lambda: figures.run_map(space, *summaries),
        "course": lambda: figures.run_course(*summaries),
    }
    drawings[figure]().savefig(output, dpi=300)


@click.command()
@_on_a_map
@options.format
def quality(threshold: float, format: str, **source: Any) -> None:
    """Measure the map. With a target, also set the genotypic map's clusters beside its own."""
    space = _space(**source)
    rows: list[list[Any]] = [[name, value, None] for name, value in asdict(space.quality()).items()]
    if space.target:
        genotypes = space.genotypes(threshold)
        stored, own = asdict(genotypes.phenotypic_quality), asdict(genotypes.quality)
        rows.append(["expressions_compared", len(genotypes.ids), len(genotypes.ids)])
        rows += [[name, stored[name], own[name]] for name in own]
    width = 3 if space.target else 2
    emit(["measure", "phenotypic", "genotypic"][:width], [row[:width] for row in rows], format)


COMMANDS = draw, quality
