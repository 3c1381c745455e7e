"""The refined population."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sratlas_core import limits
from sratlas_core.arrays import F64, I64
from sratlas_core.dialects import dialect_named
from sratlas_core.scaling import Scaling, Target, linear_scaling
from sratlas_core.trees import Trees
from sratlas_proto.results import Refined
from sratlas_proto.texts import Texts
from sratlas_search.refining.fitting import fit
from sratlas_search.refining.sums import Sums, as_sums
from sratlas_search.statuses import explain

SAMPLES = (2048, 16_384)
"""A longer table is fitted on a sample of the first size, which costs a tree with 20 constants
about 1% of its error. A fit that does not hold up on all rows is tried again on the second."""
LARGEST_TAPE = 2**22
"""The most nodes times rows in one fit, which then takes at most 64 MB."""
MOST_CONSTANTS = 256
"""The most constants in one fit, because the time of a step grows with their cube."""
_SAME = 1e-13
"""An R² that is better by no more than this differs only by rounding."""
_IDLE = 1e-12
"""A factor this close to 1 is not worth its nodes, nor is an offset of this share of the target's
standard deviation."""


@np.errstate(all="ignore")
def refine(
    population: Trees, X: F64, y: F64, *, steps: int, operators: Sequence[str] | None, texts: bool,
    dialect: str, variables: Sequence[str] | None, sample_weight: F64 | None = None,
) -> Refined:  # fmt: skip
    """Fit the constants of each individual, as `Atlas.refine` describes."""
    if sample_weight is not None and not (counted := sample_weight > 0).all():
        X, y, sample_weight = X[counted], y[counted], sample_weight[counted]
    target, engine = Target.of(y, sample_weight), dialect_named(dialect)
    X = np.asfortranarray(X)  # evaluation reads whole columns, many times over
    status = np.full(len(population), "ok", object)
    errors = explain(population, X.shape[1], status)
    before = linear_scaling(population, X, target)
    status[np.isnan(before.r2) & (status == "ok")] = "undefined"

    allowed = frozenset({"add", "mul"}) if operators is None else engine.meanings(operators)
    sums = as_sums(population, allowed, engine.weighted)
    tape = sums.trees.lengths * min(len(X), SAMPLES[0])
    too_long = sums.trees.lengths > limits.TREE_NODES.most
    too_large = too_long | (tape > LARGEST_TAPE) | (sums.constants > MOST_CONSTANTS)
    status[too_large & (status == "ok")] = "too_large"

    values, found = _fitted(sums, np.flatnonzero(status == "ok"), X, target, steps, before)
    trees, r2 = _finished(sums, values, found, X, target)

    improved = (r2 > before.r2 + _SAME) & ~too_long
    if not improved.all():
        trees = Trees.concatenate([population, trees])[np.arange(len(r2)) + len(r2) * improved]
    written = tuple(Texts(trees, dialect, variables)) if texts else ()
    return Refined(status, errors, trees, np.where(improved, r2, before.r2), written)


def _fitted(
    sums: Sums, pending: I64, X: F64, target: Target, steps: int, before: Scaling
) -> tuple[F64, Scaling]:
    """Fit the `pending` trees. Return all nodes' values, and how the trees then do on all rows.

    A tree keeps its values if its fit, however it is scaled, is worse than it was when scaled.
    """
    trees, values = sums.trees, sums.trees.values
    found = Scaling(*np.array(before))
    for most in SAMPLES:
        pending = pending[trees.lengths[pending] * min(len(X), most) <= LARGEST_TAPE]
        if not len(pending):
            break
        fitted = fit(sums, pending, X, target, most, steps)
        tried = linear_scaling(replace(trees, values=fitted)[pending], X, target)
        sound = tried.scaled_r2 >= before.scaled_r2[pending] - _SAME
        kept = np.zeros(len(trees), bool)
        kept[pending[sound]] = True
        values = np.where(np.repeat(kept, trees.lengths), fitted, values)
        for old, new in zip(found, tried, strict=True):
            old[kept] = new[sound]
        pending = pending[~sound & (len(X) > most)]
    return values, found


def _finished(sums: Sums, values: F64, found: Scaling, X: F64, target: Target) -> tuple[Trees, F64]:
    """Scale the trees that gain by it on all rows, and tidy them. Return them with their R²."""
    gains = found.scaled_r2 > found.r2 + _SAME
    values = sums.scaled(
        values, np.where(gains, found.slope, 1), np.where(gains, found.intercept, 0)
    )
    trees, r2 = sums.tidied(values, _IDLE * target.spread, _IDLE), found.r2.copy()
    changed = np.flatnonzero(
        np.isfinite(found.scaled_r2) & (trees.lengths < sums.trees.lengths) | gains
    )
    r2[changed] = linear_scaling(trees[changed], X, target).r2
    return trees, r2
