"""A second opinion on a target of one sign that scatters by large factors, from its logarithm.

Such scatter is skewed. Squared relative errors then follow the few largest rows, and weights taken
from the targets themselves favour formulas that are far too small. In the logarithm it is even.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from sratlas_core.arrays import F64, Bools
from sratlas_core.evaluate import evaluate
from sratlas_core.trees import CONSTANT, Trees, operator
from sratlas_search.finding.findings import Findings, Found
from sratlas_search.finding.fronts import front_around, normalised
from sratlas_search.laws import scatter, tuning
from sratlas_search.laws.stages import Stages
from sratlas_search.laws.table import Sample

_STAGE = tuning.Logarithm

type Search = Callable[[F64, F64], Findings]
"""Finds formulas for another target on the same rows, given each row's weight."""


def reconsidered(
    findings: Findings, X: F64, y: F64, stages: Stages, sample: Sample, search: Search
) -> Findings:
    """Return the findings, or those from the target's logarithm if they explain the rows better."""
    given, sign = findings.weights > 0, np.sign(np.median(sample.y))
    given[findings.wild] = True  # a far row may only be in the long tail
    usual, chosen = given & (sign * y > 0), findings.front[findings.chosen]
    if stages.stopped or not _is_called_for(chosen, X, y, usual, sample):
        return findings
    logged = search(np.log(np.where(usual, sign * y, 1)), usual.astype(np.float64))
    wild = given & (sign * y < 0)
    wild[logged.wild], usual[logged.wild] = True, False

    rows = sample.rows[usual[sample.rows]]
    both = rows[findings.weights[rows] > 0]
    own = [_exponential(found, X[rows], y[rows], stages, sample) for found in logged.front]
    founds, length = [found for found in own if found], partial(_length, X[both], y[both])
    best = own[logged.chosen] or min(founds, key=length, default=None)
    if best is None or not length(best) < length(chosen) + _STAGE.head_start:
        return findings
    sizes, counted = sign * evaluate(best.tree, X)[0], given & ~wild
    if not (np.isfinite(sizes) & (sizes > 0))[counted].all():
        return findings

    outputs = evaluate(Trees.concatenate([found.tree for found in founds]), X[rows])
    places, first = front_around(
        [int(found.tree.lengths[0]) for found in founds],
        np.nan_to_num(np.log(outputs / y[rows]).var(axis=1), nan=np.inf).tolist(),
        next(at for at, found in enumerate(founds) if found is best),
    )
    scale = partial(scatter.relative_scale, softness=_STAGE.softness * sizes[counted].min())
    weights = np.where(counted, scale(sizes) ** -2, 0)
    return Findings(tuple(founds[at] for at in places), first, np.flatnonzero(wild), weights, scale)


def _is_called_for(chosen: Found, X: F64, y: F64, usual: Bools, sample: Sample) -> bool:
    """Say whether the target spans many decades, and a formula misses it by large factors.

    The `usual` rows are those with the sign that most have.
    """
    rows = sample.rows[usual[sample.rows]]
    least = max(_STAGE.least_rows, _STAGE.least_share * len(sample.rows))
    if sample.weights is not None or len(rows) < least:
        return False
    if scatter.span(y[rows]) <= tuning.Finding.relative_span:
        return False
    misses = np.nan_to_num(np.log(evaluate(chosen.tree, X[rows])[0] / y[rows]), nan=np.inf)
    return bool(np.median(np.abs(misses)) > _STAGE.least_miss)


def _exponential(found: Found, X: F64, y: F64, stages: Stages, sample: Sample) -> Found | None:
    """Turn a formula for the logarithm into one for the target's mean (Duan's smearing, 1983).

    Return None if that is not allowed.
    """
    factor = float(np.mean(y / np.exp(evaluate(found.tree, X)[0])))
    if not 0 < abs(factor) < math.inf:
        return None
    prefix = [(operator("mul"), 1.0), (CONSTANT, factor), (operator("exp"), 1.0)]
    tree = Trees.from_prefixes([prefix + found.tree.prefix(0)])
    written = normalised(tree, stages, sample, found.description_length)
    used = {symbol.name for symbol, _ in written.tree.prefix(0) if symbol.arity} if written else ()
    return written if stages.language.operators.issuperset(used) else None


def _length(X: F64, y: F64, found: Found) -> float:
    """Return the nats for a formula and its errors, as factors or, if shorter, as differences."""
    predicted = evaluate(found.tree, X)[0]
    factors = len(y) / 2 * np.log(len(y) * np.log(y / predicted).var()) + np.log(np.abs(y)).sum()
    errors = np.fmin(factors, scatter.likeliest(y, predicted)[1])
    return float(errors + _STAGE.per_node * found.tree.lengths[0])
