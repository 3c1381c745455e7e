"""Pictures of a fit, as Matplotlib figures that need no display."""

import textwrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from sratlas.formulas.data import as_data
from sratlas.formulas.formula import Formula
from sratlas.formulas.front import Front
from sratlas.formulas.inputs import Variable
from sratlas_core.arrays import F64, Bools
from sratlas_core.errors import InputError

_POINTS = 5000
"""A longer table is thinned to about so many rows."""
_BLUE, _GREY, _RED = "#1f5fa8", "#8c8c8c", "#c0392b"
_WIDE = 100.0
"""Positive values that span more than this factor get a logarithmic axis."""
_FAR = 12.0
"""A residual of this many times the median one is drawn at the edge, so the others stay visible."""
_AS_TEXT: Any = {"parse_math": False, "usetex": False}


def draw(front: Front, formula: Formula, table: Any, target: Any) -> Figure:
    X, given = formula.model.encode(table), as_data(target, "y")
    y = given.column(front.target if front.target in given.names else given.names[0])
    if len(y) != len(X):
        raise InputError(f"y has {len(y):,} rows, but X has {len(X):,}")
    predicted = formula.model.predict(X)
    rows = np.flatnonzero(np.isfinite(y) & np.isfinite(predicted))
    if not len(rows):
        raise InputError("no row has both a target and a value of the formula")
    if len(rows) > _POINTS:
        rows = np.random.default_rng(0).choice(rows, _POINTS, replace=False)
    X, y, predicted = X[rows], y[rows], predicted[rows]
    sizes = np.abs(y - predicted) / formula.model.noise.scale(predicted)
    # Only a row that would stretch the axis of the target is set apart.
    far = (sizes > _FAR * np.median(sizes)) & (np.abs(y - predicted) > np.ptp(predicted))

    figure = Figure((12, 4.2), dpi=150, layout="constrained")
    fit, residuals, sized = figure.subplots(1, 3)
    heading = textwrap.fill(f"{front.target} = {formula.text}", 140, max_lines=3, placeholder=" …")
    figure.suptitle(heading, x=0.01, ha="left", fontsize=11, **_AS_TEXT)
    variables = formula.model.inputs.variables
    numeric = [at for at in formula.model.parametric.columns if variables[at].level is None]
    if len(numeric) == 1:
        along, name = X[:, numeric[0]], variables[numeric[0]].column
        _curves(fit, formula, X, y, numeric[0], far)
    else:
        along, name = predicted, f"predicted {front.target}"
        fit.plot(*[[predicted.min(), predicted.max()]] * 2, color=_GREY, linewidth=1)
        _points(fit, along[~far], y[~far], _BLUE)
    _label(fit, "Fit", name, front.target)
    fit.set_yscale("log" if _is_wide(y[~far]) else "linear")
    relative = bool(formula.model.noise.values) and bool(predicted.all())
    errors = 100 * (y / predicted - 1) if relative else y - predicted
    residuals.axhline(0, color=_GREY, linewidth=1)
    _points(residuals, along[~far], errors[~far], _BLUE)
    _label(residuals, "Residuals", name, "measured − predicted" + ", in %" * relative)
    for axes in (fit, residuals):
        axes.set_xscale("log" if _is_wide(along) else "linear")
        _at_the_edge(axes, along[far], y[far] > predicted[far])
    _front(sized, front, formula)
    for axes in (fit, sized):
        if 0 < len(axes.get_legend_handles_labels()[0]) <= 12:
            for text in axes.legend(frameon=False, fontsize=8).get_texts():
                text.update(_AS_TEXT)
    return figure


def _curves(axes: Axes, formula: Formula, X: F64, y: F64, column: int, far: Bools) -> None:
    """Draw a formula of one column, with a curve for each combination of its categories."""
    model, x = formula.model, X[:, column]
    indicators = [at for at in model.parametric.columns if at != column]
    kinds, kind_of = np.unique(X[:, indicators], axis=0, return_inverse=True)
    for kind, flags in enumerate(kinds):
        own, colour = kind_of == kind, f"C{kind}" if indicators else _BLUE
        grid = np.tile(X[own][0], (300, 1))
        grid[:, column] = (np.geomspace if _is_wide(x) else np.linspace)(x.min(), x.max(), 300)
        names = [model.inputs.names[at] for at, flag in zip(indicators, flags, strict=True) if flag]
        label = ", ".join(names) or _without(formula, indicators)
        axes.plot(grid[:, column], model.predict(grid), color=colour, linewidth=1.2, label=label)
        band = model.interval(grid, 0.95, model.noise.typical_weight)
        axes.fill_between(grid[:, column], *band, color=colour, alpha=0.15, linewidth=0)
        _points(axes, x[own & ~far], y[own & ~far], colour)


def _without(formula: Formula, indicators: list[int]) -> str:
    """Name the curve on which all the indicators are 0."""
    inputs = formula.model.inputs
    used = {inputs.variables[at] for at in indicators}
    levels = (
        Variable(c, level) for c in inputs.columns_of(indicators) for level in inputs.levels[c]
    )
    others = [variable.name for variable in levels if variable not in used]
    return "all others" if others[3:] else ", ".join(others) or "formula, with its 95% interval"


def _front(axes: Axes, front: Front, drawn: Formula) -> None:
    sizes, errors = [own.size for own in front], np.array([own.rmse for own in front])
    new = np.array([own.new_rmse for own in front])
    axes.step(sizes, errors, "o-", where="post", color=_BLUE, markersize=4, label="fitted rows")
    if np.isfinite(new).any():
        axes.step(sizes, new, "o--", where="post", color=_GREY, markersize=3, label="new rows")
    axes.plot(drawn.size, drawn.rmse, "*", color=_RED, markersize=12, label="the formula drawn")
    axes.set_yscale("log" if 0 < 10 * errors.min() < errors.max() else "linear")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    _label(axes, "Front", "size", "RMSE")


def _points(axes: Axes, x: F64, y: F64, colour: str) -> None:
    few = len(x) < 300
    axes.scatter(x, y, 16 if few else 4, color=colour, alpha=0.9 if few else 0.4, linewidths=0)


def _at_the_edge(axes: Axes, x: F64, above: Bools) -> None:
    for side, height, marker in ((above, 0.98, "^"), (~above, 0.02, "v")):
        if side.any():
            style: Any = {"color": _RED, "label": "off the scale", "scaley": False}
            heights = np.full(side.sum(), height)
            axes.plot(x[side], heights, marker, transform=axes.get_xaxis_transform(), **style)


def _label(axes: Axes, title: str, x: str, y: str) -> None:
    axes.set_title(title, loc="left", fontsize=10)
    axes.set_xlabel(x, **_AS_TEXT)
    axes.set_ylabel(y, **_AS_TEXT)
    axes.spines[["top", "right"]].set_visible(False)


def _is_wide(values: F64) -> bool:
    return bool(len(values) and values.min() > 0 and values.max() > _WIDE * values.min())
