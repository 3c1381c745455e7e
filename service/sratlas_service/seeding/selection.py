"""Choosing the best model, the front, and others that fit well and differ in structure."""

from collections.abc import Sequence

import numpy as np

from sratlas_core.arrays import F64, Bools
from sratlas_core.trees import Trees
from sratlas_service.distance import DistanceMatrix
from sratlas_service.seeding.breeding import Candidate, badness
from sratlas_service.seeding.finishing import Finished
from sratlas_service.seeding.fitting import predict
from sratlas_service.seeding.sample import Table

_FIT = 0.5
"""What the pool's whole range of errors is worth, in tree distance."""
_CHANCE = 0.03


def by_turns(ranked: Sequence[Candidate]) -> list[Candidate]:
    """Order candidates so that the best of each length come first, then the second best, ..."""
    seen: dict[int, int] = {}
    places = []
    for candidate in ranked:
        seen[candidate.length] = seen.get(candidate.length, 0) + 1
        places.append(seen[candidate.length])
    return [ranked[i] for i in np.argsort(places, stable=True)]


def verdict(candidate: Candidate, refitted: Finished, table: Table) -> float:
    """Rate a finalist by its error on the rows held out of the search, and cross-validated on all.

    The held-out rows count by their number. Lower is better.
    """
    charge, score = candidate.merit - badness(candidate.fit.error), badness(refitted.fit.error)
    if held := table.held_out:
        with np.errstate(all="ignore"):
            error = np.mean((predict(candidate.fit, held.data)[: len(held.y)] - held.y) ** 2)
        weight = min(0.7, 1.5 * len(held.y) / len(table.whole.y))
        score += weight * (badness(np.fmin(error, 1e30)) - score)
    return score + charge * len(table.searched.y) / len(table.whole.y)


def front(lengths: Sequence[int], r2: Sequence[float]) -> Bools:
    """Return which models fit better than every other that is as short."""
    order = np.lexsort((np.negative(r2), np.array(lengths)))
    ordered, leading = np.array(r2)[order], np.empty(len(order), bool)
    leading[order] = ordered > np.maximum.accumulate(np.r_[-np.inf, ordered])[:-1]
    return leading


def diverse(
    trees: Trees, errors: F64, taken: int, count: int, random: np.random.Generator
) -> list[int]:
    """After the first `taken`, greedily add whichever tree fits well and is far from the rest."""
    ranks = np.argsort(np.argsort(errors, stable=True)) / len(errors)
    merit = -_FIT * ranks + _CHANCE * random.gumbel(size=len(errors))
    distances, nearest = DistanceMatrix(trees, "structural"), np.ones(len(errors))
    chosen = []
    for turn in range(min(taken + count, len(errors))):
        chosen.append(turn if turn < taken else int((merit + nearest).argmax()))
        merit[chosen[-1]] = -np.inf
        nearest = np.minimum(nearest, distances[chosen[-1] : chosen[-1] + 1][0])
    return chosen[taken:]
