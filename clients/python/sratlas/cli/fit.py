"""The command that finds a formula for a table."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sratlas.cli import config, options, show
from sratlas.cli.tables.names import position
from sratlas_core.errors import InputError

if TYPE_CHECKING:
    from sratlas.formulas.data import Data
    from sratlas.formulas.front import Front
    from sratlas.formulas.jobs import Given
    from sratlas.formulas.options import Options

_NEW_FILE = click.Path(dir_okay=False, writable=True, path_type=Path)
_UNIT_IN_NAME = re.compile(r".+?(?:\((.*)\)|\[(.*)\])")


def _several(name: str, plural: str, metavar: str, help: str, **settings: Any) -> options.Decorator:
    return click.option(name, plural, metavar=metavar, multiple=True, help=help, **settings)


@click.command()
@click.argument(
    "data", type=click.Path(exists=True, dir_okay=False, allow_dash=True, path_type=Path)
)
@_several(
    "--target", "targets", "COLUMN", "The column to predict. Repeat it for several.", required=True
)
@options.ignore
@_several("--category", "categories", "COLUMN", "Its values are categories, as any text is.")
@_several("--uncertainty", "uncertainty", "COLUMN", "The standard deviations of each target.")
@click.option("--weights", "weight", metavar="COLUMN", help="The rows' weights.")
@click.option("--drop-missing", is_flag=True, help="Leave out the rows with empty cells.")
@click.option("--test", type=options.FILE, help="Score the formulas on this other table.")
@click.option(
    "--test-last", type=float, metavar="N", help="Test on the last rows: a share or a number."
)
@click.option("--no-estimate", is_flag=True, help="Skip the estimate for new rows.")
@options.listing("--operators", "The allowed operators, such as add,mul,div,exp.")
@click.option("--max-length", default=50, help="The most nodes in a formula.")
@_several("--nesting", "nesting", "OUTER:INNER=N", "How deeply INNER may lie inside OUTER.")
@_several("--guess", "guesses", "FORMULA", "A formula to start the search from.")
@click.option("--form", metavar="FORMULA", help="Fit this, such as 'a*x/(b + x)', with no search.")
@_several("--start", "start", "NAME=VALUE", "Where a named constant starts.")
@_several("--unit", "units", "COLUMN=UNIT", "A column's unit, such as speed=km/h.")
@click.option("--units-in-names", is_flag=True, help="Take units from names like 'speed (km/h)'.")
@click.option("--effort", default=1.0, help="The work to do; 1 takes some seconds at most.")
@click.option("--max-time", type=float, metavar="SECONDS", help="Stop then, with the best so far.")
@click.option("--random-state", default=0, help="The same state gives the same result.")
@click.option("--progress/--no-progress", "verbose", default=None, help="[default: on a terminal]")
@click.option("--save", type=_NEW_FILE, help="Write the formulas to a file, for predict and show.")
@click.option("--plot", type=_NEW_FILE, help="Draw the fit as a .png, .pdf or .svg picture.")
@show.whole
@show.format
@config.option
def fit(
    data: Path, targets: Sequence[str], ignore: Sequence[str], weight: str | None,
    test: Path | None, save: Path | None, plot: Path | None, whole: bool, format: str,
    **settings: Any,
) -> None:  # fmt: skip
    """Find a formula for a column of DATA.

    Ctrl-C ends the search early, with the best formulas so far.
    """
    from sratlas.cli.tables.mixed import read_mixed
    from sratlas.formulas import saving
    from sratlas.formulas.fitting import fit_formulas

    _check_outputs([save, plot], [data, test])
    if plot and plot.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise InputError(f"{plot} must end in .png, .pdf or .svg")
    table = read_mixed(data, targets, ignore, settings["categories"])
    targets = table.names[-len(targets) :]
    if len({*targets}) < len(targets):
        raise InputError("a target is named twice")
    weight = weight and _column(weight, table)
    chosen = _options(table, **settings)
    given = _given(table, targets, weight)
    tested = _given(_read_test(test, given, chosen, weight), targets, weight) if test else None
    fronts = fit_formulas(given, tested, chosen)
    try:  # A long search is not lost to a format that cannot hold its answer.
        show.print_fronts(fronts, None, format, whole)
    finally:
        if save:
            saving.save(fronts, save)
    if plot:
        _draw(fronts, given, plot)


def _check_outputs(written: list[Path | None], read: list[Path | None]) -> None:
    """Refuse now what would fail after the search, or would replace the user's data."""
    for path in filter(None, written):
        if not path.absolute().parent.is_dir():
            raise InputError(f"there is no folder {path.parent}")
        if path.exists() and any(own.exists() and path.samefile(own) for own in filter(None, read)):
            raise InputError(f"{path} is the table itself; write to another file")


def _column(name: str, table: Data) -> str:
    return table.names[position(name, table.names)]


def _pairs(option: str, words: Sequence[str], shape: str, kind: Any = str) -> dict[str, Any]:
    pairs = {}
    for word in words:
        name, _, value = word.rpartition("=")
        try:
            pairs[name.strip()] = kind(value)
        except ValueError:
            name = ""
        if not name.strip() or name.count(":") < shape.count(":"):
            raise InputError(f"{option} takes {shape}, not {word!r}")
    return pairs


def _options(
    table: Data, *, categories: Sequence[str], uncertainty: Sequence[str], drop_missing: bool,
    no_estimate: bool, nesting: Sequence[str], guesses: Sequence[str], start: Sequence[str],
    units: Sequence[str], units_in_names: bool, **settings: Any,
) -> Options:  # fmt: skip
    from sratlas.formulas.options import Options

    limits: dict[str, dict[str, int]] = {}
    for pair, depth in _pairs("--nesting", nesting, "OUTER:INNER=N", int).items():
        outer, _, inner = pair.partition(":")
        limits.setdefault(outer.strip(), {})[inner.strip()] = depth
    bracketed = (_UNIT_IN_NAME.fullmatch(name) for name in table.names if units_in_names)
    known = {match[0]: match[1] or match[2] or "" for match in bracketed if match}
    known |= {_column(name, table): u for name, u in _pairs("--unit", units, "COLUMN=UNIT").items()}
    return Options(
        categories=[_column(name, table) for name in categories],
        uncertainty=[_column(name, table) for name in uncertainty],
        missing="drop" if drop_missing else "error",
        estimate=not no_estimate,
        nesting=limits or None,
        guesses=guesses or None,
        start=_pairs("--start", start, "NAME=VALUE", float),
        units=known if units or units_in_names else None,
        **settings,
    )


def _given(table: Data, targets: Sequence[str], weight: str | None) -> Given:
    from sratlas.formulas.jobs import Given

    inputs = table.select([name for name in table.names if name not in (*targets, weight)])
    weights = table.column(weight) if weight and weight in table.names else None
    return Given(inputs, table.select(targets), weights)


def _read_test(path: Path, given: Given, chosen: Options, weight: str | None) -> Data:
    """Read the inputs and the targets, and any weights or uncertainties that the file has."""
    from sratlas.cli.tables.mixed import read_named
    from sratlas.formulas.inputs import Inputs

    apart = [*(chosen.uncertainty or ()), *filter(None, [weight])]
    inputs = Inputs.of(given.inputs, chosen.uncertainty or (), chosen.categories or ())[0]
    return read_named(path, [*given.targets.names, *inputs.used], inputs.levels, apart)


def _draw(fronts: Sequence[Front], given: Given, path: Path) -> None:
    """Several targets get a picture each, numbered from 1."""
    for number, front in enumerate(fronts, 1):
        own = path.with_stem(f"{path.stem}-{number}") if fronts[1:] else path
        front.plot(given.inputs, given.targets).savefig(own)


COMMANDS = (fit,)
