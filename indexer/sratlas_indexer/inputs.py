"""The rows on which phenotypes are sampled."""

import numpy as np
from scipy.stats import qmc

from sratlas_core.arrays import F64
from sratlas_indexer.settings import Settings


def sample_inputs(settings: Settings) -> F64:
    """Return (points, variables): an even grid for one variable, else a Halton design."""
    low, high = settings.range
    if settings.variables == 1:
        return np.linspace(low, high, settings.points).reshape(-1, 1)
    design: F64 = qmc.Halton(settings.variables, rng=settings.seed).random(settings.points)
    return np.ascontiguousarray(low + (high - low) * design)
