"""The checks that a field's own rule cannot make.

Each takes a request whose fields have passed their rules, and may put a field into its plain form.
They run in the client too, so that it refuses what is too large before it sends anything.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from sratlas_core import limits
from sratlas_core.arrays import F64, plain
from sratlas_core.data import as_rows, as_target, numbers
from sratlas_core.dialects import dialect_named
from sratlas_core.errors import InputError
from sratlas_core.names import column_numbers
from sratlas_proto.rules import whole_number

if TYPE_CHECKING:
    from sratlas_proto.calls import Request

_MAPPED_COLUMNS = limits.Limit("columns in the atlas of a table", 10_000)

type Check = Callable[[Request], None]


def _x(request: Request) -> None:
    request.x = as_rows(request.x)


def _y(request: Request) -> None:
    if request.x is None:
        raise InputError("y is the target on the rows of X, so it needs X")
    request.y = as_target(request.y, len(request.x))
    if len(request.x) < 3:
        raise InputError(f"any curve fits {len(request.x)} row(s); give at least 3")


def as_weights(values: Any, rows: int) -> F64:
    """Return one weight for each row. None is negative, and at least three are above 0."""
    weights = numbers(values, "sample_weight")
    if weights.shape not in ((rows,), (rows, 1)):
        raise InputError(f"sample_weight has the shape {weights.shape}, but X has {rows:,} rows")
    weights = plain(weights.ravel(), np.float64)
    for row in np.flatnonzero(~np.isfinite(weights) | (weights < 0))[:1]:
        raise InputError(
            f"sample_weight is {weights[row]:g} at row {row} (counting from 0); "
            "a weight must be finite and not negative"
        )
    if (count := np.count_nonzero(weights)) < 3:
        raise InputError(f"only {count} row(s) have a weight above zero; give at least 3")
    return weights


def _sample_weight(request: Request) -> None:
    request.sample_weight = as_weights(request.sample_weight, len(request.x))


def _columns(request: Request) -> None:
    if request.x is None:
        raise InputError("columns says which of X's columns to use, so it needs X")
    for column in request.columns:
        whole_number("a column", column, 0, request.x.shape[1] - 1)


def _dialect(request: Request) -> None:
    dialect_named(request.dialect)


def _check_run_name(name: str) -> None:
    if not (name.strip() and name.isprintable()):
        raise InputError(f"a run's name must be one line of text, not {name!r:.60}")
    limits.RUN_NAME.check(len(name))


def _run(request: Request) -> None:
    _check_run_name(request.run)


def _run_names(request: Request) -> None:
    for name in request.run_names:
        _check_run_name(name)


OF_FIELDS: dict[str, Check] = {
    "x": _x,
    "y": _y,
    "sample_weight": _sample_weight,
    "columns": _columns,
    "dialect": _dialect,
    "run": _run,
    "run_names": _run_names,
}
"""A field's name means the same in every request. These run in this order, on each such field
that is given or required."""


def _nearest(request: Request) -> None:
    if request.run and request.x is None:
        raise InputError("a run is compared on its training rows, so it needs X")
    if request.run and request.impute:
        raise InputError("a run's clusters are ranked without imputing, so leave impute out")
    if not request.run and (request.y is not None or request.generation or request.fitted):
        raise InputError("y, generation and fitted describe a run, so run must give it a name")
    given_fits = request.fits is not None
    if (given_fits or request.output_rows) and not (request.run and request.outputs is not None):
        raise InputError("fits and output_rows describe the outputs of a run's individuals")
    if request.outputs is None:
        limits.MATCHES.check(request.population.size * request.k if request.population else 0)
        return
    if request.population is not None and not request.run:
        raise InputError("give a population or its outputs, not both")
    if request.x is None:
        raise InputError("outputs need X, the rows they were computed on (such as atlas.inputs)")
    outputs = request.outputs
    request.outputs = outputs[None] if outputs.ndim == 1 else outputs
    rows = len(request.output_rows or request.x)
    if request.outputs.shape[1:] != (rows,):
        raise InputError(
            f"outputs have the shape {outputs.shape}, but X has {rows:,} rows; "
            "give one row of outputs for each individual"
        )
    limits.TREES.check(len(request.outputs))
    limits.MATCHES.check(len(request.outputs) * request.k)
    _recorded_outputs(request, len(request.outputs))


def _recorded_outputs(request: Request, count: int) -> None:
    if request.population is not None and (size := request.population.size) != count:
        raise InputError(f"there are {size:,} individuals, but outputs for {count:,}")
    if request.fits is not None and request.fits.shape != (count, 2):
        raise InputError(f"fits must have the shape {(count, 2)}, not {request.fits.shape}")
    if request.output_rows:
        whole_number("an output row", max(request.output_rows), 0, len(request.x) - 1)
        if request.fits is None:
            raise InputError("outputs on some of the rows give no R² on all of them; give fits too")


def _for_table(request: Request) -> None:
    rows, columns = request.x.shape
    _MAPPED_COLUMNS.check(columns)
    if rows < 4:
        raise InputError(f"the table has {rows} rows, and an atlas needs at least 4")
    if request.names and len(column_numbers(request.names)) != columns:
        raise InputError(f"there are {len(request.names):,} names for the {columns:,} columns of X")


def _climb(request: Request) -> None:
    if request.starts:
        request.climbs = len(request.starts)
    limits.CLIMBS.check(request.climbs * (request.patience + 10))


def _drop_unused_values(request: Request) -> None:
    """Structural distances ignore constants and weights, which then take no room on the wire."""
    if request.mode == "structural" and request.population and (trees := request.population.trees):
        ones = np.broadcast_to(1.0, trees.values.shape)
        request.population = replace(request.population, trees=replace(trees, values=ones))


def _distance_matrix(request: Request) -> None:
    limits.MATRIX_TREES.check(request.population.size if request.population else 0)
    _drop_unused_values(request)


OF_CALLS: dict[str, Check] = {
    "ForTable": _for_table,
    "Nearest": _nearest,
    "Climb": _climb,
    "DistanceMatrix": _distance_matrix,
    "MeanDistance": _drop_unused_values,
}
"""Checks of several fields together, which run last. A call need not have one."""
