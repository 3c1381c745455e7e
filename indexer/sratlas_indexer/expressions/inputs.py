"""The rows on which phenotypes are sampled."""

import numpy as np

from sratlas_core.arrays import F64
from sratlas_indexer.settings import Settings


def box_of(settings: Settings) -> F64:
    """Return each variable's (low, high)."""
    return np.broadcast_to(settings.range, (settings.variables, 2)).copy()


def design(settings: Settings) -> F64:
    """Return (points, variables): an even grid for one variable, else a Halton design."""
    low, high = box_of(settings).T
    if settings.variables == 1:
        return np.linspace(low, high, settings.points)
    from scipy.stats import qmc

    cube: F64 = qmc.Halton(settings.variables, rng=settings.seed).random(settings.points)
    return np.ascontiguousarray(low + (high - low) * cube)
