"""Finding wild rows, whose targets lie so far from the rest that no model should follow them.

A large target or residual is not enough, since steep laws and skewed tables have many. Both
functions here look for reasons to keep a row, and call it wild only if they find none.
"""

import numpy as np

from sratlas_core.arrays import F64, I64, Bools

_LEAST_ROWS = 8
"""Fewer rows than this cannot show what is usual."""
_LARGEST_SHARE = 0.1
"""At most this share of the rows can be wild. More than that are a part of the data."""
_GAP = np.log(4)
"""Isolated values are at least four times as large as the largest of the rest."""
_TAIL, _SURPRISE = 12, 7.0
"""Their gap is also compared with the next 12 gaps, and must be 7 times as wide. The tail of a
power law has such a gap in about one table of 250."""
_DEVIATIONS, _FEW_ROWS = 6.0, 12
"""A wild residual exceeds 6 standard deviations. With 12 spare rows the deviation itself is
uncertain, and the limit is twice that."""
_ROUNDING = 1e-9
"""A residual under this share of the target's size is rounding error."""
_SLIGHT, _GLARING = 0.02, 1e4
"""A residual under the first share of the target's spread may be the edge of an approximation. It
is wild only at the second number of standard deviations."""
_CHANCE = 0.01
"""A pattern among the suspects counts if chance would give it less often than this."""
_ROWS, _QUERIES, _COLUMNS = 2048, 256, 32
"""Pilot fits and searches for neighbours use at most this many rows, rows to find neighbours of,
and columns, so that they take milliseconds on any table."""


@np.errstate(all="ignore")
def wild_targets(X: F64, y: F64) -> Bools:
    """Return which targets are wild, before any model exists.

    Such a target lies beyond a gap that the tail of the others cannot account for. It is kept if a
    line or a power law through the other rows points towards it, or if the suspects lie together.
    A model that is fitted without these rows may still predict them, so ask `wild_residuals` again.
    """
    wild, centre = np.zeros(len(y), bool), np.median(y)
    distances = np.abs(y - centre)
    suspects = _isolated(X, distances)
    if not len(suspects):
        return wild
    wild[suspects] = True
    rest, own = _some(np.flatnonzero(~wild), _ROWS), y[suspects]
    columns = _best_columns(X[rest], y[rest])
    known, asked = X[np.ix_(rest, columns)], X[np.ix_(suspects, columns)]
    # A pilot explains a row if it goes half of the way there, on a logarithmic scale.
    line = _pilot(known, y[rest], asked) - centre
    explained = line * np.sign(own - centre) > np.sqrt(distances[~wild].max() * distances[suspects])
    sizes = [np.column_stack([part, np.log(np.abs(part))]) for part in (known, asked)]
    used = y[rest] != 0
    power = _pilot(sizes[0][used], np.log(np.abs(y[rest][used])), sizes[1])
    halfway = (np.log(np.abs(y[~wild]).max()) + np.log(np.abs(own))) / 2
    explained |= (power > halfway) & np.isin(np.sign(own), np.sign(y[rest]))
    wild[suspects[explained]] = False
    return wild


@np.errstate(all="ignore")
def wild_residuals(
    X: F64, y: F64, predicted: F64, weights: F64 | None = None, constants: int = 0
) -> Bools:
    """Return which targets are wild, given a model's predictions for all the rows.

    The model has so many fitted `constants`, and must not have bent to follow the wild rows. The
    `weights` are the inverse variances of the targets, up to a factor.

    Residuals beyond a wide gap are wild. So is the far tail of the residuals, if it is noise: it
    has both signs, and neighbouring rows do not share their errors. Rows are kept if they lie
    together, if errors grow with the predictions as theirs do, or if it is the prediction that lies
    far from all the targets.
    """
    wild, spare = np.zeros(len(y), bool), len(y) - constants
    if spare < _LEAST_ROWS or not np.isfinite(predicted).all():
        return wild
    scales = 1 if weights is None else np.sqrt(weights)
    residuals = (y - predicted) * scales
    residuals[np.abs(y - predicted) <= _ROUNDING * np.maximum(np.abs(y), np.median(np.abs(y)))] = 0
    sizes = np.abs(residuals)
    limit = _DEVIATIONS * (1 + _FEW_ROWS / spare) * np.sqrt(len(y) / spare)
    usual, spread = _deviation(sizes), _deviation(np.abs(y - np.median(y)) * scales)
    far = sizes > max(limit * usual, min(_SLIGHT * spread, _GLARING * usual))
    if not far.any():
        return wild
    relative = sizes / _growth(sizes, predicted)
    far &= relative > limit * _deviation(relative)
    far &= np.abs(predicted - (y.max() + y.min()) / 2) <= np.ptp(y)
    wild[_isolated(X, np.maximum(sizes, sizes.max() * _ROUNDING))] = True
    tail = np.flatnonzero(far & ~wild)
    two_sided = abs(np.sign(residuals[tail]).sum()) <= 2 * np.sqrt(len(tail))
    if 0 < len(tail) <= _LARGEST_SHARE * len(y) and two_sided:
        wild[tail] = not (_together(X, tail) or _is_misfit(X, residuals))
    return np.asarray(wild & far)


def _isolated(X: F64, sizes: F64) -> I64:
    """Return the rows whose sizes lie beyond a gap, unless those rows lie together in X.

    In the tail of a power law, the k-th gap between the sorted logarithms has a mean that is
    proportional to 1/k (Rényi's representation). So the later gaps say how wide one may be.
    """
    if len(sizes) < _LEAST_ROWS:
        return np.zeros(0, np.int64)
    most, tail = max(1, int(_LARGEST_SHARE * len(sizes))), min(_TAIL, 1 + len(sizes) // 4)
    top = np.argpartition(-sizes, most + tail)[: most + tail + 1]
    top = top[np.argsort(-sizes[top], stable=True)]
    gaps = -np.diff(np.log(sizes[top]))
    scaled = gaps * np.arange(1, len(top))
    for count in np.flatnonzero(gaps[:most] > _GAP)[::-1] + 1:
        usual = scaled[count : count + tail].mean()
        if scaled[count - 1] > _SURPRISE * usual and not _together(X, top[:count]):
            return top[:count]
    return top[:0]


def _together(X: F64, rows: I64) -> bool:
    """Return whether rows share a narrow range of one column, or are each other's neighbours."""
    if len(rows) < 2:
        return False
    rows = _some(rows, _QUERIES)
    own, others = X[rows], X[_some(np.arange(len(X)), _ROWS)]
    share = ((others >= own.min(axis=0)) & (others <= own.max(axis=0))).mean(axis=0).min()
    if X.shape[1] * len(rows) * share ** (len(rows) - 1) < _CHANCE:
        return True
    return bool(np.isin(_neighbours(X, rows), rows).mean() > 0.5)


def _is_misfit(X: F64, residuals: F64) -> bool:
    """Return whether neighbouring rows have errors of one sign, as they do if a model is wrong."""
    rows = _some(np.arange(len(X)), _QUERIES)
    agreement = np.sign(residuals[rows]) * np.sign(residuals[_neighbours(X, rows)])
    return bool(agreement.sum() > 3 * np.sqrt(len(rows)))  # many pairs count twice


def _neighbours(X: F64, rows: I64) -> I64:
    """Return the nearest other row to each of these."""
    pool = _some(np.arange(len(X)), _ROWS)
    points, own = _standardised(X[pool], X[rows])
    distances = (points**2).sum(axis=1) - 2 * own @ points.T
    distances[rows[:, None] == pool] = np.inf
    return np.asarray(pool[distances.argmin(axis=1)])


def _deviation(sizes: F64) -> float:
    """Estimate the standard deviation of errors from their sizes, ignoring the largest fifth."""
    return float(np.quantile(sizes, 0.8, method="lower")) / 1.28


def _growth(sizes: F64, predicted: F64) -> F64:
    """Return the power of the predictions' sizes, from 0 to 1, that the errors grow with."""
    used = _some(np.flatnonzero((sizes > 0) & (predicted != 0)), _ROWS)
    if len(used) < _LEAST_ROWS:
        return np.ones(len(sizes))
    logs = np.log(np.abs(predicted[used]))
    logs -= logs.mean()
    power = np.nan_to_num(logs @ np.log(sizes[used]) / (logs @ logs)).clip(0, 1)
    return np.asarray(np.abs(predicted) ** power)


def _pilot(known: F64, y: F64, asked: F64) -> F64:
    """Fit a line to the known rows, on the columns that are finite, and predict the asked ones."""
    finite = np.isfinite(known).all(axis=0) & np.isfinite(asked).all(axis=0)
    known, asked = _standardised(known[:, finite], asked[:, finite])
    gram = known.T @ known + 1e-3 * np.eye(known.shape[1])
    return np.asarray(y.mean() + asked @ np.linalg.solve(gram, known.T @ (y - y.mean())))


def _best_columns(X: F64, y: F64) -> I64:
    """Return the columns that correlate best with y, and few enough to fit on these rows."""
    strengths = np.abs(_standardised(X, X[:0])[0].T @ (y - y.mean()))
    return np.argsort(-strengths, stable=True)[: min(_COLUMNS, len(y) // 3)]


def _standardised(known: F64, other: F64) -> tuple[F64, F64]:
    """Shift and scale two sets of rows alike, so that the first has mean 0 and variance 1."""
    unit = np.maximum(np.abs(known).max(axis=0), 1e-300)
    known, other = known / unit, other / unit
    mean, deviation = known.mean(axis=0), np.maximum(known.std(axis=0), 1e-12)
    return (known - mean) / deviation, (other - mean) / deviation


def _some(rows: I64, most: int) -> I64:
    """Return at most so many of the rows, the same ones every time."""
    if len(rows) <= most:
        return rows
    return rows[np.random.default_rng(0).choice(len(rows), most, replace=False)]
