"""Whether errors are absolute or relative.

A row's error is taken to be proportional to `hypot(softness, size)`, where the size is that of the
law there. With an infinite softness errors are absolute, and with a small one they are relative.
"""

import math

import numpy as np

from sratlas_core.arrays import F64
from sratlas_search.laws import tuning

_STAGE = tuning.Scatter


def relative_scale(sizes: F64, softness: float) -> F64:
    """Return how large errors are in relation to each other."""
    return np.hypot(1.0, sizes / softness)


def softness_at(sizes: F64, share: float) -> float:
    """Return the softness that is larger than a share of the sizes, leaving out zeros."""
    sizes = np.abs(sizes[sizes != 0])
    return float(np.quantile(sizes, share)) if len(sizes) else math.inf


def span(y: F64) -> float:
    """Return how many times as large the large targets are as the small ones."""
    low, high = (softness_at(y, share) for share in (_STAGE.tail, 1 - _STAGE.tail))
    return high / low if low < math.inf else 1.0


def likeliest(y: F64, predicted: F64) -> tuple[float, float]:
    """Return the softness that best explains some residuals, and their cost with it in nats."""
    if not np.isfinite(predicted).all():
        return math.inf, math.inf
    options = [softness_at(predicted, share) * factor for share, factor in _STAGE.options]
    costs = {}
    for softness in (math.inf, *options):
        scale = relative_scale(predicted, softness)
        spread = math.hypot(*((y - predicted) / scale).tolist()) + 1e-300
        costs[softness] = len(y) * math.log(spread) + float(np.log(scale).sum())
        costs[softness] += _STAGE.relative_cost * (softness < math.inf)
    best = min(costs, key=costs.__getitem__)
    return best, costs[best]
