"""The commands on saved formulas: show and predict."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import numpy as np

from sratlas.cli import options
from sratlas.cli.output import Expression, emit, emit_columns
from sratlas.cli.tables.names import position
from sratlas_core.printer import to_text

if TYPE_CHECKING:
    from sratlas.formulas.front import Front

_FORMATS = "table", "csv", "json", "text", "sympy", "latex", "latex-table", "python", "sql"

format = click.option(
    "--format",
    type=click.Choice(_FORMATS),
    default="table",
    help="table, csv, json and latex-table give the front, and the others one formula.",
)
whole = click.option("--all", "whole", is_flag=True, help="Show every row of the front in full.")
_model = click.argument("model", type=options.FILE)
_row = click.option("--row", type=int, help="The row of the front.  [default: the chosen one]")
_target = click.option("--target", metavar="COLUMN", help="Use just this one of several targets.")


@click.command()
@_model
@_row
@_target
@whole
@format
def show(model: Path, row: int | None, target: str | None, whole: bool, format: str) -> None:
    """Show or export the formulas that fit has saved in MODEL."""
    print_fronts(_load(model, target), row, format, whole)


@click.command()
@_model
@click.argument(
    "data", type=click.Path(exists=True, dir_okay=False, allow_dash=True, path_type=Path)
)
@_row
@_target
@click.option("--interval", type=float, metavar="LEVEL", help="Add intervals, such as for 0.95.")
@options.format
def predict(
    model: Path, data: Path, row: int | None, target: str | None, interval: float | None,
    format: str,
) -> None:  # fmt: skip
    """Compute the formulas in MODEL on the rows of DATA.

    Columns are matched by name, and only those in the formulas are read.
    """
    from sratlas.cli.tables.mixed import read_named

    formulas = {front.target: front[row] for front in _load(model, target)}
    needed = dict.fromkeys(name for formula in formulas.values() for name in formula.columns)
    table = read_named(data, [*needed], next(iter(formulas.values())).model.inputs.levels)
    results: dict[str, Any] = {}
    for name, formula in formulas.items():
        results[name] = values = formula.predict(table)
        if len(gaps := np.flatnonzero(~np.isfinite(values))):
            cause = "a cell is empty or the formula is undefined"
            click.echo(f"{name} has no value at {table.places(gaps)}: {cause}", err=True)
        if interval is not None:
            results[f"{name}_low"], results[f"{name}_high"] = formula.predict_interval(
                table, interval
            )
    place = table.noun if table.noun not in results else f"{table.noun} number"
    masked = {name: np.ma.masked_invalid(values) for name, values in results.items()}
    emit_columns({place: table.numbering} | masked, format)


def print_fronts(fronts: Sequence[Front], row: int | None, format: str, whole: bool) -> None:
    """Print each front, or one formula of each. A `row` takes the place of the chosen one."""
    formulas = [front[row] for front in fronts]
    if format in ("csv", "json"):
        _print_records(fronts, row, format)
    elif format == "table":
        print("\n\n\n".join(front.summary(whole, row) for front in fronts))
    elif format == "latex-table":
        print("\n\n".join(front.to_latex() for front in fronts))
    elif format == "python":
        names = [f"formula_{at + 1}" if fronts[1:] else "formula" for at in range(len(fronts))]
        print("\n\n".join(f.to_python(n) for f, n in zip(formulas, names, strict=True)), end="")
    elif format == "sympy":  # This text is for `sympify`, to which a bare name may mean otherwise.
        for model in (formula.model for formula in formulas):
            print(to_text(model.parametric.tree, "sympy", model.inputs.names)[0])
    else:
        for formula in formulas:
            print(formula.text if format == "text" else getattr(formula, f"to_{format}")())


def _print_records(fronts: Sequence[Front], row: int | None, format: str) -> None:
    """The notes go to standard error, since they have no place among the rows."""
    records: list[dict[str, Any]] = []
    for front in fronts:
        own = front.to_records()
        records += own if row is None else [own[row]]
        click.echo("\n".join([front.estimate, *front.notes]), err=True)
    for record in records:
        record |= {name: None for name, value in record.items() if value != value}
        record["text"] = Expression(record["text"])
    emit([*records[0]], (list(record.values()) for record in records), format)


def _load(model: Path, target: str | None) -> Sequence[Front]:
    from sratlas.formulas.saving import load

    fronts = load(model)
    return fronts if target is None else [fronts[position(target, [f.target for f in fronts])]]


COMMANDS = show, predict
