"""The rows and columns of the caller's data that the search uses."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sratlas_core.arrays import F64, I64, Bools, plain
from sratlas_core.errors import InputError
from sratlas_search.seeding import tuning
from sratlas_search.seeding.table import Table


@dataclass(frozen=True)
class Sample:
    """Some of the caller's rows, with the target standardised."""

    data: F64
    """(columns, rows + probes). Probes are points near the rows, and have no target."""
    origins: I64
    """The table's row that each row is, and then the one that each probe started from."""
    y: F64
    """The target, with a weighted mean of about 0 and a weighted variance of about 1."""
    scales: F64
    """The square root of the weight of each row and probe. The rows' weights have a mean of 1."""
    gaps: F64
    """(columns, 3*gaps): points at the lower ends of wide gaps between a column's values, the same
    points at the upper ends, and then the same points inside the gaps."""
    boxes: F64
    """(2, columns, 2): each column's least and largest value over all the caller's rows, and then
    the same with a margin on either side."""

    @property
    def rows(self) -> F64:
        """The data without the probes, as (columns, rows)."""
        return self.data[:, : len(self.y)]

    @cached_property
    def scaled_y(self) -> F64:
        """The target times the rows' scales."""
        return self.y * self.scales[: len(self.y)]

    def errors(self, outputs: F64) -> F64:
        """Return the weighted squared error on each row, of outputs that may include the probes."""
        rows = len(self.y)
        return np.asarray((outputs[..., :rows] * self.scales[:rows] - self.scaled_y) ** 2)

    def thinned(self, most: int) -> Sample:
        """Return at most so many of the rows, with the same probes."""
        rows = _some(np.arange(len(self.y)), most, np.random.default_rng(0))
        kept = np.r_[rows, len(self.y) : len(self.origins)]
        data, origins = plain(self.data[:, kept], np.float64), self.origins[kept]
        return replace(self, data=data, origins=origins, y=self.y[rows], scales=self.scales[kept])

    def with_target(self, values: F64) -> Sample:
        """Return the same rows with another target, given its values at the rows and the probes."""
        return replace(self, y=values[: -tuning.Sampling.probes].copy())

    def weighted_as(self, table: Table) -> Sample:
        """Return the same rows with the table's standard target and weights."""
        rows, scales = len(self.origins) - tuning.Sampling.probes, np.ones(len(self.origins))
        if table.weights is not None:
            weights = table.weights[self.origins]
            scales = np.sqrt(weights / (weights[:rows].mean() or 1))
        return replace(self, y=table.target.standard[self.origins[:rows]], scales=scales)


@dataclass(frozen=True)
class Dataset:
    """The caller's data, split into the samples that the stages of seeding use."""

    table: Table
    columns: I64
    """The caller's columns that the samples hold."""
    searched: Sample
    """The rows that the search fits its models on."""
    held_out: Sample | None
    """The rows that the search never sees, if there are enough to spare any."""
    whole: Sample
    """Both of those together, for the final fits."""

    @property
    def centre(self) -> float:
        """The target is `centre + spread*y` for the samples' y."""
        return self.table.target.centre

    @property
    def spread(self) -> float:
        return self.table.target.spread

    def weighted_as(self, table: Table) -> Dataset:
        """Return the same samples of a table that differs only in which rows are wild."""
        searched, whole = self.searched.weighted_as(table), self.whole.weighted_as(table)
        held_out = self.held_out.weighted_as(table) if self.held_out else None
        return Dataset(table, self.columns, searched, held_out, whole)


def prepare(table: Table, random: np.random.Generator) -> Dataset:
    """Choose the columns and the rows of each sample."""
    tuned, X, standard = tuning.Sampling, table.X, table.target.standard
    whole = _some(np.arange(len(X)), tuned.refitted_rows, random)
    weighted = standard if table.weights is None else standard * table.weights
    columns = _useful(X, whole, weighted[whole])
    box = np.column_stack([X.min(axis=0), X.max(axis=0)])[columns]
    return _split(table, columns, box, whole, tuned.searched_rows, random)


def enlarged(dataset: Dataset, random: np.random.Generator) -> Dataset:
    """Return the dataset with twice as many rows to search, or itself if there are hardly more."""
    whole, rows = dataset.whole.origins[: len(dataset.whole.y)], len(dataset.searched.y)
    if np.count_nonzero(~_held(whole)) < tuning.Sampling.least_growth * rows:
        return dataset
    return _split(dataset.table, dataset.columns, dataset.whole.boxes[0], whole, 2 * rows, random)


def _split(
    table: Table, columns: I64, box: F64, whole: I64, most: int, random: np.random.Generator
) -> Dataset:
    def take(rows: I64) -> Sample:
        return _sample(table.X[np.ix_(rows, columns)], rows, box, random).weighted_as(table)

    searched = _some(whole[~_held(whole)], most, random)
    others = np.setdiff1d(whole, searched)
    held_out = take(others) if len(others) else None
    return Dataset(table, columns, take(searched), held_out, take(whole))


def _held(rows: I64) -> Bools:
    """Hold out the middle run of every few, so that sorted data keeps both of its ends."""
    tuned = tuning.Sampling
    runs = np.arange(len(rows)) * tuned.runs // len(rows)
    held = runs % tuned.held_out_every == tuned.held_out_every // 2
    return np.asarray(held & (len(rows) >= tuned.least_rows_to_hold_out))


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


def surroundings(dataset: Dataset) -> Sample:
    """Return some of the rows and many points near them, which stand for new rows.

    They have no target yet. In a column with only two values they take one of those.
    """
    tuned, whole, random = tuning.Blending, dataset.whole, np.random.default_rng(0)
    X, count = whole.rows.T, tuned.points + tuning.Sampling.probes
    rows = _some(np.arange(len(X)), tuned.points, random)
    starts, near = _near(X, count, tuned.step, whole.boxes[0], tuned.margin, random)
    low, high = whole.boxes[0].T
    near = np.where(((low == X) | (high == X)).all(axis=0), X[starts], near)
    data, places = plain(np.vstack([X[rows], near]).T, np.float64), np.r_[rows, starts]
    return replace(whole, data=data, origins=whole.origins[places], scales=whole.scales[places])


def _sample(X: F64, rows: I64, box: F64, random: np.random.Generator) -> Sample:
    """Make a sample of some rows with its probes, and as yet no target."""
    tuned = tuning.Sampling
    wide = _widened(box, tuned.margin)
    starts, probes = _near(X, tuned.probes, tuned.probe_step, box, tuned.margin, random)
    data, none = plain(np.vstack([X, probes]).T, np.float64), np.zeros(0)
    return Sample(data, np.r_[rows, rows[starts]], none, none, _gaps(X), np.stack([box, wide]))


def _widened(box: F64, margin: float) -> F64:
    return np.asarray(box + margin * np.diff(box) * [-1, 1])


def _near(
    X: F64, count: int, step: float, box: F64, margin: float, random: np.random.Generator
) -> tuple[I64, F64]:
    """Return rows, and a point near each that lies within a margin around the box.

    The points step away in the directions that the data vary in. In a column of one sign they go at
    most half the way to zero, where logarithms and divisions fail.
    """
    drawn = random.integers(len(X), size=(3, count))
    (start, towards, away), (low, high), wide = X[drawn], box.T, _widened(box, margin)
    least = np.where(low >= 0, np.maximum(wide[:, 0], low / 2), wide[:, 0])
    most = np.where(high <= 0, np.minimum(wide[:, 1], high / 2), wide[:, 1])
    return drawn[0], np.clip(start + step * (towards - away), least, most)


def _gaps(X: F64) -> F64:
    """Return points on both sides of the wide gaps between a column's values, and inside them.

    A column with only two values is a switch, which has nothing in between.
    """
    tuned, random = tuning.Sampling, np.random.default_rng(0)
    ordered = np.sort(X, axis=0)
    widths = np.diff(ordered / 2, axis=0)
    wide = (widths > tuned.wide_gap * widths.sum(axis=0)) & ((widths > 0).sum(axis=0) > 1)
    places, columns = np.nonzero(wide)
    if not len(places):
        return np.zeros((X.shape[1], 0))
    # The points are spread evenly over the gaps' total width, so that few gaps are missed.
    ends = np.cumsum(widths[wide] / widths.sum(axis=0)[columns])
    spots = (np.arange(count := tuned.probes // 3) + random.random(count)) / count
    chosen = ends.searchsorted(spots * ends[-1])
    places, columns = places[chosen], columns[chosen]
    low, high = ordered[places, columns], ordered[places + 1, columns]
    beside = (X[:, columns] == low) | (X[:, columns] == high)
    points = np.tile(X[(beside * random.random(beside.shape)).argmax(axis=0)], (3, 1))
    share = random.uniform(0.1, 0.9, count)
    inside = low * (1 - share) + high * share
    points[np.arange(3 * count), np.tile(columns, 3)] = np.r_[low, high, inside]
    return plain(points.T, np.float64)
