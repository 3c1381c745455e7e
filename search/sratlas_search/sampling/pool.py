"""The expressions sampled so far, no two of which behave much alike."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from sratlas_core.arrays import F32, F64, I64, Array
from sratlas_core.evaluate import evaluate
from sratlas_core.phenotype import CONSTANT, PARTLY_UNDEFINED, padded, standardise
from sratlas_core.scaling import unit_target
from sratlas_core.threads import parallel
from sratlas_core.trees import Trees

_PLANES = 24
"""Phenotypes on the same side of this many random planes count as alike. Two that correlate by 0.99
then do so one time in three, and two that correlate by 0.9 one time in forty."""
_NOISE = 1e-7
"""An expression that varies by less than this share of its size loses its digits when scaled."""
_LARGEST = 1e100
"""Spreads stay within this factor of 1, so that a ratio of two cannot overflow."""
_BATCH = 256
"""Expressions whose outputs are in the processor's cache at once."""


class Traits(NamedTuple):
    """What is known of each expression's outputs."""

    means: F64
    deviations: F64
    correlations: F64
    """With the target."""
    errors: F64
    """The mean absolute error of the outputs as they stand, without scaling."""
    sketches: F32
    """(expressions, planes): projections, whose dot products estimate correlations."""


class Pool:
    """Expressions with their traits on some rows."""

    def __init__(self, X: F64, y: F64, random: np.random.Generator) -> None:
        self.X, self.y, self._target = X, y, unit_target(y).astype(np.float32)
        self._planes = random.standard_normal((len(X), _PLANES), np.float32)
        self._keys = np.zeros(0, np.int64)
        self.trees = Trees.concatenate([])
        self.traits, units, _ = self._describe(self.trees)
        self._units = [units]

    def __len__(self) -> int:
        return len(self.trees)

    def add(self, trees: Trees, most: int) -> None:
        """Keep up to `most` trees that behave in a new way, and of like ones the shortest."""
        traits, units, usable = self._describe(trees)
        oriented = traits.sketches * np.sign(traits.sketches[:, :1])  # -f is as good as f
        keys: I64 = (oriented > 0) @ 2 ** np.arange(_PLANES)
        order = np.flatnonzero(usable & ~np.isin(keys, self._keys))
        order = order[np.argsort(trees.lengths[order], stable=True)]
        kept = np.sort(order[np.unique(keys[order], return_index=True)[1]])[:most]
        self._keys = np.append(self._keys, keys[kept])
        self.trees = Trees.concatenate([self.trees, trees[kept]])
        self._units.append(units[kept])
        pairs: Iterable[tuple[Any, Any]] = zip(self.traits, traits, strict=True)
        self.traits = Traits(*(np.concatenate([old, new[kept]]) for old, new in pairs))

    def units(self) -> F32:
        """Return the expressions' phenotypes."""
        return np.concatenate(self._units)

    def _describe(self, trees: Trees) -> tuple[Traits, F32, Array]:
        """Return the trees' traits and phenotypes, and which are finite on every row and vary."""
        count, rows = len(trees), len(self.X)
        means, deviations, errors = np.empty((3, count))
        phenotypes, flags = np.empty((count, padded(rows)), np.float32), np.empty(count, np.uint8)

        @np.errstate(all="ignore")
        def work(start: int, stop: int) -> None:
            span, outputs = slice(start, stop), evaluate(trees[start:stop], self.X)
            units, made = phenotypes[span], np.ones(len(outputs), bool)
            standardise(outputs, made, _NOISE, units, flags[span], deviations[span])
            means[span] = outputs.mean(axis=1)
            errors[span] = np.abs(outputs - self.y).mean(axis=1)

        parallel(work, count, _BATCH)
        # BLAS has threads of its own, so it is not called from ours.
        correlations = (phenotypes[:, :rows] @ self._target).astype(np.float64)
        sketches = phenotypes[:, :rows] @ self._planes
        traits = Traits(means, deviations, correlations, errors, sketches)
        sized = (deviations > 1 / _LARGEST) & (deviations < _LARGEST)
        return traits, phenotypes, sized & (flags & (CONSTANT | PARTLY_UNDEFINED) == 0)
