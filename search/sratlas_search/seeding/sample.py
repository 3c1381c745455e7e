"""The caller's table, as the search uses it."""

from dataclasses import dataclass

import numpy as np

from sratlas_core.arrays import F64, I64, plain
from sratlas_core.errors import InputError
from sratlas_core.phenotype import peak, unit_scale
from sratlas_search.scores import unit_target

_SEARCHED, _WHOLE = 1024, 8192
"""The most rows in the search, and in the final fits."""
_HOLDING = 100
"""Fewer rows than this cannot spare any, and are only cross-validated."""
_COLUMNS = 256
_BLOCK = 2**20
"""Columns are compared about this many numbers at a time, so that a wide table is never copied."""
_PROBES = 64
_MARGIN = 0.1
"""How far outside each column's range a probe may lie, as a share of that range."""


@dataclass(frozen=True)
class Sample:
    data: F64
    """(columns, rows + probes). Probes are points near the rows, and have no target."""
    y: F64
    """With about zero mean and unit variance."""
    boxes: F64
    """(2, columns, 2): the range of all the caller's rows, and that range with its margins."""

    @property
    def rows(self) -> F64:
        return self.data[:, : len(self.y)]


@dataclass(frozen=True)
class Table:
    columns: I64
    """The caller's columns that the samples hold."""
    centre: float
    spread: float
    """The target is `centre + spread*y` for the samples' y."""
    searched: Sample
    held_out: Sample | None
    whole: Sample


def prepare(X: F64, y: F64, random: np.random.Generator) -> Table:
    unit = unit_target(y) * len(y) ** 0.5
    scale = unit_scale(peak(y))
    centre, spread = float((y * scale).mean()) / scale, float((y * scale) @ unit) / len(y) / scale
    whole = _some(np.arange(len(y)), _WHOLE, random)
    columns = _useful(X, whole, unit[whole])
    box = np.column_stack([X.min(axis=0), X.max(axis=0)])[columns]

    def take(rows: I64) -> Sample:
        return _sample(X[np.ix_(rows, columns)], unit[rows], box, random)

    # A fifth is held out in runs, since rows that follow each other are often near copies.
    held = (np.arange(len(whole)) * 25 // len(whole) % 5 == 2) & (len(whole) >= _HOLDING)
    searched = _some(whole[~held], _SEARCHED, random)
    others = np.setdiff1d(whole, searched)
    held_out = take(others) if len(others) else None
    return Table(columns, centre, spread, take(searched), held_out, take(whole))


def _some(rows: I64, most: int, random: np.random.Generator) -> I64:
    return rows if len(rows) <= most else np.sort(random.choice(rows, most, replace=False))


def _useful(X: F64, rows: I64, y: F64) -> I64:
    """Return the columns that vary; of too many, those whose value or square correlates best."""
    step = max(1, _BLOCK // len(rows))
    varies, scores = np.empty(X.shape[1], bool), np.zeros(X.shape[1])
    for start in range(0, X.shape[1], step):
        block = slice(start, start + step)
        values = X[rows, block]
        varies[block] = values.min(axis=0) < values.max(axis=0)
        if X.shape[1] > _COLUMNS:
            scores[block][varies[block]] = _correlations(values[:, varies[block]], y)
    varying = np.flatnonzero(varies)
    if not len(varying):
        raise InputError("every column of X is constant, so nothing can be fitted")
    return np.sort(varying[np.argsort(-scores[varying], stable=True)[:_COLUMNS]])


def _correlations(X: F64, y: F64) -> F64:
    """Score each column by how well it and its square correlate with y."""
    scores, values = np.zeros(X.shape[1]), X / np.abs(X).max(axis=0)
    for _ in range(2):
        values -= values.mean(axis=0)
        scores += (y @ values) ** 2 / ((values**2).sum(axis=0) + 1e-300)
        values **= 2
    return scores


def _sample(X: F64, y: F64, box: F64, random: np.random.Generator) -> Sample:
    """Probes step away from rows in the directions that the data vary in, and never cross zero."""
    start, towards, away = X[random.integers(len(X), size=(3, _PROBES))]
    low, high = box.T
    wide = box + _MARGIN * (high - low)[:, None] * [-1, 1]
    least = np.where(low >= 0, np.maximum(wide[:, 0], low / 2), wide[:, 0])
    most = np.where(high <= 0, np.minimum(wide[:, 1], high / 2), wide[:, 1])
    probes = np.clip(start + 0.3 * (towards - away), least, most)
    return Sample(plain(np.vstack([X, probes]).T, np.float64), y, np.stack([box, wide]))
