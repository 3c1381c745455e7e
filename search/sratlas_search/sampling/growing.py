"""New expressions from those in the pool.

A run starts among short expressions, and then keeps those that correlate with the target or those
that come near it as they stand. Parents are drawn in all three ways, so the sample reaches where a
run may go without imitating any engine's trees or operators.
"""

import numpy as np

from sratlas_core.arrays import F64, I64, Array, Bools, Ragged
from sratlas_core.trees import CONSTANT, Trees
from sratlas_search.sampling.pool import Pool

type _Shares = tuple[float, float, float]
"""How often a parent is drawn for being short, for correlating, and for coming near."""

_MAIN, _MINOR, _FITTING = (0.5, 0.3, 0.2), (0.85, 0.1, 0.05), (0.2, 0.8, 0.0)
"""A child is mostly a large part, chosen for its fit, with a short one joined to it."""
_ARITHMETIC, _FUNCTIONS, _MIXTURES, _FITS = 0.6, 0.1, 0.15, 0.15
"""The shares of the four kinds of child. Arithmetic is what every engine has."""
_CHAINS = (
    *[(name,) for name in ("sin", "cos", "exp", "square", "log", "sqrt")],
    ("abs", "log"),
    ("abs", "sqrt"),
)
"""The functions put around an expression, the innermost first."""
_SHORTER = 0.7
"""The chance of a length, as a share of that of one node fewer."""
_RANK_POWER = 0.7
"""Chances fall with this power of a rank: slowly, so that middling parents breed too."""
_WEIGHTED, _SHIFTED = 0.25, 0.1
"""How often a parent is multiplied by a constant, or has one added, before it is used."""
_MIXED_IN = 0.6
"""The typical spread of what a mixture adds, as a share of the spread of what it is added to."""
_TAME = 1e6
"""A sine is put only around values below this. That of larger ones depends on how they round."""
_LONGEST = 46
"""With its scaling, an expression then has at most the 50 nodes that engines usually allow."""


def grown(pool: Pool, count: int, random: np.random.Generator) -> Trees:
    """Return up to `count` children of the pool's expressions, in random order."""
    parents, children = _Parents(pool, random), list[Trees]()
    for name in ("add", "sub", "mul", "div"):
        size = int(count * _ARITHMETIC / 5)
        children.append(_joined(name, parents.varied(size, _MAIN), parents.varied(size, _MINOR)))
    children.append(_joined("div", parents.varied(size, _MINOR), parents.varied(size, _MAIN)))
    for chain in _CHAINS:
        largest = _TAME if chain[0] in ("sin", "cos") else np.inf
        inner = parents.varied(int(count * _FUNCTIONS / len(_CHAINS)), _MAIN, largest)
        for name in chain:
            inner = inner.join(name, Ragged.singles(len(inner)))
        children.append(inner)

    main, minor = (parents.draw(int(count * _MIXTURES), shares) for shares in (_MAIN, _MINOR))
    children.append(_mixed(pool, main, minor, random.normal(0, _MIXED_IN, len(main))))
    main, minor = (parents.draw(int(count * _FITS), shares) for shares in (_FITTING, _MINOR))
    children.append(_mixed(pool, main, minor, _best_weights(pool, main, minor)))
    trees = Trees.concatenate(children)
    return trees[random.permutation(np.flatnonzero(trees.lengths <= _LONGEST))]


def scaled(trees: Trees, slopes: F64, offsets: F64) -> Trees:
    """Return `slope*tree + offset`, without a slope of 1 or an offset of 0."""
    sloped = _where(slopes != 1, _joined("mul", _constants(slopes), trees), trees)
    return _where(offsets != 0, _summed(sloped, _constants(np.abs(offsets)), offsets), sloped)


@np.errstate(all="ignore")
def rounded(values: F64, digits: int | Array) -> F64:
    """Round to significant digits, and to the very number that those digits are read as."""
    places = np.broadcast_to(digits, values.shape).tolist()
    return np.array([float(f"{v:.{n}g}") for v, n in zip(values.tolist(), places, strict=True)])


class _Parents:
    def __init__(self, pool: Pool, random: np.random.Generator) -> None:
        self._trees, self._random = pool.trees, random
        traits, lengths = pool.traits, pool.trees.lengths
        self._sizes = np.abs(traits.means) + traits.deviations
        short = _SHORTER**lengths / np.bincount(lengths)[lengths]
        fit = traits.correlations**2 * 0.99**lengths  # a node must add a hundredth
        chances = np.array([short, _by_rank(-fit), _by_rank(traits.errors)])
        self._totals = np.cumsum(chances / chances.sum(axis=1, keepdims=True), axis=1)

    def draw(self, count: int, shares: _Shares) -> I64:
        totals = np.array(shares) @ self._totals
        return np.asarray(totals.searchsorted(self._random.random(count) * totals[-1]))

    def varied(self, count: int, shares: _Shares, largest: float = np.inf) -> Trees:
        """Draw parents, and give some a weight or a shift of about 1, as engines' constants are."""
        drawn = self.draw(count, shares)
        drawn = drawn[self._sizes[drawn] < largest]
        count = len(drawn)
        weighted, shifted = self._random.random((2, count)) < [[_WEIGHTED], [_SHIFTED]]
        weights, shifts = self._random.normal(0, [[1], [2]], (2, count)).round(2)
        trees = self._trees[drawn]
        return scaled(trees, np.where(weighted, weights, 1), shifts * shifted)


def _by_rank(costs: F64) -> F64:
    """The first few ranks are evened out, so that no one parent has most of the children."""
    return np.asarray((np.argsort(np.argsort(costs, stable=True)) + 3.0) ** -_RANK_POWER)


@np.errstate(all="ignore")
def _best_weights(pool: Pool, main: I64, minor: I64) -> F64:
    """Estimate by least squares how much of each minor part helps its main part most."""
    first, second = pool.traits.sketches[main], pool.traits.sketches[minor]
    lengths = np.sqrt(np.vecdot(first, first) * np.vecdot(second, second))
    between = np.clip(np.vecdot(first, second) / lengths, -0.99, 0.99)
    own, other = pool.traits.correlations[main], pool.traits.correlations[minor]
    return np.asarray((other - between * own) / (own - between * other))


def _mixed(pool: Pool, main: I64, minor: I64, weights: F64) -> Trees:
    """Add each minor part to its main part, with a weight that is in units of their spreads."""
    weights = rounded(weights * pool.traits.deviations[main] / pool.traits.deviations[minor], 3)
    weighted = _joined("mul", _constants(np.abs(weights)), pool.trees[minor])
    return _summed(pool.trees[main], weighted, weights)


def _summed(left: Trees, right: Trees, signs: F64) -> Trees:
    return _where(signs < 0, _joined("sub", left, right), _joined("add", left, right))


def _joined(name: str, left: Trees, right: Trees) -> Trees:
    pairs = np.arange(2 * len(left)).reshape(2, -1).T
    return Trees.concatenate([left, right]).join(name, Ragged.from_padded(pairs))


def _where(chosen: Bools, trees: Trees, otherwise: Trees) -> Trees:
    return Trees.concatenate([otherwise, trees])[np.arange(len(trees)) + len(trees) * chosen]


def _constants(values: F64) -> Trees:
    return Trees((CONSTANT,), np.zeros(len(values), np.int32), values, np.arange(len(values) + 1))
