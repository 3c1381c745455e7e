"""Choosing candidates that fit well and differ in structure."""

import numpy as np

from sratlas_core.arrays import I64
from sratlas_service.distance import DistanceMatrix
from sratlas_service.seeding.candidates import Candidates

_FIT = 0.5
"""What the pool's whole range of log errors is worth, in tree distance."""
_CHANCE = 0.03


def diverse(pool: Candidates, count: int, random: np.random.Generator) -> I64:
    """Take the best, then greedily whichever fits well and is far from the nearest one taken."""
    fit = -np.log(1 - pool.r2 + 1e-9)
    merit = _FIT * (fit - fit.min()) / (np.ptp(fit) or 1) + _CHANCE * random.gumbel(size=len(pool))
    distances = DistanceMatrix(pool.trees, "structural")
    chosen, nearest = [int(fit.argmax())], np.ones(len(pool))
    while len(chosen) < min(count, len(pool)):
        merit[chosen[-1]] = -np.inf
        nearest = np.minimum(nearest, distances[chosen[-1] : chosen[-1] + 1][0])
        chosen.append(int((merit + nearest).argmax()))
    return np.array(chosen)
