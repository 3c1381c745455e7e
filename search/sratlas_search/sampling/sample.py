"""The rounds of sampling, and the scaling that makes each sampled expression a model."""

import numpy as np

from sratlas_core.arrays import F64, I64
from sratlas_core.trees import Trees, variable
from sratlas_search.nearest.cells import subspace_distances
from sratlas_search.sampling.growing import grown, rounded, scaled
from sratlas_search.sampling.pool import Pool, Traits

_ROUNDS = 12
"""Each round can lengthen an expression by one step, and this many reach the longest allowed."""
_SURPLUS = 2.5
"""Children made for each that is wanted, since most behave like an expression already kept."""
_SPARE = 0.38
"""This share more is grown than is wanted, and the most isolated expressions are left out."""
_SHORT = 5
"""Expressions of up to this many nodes always stay, since a run may hold these very ones."""
_FAINTEST = 0.01
"""The least correlation that a slope is fitted for. With none, the model would be a constant."""
_DIGITS = 4
"""Of a slope, and of an offset beside the target's spread. The R² loses about 1e-7 by that."""


def grow_pool(X: F64, y: F64, count: int, random: np.random.Generator) -> Pool:
    """Start a sample of about `count` expressions: the columns, and all rounds but the last."""
    pool = Pool(X, y, random)
    pool.add(Trees.from_prefixes([(variable(i), 1.0)] for i in range(X.shape[1])), X.shape[1])
    for turn in range(1, _ROUNDS):
        _grow(pool, _planned(count, turn) - len(pool), random)
    return pool


def sample_models(pool: Pool, fitted: Trees, count: int, random: np.random.Generator) -> Trees:
    """Return about `count` models that behave in different ways, from poor to good.

    They are the pool's expressions, those of the `fitted` models that differ, and one round of
    children of both. With more such rounds, the fitted models would be most of the parents. Each
    model is finite on the pool's rows, and is scaled to fit its target.
    """
    before = len(pool)
    pool.add(fitted, count // 2)
    are_fitted = slice(before, len(pool))
    _grow(pool, _planned(count, _ROUNDS) - before, random)
    slopes, offsets = _scaling(pool.traits, pool.y)
    slopes[are_fitted], offsets[are_fitted] = 1, 0
    kept = _typical(pool, count)
    return scaled(pool.trees[kept], slopes[kept], offsets[kept])


def _planned(count: int, turn: int) -> int:
    """Return the expressions wanted after a round. Early ones are small, having few parents."""
    return int(count * (1 + _SPARE) * (turn / _ROUNDS) ** 1.5)


def _grow(pool: Pool, wanted: int, random: np.random.Generator) -> None:
    if len(pool) and wanted > 0:
        pool.add(grown(pool, int(wanted * _SURPLUS), random), wanted)


def _typical(pool: Pool, count: int) -> I64:
    """Choose the short expressions, and the others that lie closest to many more.

    Keeping what is new favours noise, such as the sine of a large product. A long expression of
    that kind is the nearest to nothing else, and no bound lets a search pass over it.
    """
    if len(pool) <= count:
        return np.arange(len(pool))
    isolation = subspace_distances(pool.units()) * (pool.trees.lengths > _SHORT)
    return np.sort(np.argsort(isolation, stable=True)[:count])


def _scaling(traits: Traits, y: F64) -> tuple[F64, F64]:
    """Return the slopes and offsets of least squares, with no more digits than they need."""
    unit = np.abs(y).max()
    mean, spread = (y / unit).mean() * unit, (y / unit).std() * unit
    r = np.copysign(np.maximum(np.abs(traits.correlations), _FAINTEST), traits.correlations)
    slopes = rounded(r * spread / traits.deviations, _DIGITS)
    offsets = mean - slopes * traits.means
    above = np.ceil(np.log10(np.maximum(np.abs(offsets) / spread, 1))).astype(int)
    return slopes, rounded(offsets, _DIGITS + above)
