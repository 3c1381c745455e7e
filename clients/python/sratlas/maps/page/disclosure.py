"""What the page takes from the user's table, and the notice that says so.

People pass pages on. Rows can come from the target's table, and also from the atlas if it was built
on a table. Either kind reaches the page only through this module, and only when asked for. No
outputs of formulas are stored, since those of `x0` are a column and those of a good model are
nearly the target.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from sratlas.maps.space import Map
from sratlas_core.arrays import F64
from sratlas_core.data import thin
from sratlas_core.errors import InputError
from sratlas_indexer.expressions.inputs import box_of, design
from sratlas_indexer.settings import Settings

ROWS = 200
"""The most rows that a page holds. A plot that is 400 pixels wide has no room for more."""
_TAILS = 0.05
"""A range leaves out this share of the rows at each end, so that it gives no outlier away."""


def designed_box(space: Map) -> F64 | None:
    """Return the ranges that the atlas's inputs were spread over, or None if they are rows."""
    if space.index.of_table:
        return None
    stored = space.manifest.settings
    settings = Settings(**{name: stored[name] for name in ("variables", "range", "points", "seed")})
    made, inputs = design(settings), space.index.inputs
    spread = made.shape == inputs.shape and np.allclose(made, inputs, rtol=1e-12, atol=0)
    return box_of(settings) if spread else None


def disclosed(space: Map, include_rows: bool, runs: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """Return the page's names, ranges and rows, and the `notice` that describes all it holds."""
    target, box = space.target, designed_box(space)
    table = target.X if target else space.index.inputs if box is None else None
    rows: dict[str, Any] | None = None
    if table is None:
        if include_rows:
            raise InputError("there are no rows to include: give X and y, or --data and --target")
        assert box is not None
        ranges = box.tolist()
    elif include_rows:
        kept = thin(table, ROWS)
        rows = {"columns": table[kept].T.tolist(), "y": target and target.y[kept].tolist()}
        ranges = [_widened(column.min(), column.max()) for column in table.T]
    else:
        ranges = [rounded_range(column) for column in table.T]
    held = len(rows["columns"][0]) if rows else 0
    return {
        "variables": space.variables,
        "named": space.named,
        "ofTable": space.index.of_table,
        "target": target and target.name,
        "inputs": None if box is None else space.index.inputs.T.tolist(),
        "ranges": ranges,
        "rows": rows,
        "notice": _notice(space, table is not None, held, runs),
    }


def rounded_range(column: F64) -> list[float]:
    """Return round numbers that enclose most of a column."""
    low, high = _widened(*np.quantile(column, [_TAILS, 1 - _TAILS]))
    # A step of 1, 2 or 5 times a power of ten, which cuts the range into five to twelve parts.
    fifth = high / 5 - low / 5
    power = math.floor(math.log10(fifth))
    digit = max((d for d in (2, 5) if d * 10.0**power <= fifth), default=1)
    step = digit * 10.0**power
    ends = math.floor(low / step), math.ceil(high / step)
    return [float(f"{end * digit}e{power}") for end in ends]


def _widened(low: float, high: float) -> list[float]:
    """Give a constant column a range to be drawn over."""
    margin = 0.0 if low < high else abs(low) / 2 or 1.0
    return [float(low - margin), float(high + margin)]


def _notice(space: Map, has_table: bool, rows: int, runs: Sequence[dict[str, Any]]) -> list[str]:
    """Return sentences. The first is short, because the page always shows it."""
    if not (has_table or runs):
        return ["The page holds nothing from your data."]
    derived = []
    if has_table:
        derived += ["the columns' names", f"their {'' if rows else 'rounded '}ranges"]
    if space.index.of_table:
        derived.append("models with constants fitted to the table")
    if has_table and designed_box(space) is None:
        derived.append("how alike the formulas are on the table")
    if scored := bool(space.target or space.index.of_table):
        derived.append("each formula's R²")
    if runs:
        with_models = any(run["models"] for run in runs)
        derived.append(
            "the runs with their best models" if with_models else "the course of each run"
        )
    listed = " and ".join(filter(None, [", ".join(derived[:-1]), derived[-1]]))
    if rows:
        return [
            f"The page holds {rows} rows of your data.",
            f"It also holds {listed}.",
            "Share it only with people who may see those rows.",
        ]
    sentences = ["The page holds none of your rows.", f"It does hold {listed}."]
    if scored or runs:
        sentences.append(
            "Such figures show how the target depends on the columns, and for a small table they "
            "can be enough to estimate its values."
        )
    return sentences
