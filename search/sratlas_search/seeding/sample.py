"""The rows and columns of the caller's data that the search uses."""

from dataclasses import dataclass

import numpy as np

from sratlas_core.arrays import F64, I64, plain
from sratlas_core.errors import InputError
from sratlas_core.phenotype import peak, unit_scale
from sratlas_core.scaling import unit_target
from sratlas_search.seeding import tuning


@dataclass(frozen=True)
class Sample:
    """Some of the caller's rows, with the target standardised."""

    data: F64
    """(columns, rows + probes). Probes are points near the rows, and have no target."""
    y: F64
    """The target, with a mean of about 0 and a variance of about 1."""
    boxes: F64
    """(2, columns, 2): each column's least and largest value over all the caller's rows, and then
    the same with a margin on either side."""

    @property
    def rows(self) -> F64:
        """The data without the probes, as (columns, rows)."""
        return self.data[:, : len(self.y)]


@dataclass(frozen=True)
class Dataset:
    """The caller's data, split into the samples that the stages of seeding use."""

    columns: I64
    """The caller's columns that the samples hold."""
    centre: float
    spread: float
    """The target is `centre + spread*y` for the samples' y."""
    searched: Sample
    """The rows that the search fits its models on."""
    held_out: Sample | None
    """The rows that the search never sees, if there are enough to spare any."""
    whole: Sample
    """Both of those together, for the final fits."""


def prepare(X: F64, y: F64, random: np.random.Generator) -> Dataset:
    """Standardise the target, and choose the columns and the rows of each sample."""
    tuned = tuning.Sampling
    unit = unit_target(y) * len(y) ** 0.5
    scale = unit_scale(peak(y))
    centre, spread = float((y * scale).mean()) / scale, float((y * scale) @ unit) / len(y) / scale
    whole = _some(np.arange(len(y)), tuned.refitted_rows, random)
    columns = _useful(X, whole, unit[whole])
    box = np.column_stack([X.min(axis=0), X.max(axis=0)])[columns]

    def take(rows: I64) -> Sample:
        return _sample(X[np.ix_(rows, columns)], unit[rows], box, random)

    # The middle run of every few is held out, so that sorted data keeps both of its ends.
    runs = np.arange(len(whole)) * tuned.runs // len(whole)
    held = runs % tuned.held_out_every == tuned.held_out_every // 2
    held &= len(whole) >= tuned.least_rows_to_hold_out
    searched = _some(whole[~held], tuned.searched_rows, random)
    others = np.setdiff1d(whole, searched)
    held_out = take(others) if len(others) else None
    return Dataset(columns, centre, spread, take(searched), held_out, take(whole))


def _some(rows: I64, most: int, random: np.random.Generator) -> I64:
    return rows if len(rows) <= most else np.sort(random.choice(rows, most, replace=False))


def _useful(X: F64, rows: I64, y: F64) -> I64:
    """Return the columns that vary. If there are too many, keep those that correlate best."""
    step = max(1, tuning.Sampling.block // len(rows))
    varies, scores = np.empty(X.shape[1], bool), np.zeros(X.shape[1])
    for start in range(0, X.shape[1], step):
        block = slice(start, start + step)
        values = X[rows, block]
        varies[block] = values.min(axis=0) < values.max(axis=0)
        if X.shape[1] > tuning.Sampling.columns:
            scores[block][varies[block]] = _correlations(values[:, varies[block]], y)
    varying = np.flatnonzero(varies)
    if not len(varying):
        raise InputError("every column of X is constant, so nothing can be fitted")
    return np.sort(varying[np.argsort(-scores[varying], stable=True)[: tuning.Sampling.columns]])


def _correlations(X: F64, y: F64) -> F64:
    """Score each column by how well it and its square correlate with y."""
    scores, values = np.zeros(X.shape[1]), X / np.abs(X).max(axis=0)
    for _ in range(2):
        values -= values.mean(axis=0)
        scores += (y @ values) ** 2 / ((values**2).sum(axis=0) + 1e-300)
        values **= 2
    return scores


def _sample(X: F64, y: F64, box: F64, random: np.random.Generator) -> Sample:
    """Make a sample of some rows, and add its probes.

    Probes step away from rows in the directions that the data vary in. In a column of one sign they
    go at most half the way to zero, where logarithms and divisions fail.
    """
    start, towards, away = X[random.integers(len(X), size=(3, tuning.Sampling.probes))]
    low, high = box.T
    wide = box + tuning.Sampling.margin * (high - low)[:, None] * [-1, 1]
    least = np.where(low >= 0, np.maximum(wide[:, 0], low / 2), wide[:, 0])
    most = np.where(high <= 0, np.minimum(wide[:, 1], high / 2), wide[:, 1])
    probes = np.clip(start + tuning.Sampling.probe_step * (towards - away), least, most)
    return Sample(plain(np.vstack([X, probes]).T, np.float64), y, np.stack([box, wide]))
