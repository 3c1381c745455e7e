"""The calls that can spend seconds in Python, which a server hands to its worker processes.

Each is a function of the atlas's index and a request. To add one, write such a function here and
name it in `long_call`.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from sratlas_proto.requests import ClimbRequest, SeedPopulationRequest
from sratlas_proto.results import Seeds
from sratlas_search.climbing import climb
from sratlas_search.index import Index

__all__ = ["LongCall", "climb", "long_call", "seed_population", "warm"]

type LongCall = Callable[[Index, Any], Any]

_BRIEF_CLIMBS = 300
"""The most climbs times (their patience + 10) that count as brief. The default call has 200, and
holds the interpreter for a few milliseconds."""


def long_call(request: Any) -> LongCall | None:
    """Return the function that answers a request, if the call is a long one."""
    match request:
        case SeedPopulationRequest():
            return seed_population
        case ClimbRequest() if request.climbs * (request.patience + 10) > _BRIEF_CLIMBS:
            return climb
    return None


def seed_population(index: Index, request: SeedPopulationRequest) -> Seeds:
    """Make a seeded population. Its many modules are loaded only by a process that seeds."""
    from sratlas_search.seeding import seeds

    return seeds.seed_population(
        index.library,
        request.x,
        request.y,
        size=request.size,
        max_length=request.max_length,
        max_depth=request.max_depth,
        operators=request.operators,
        dialect=request.dialect,
        random_state=request.random_state,
        effort=request.effort,
    )


def warm(index: Index, _: None) -> None:
    """Seed on a few rows, so that no caller waits for a kernel to compile."""
    rows = np.linspace(1, 2, 100)  # enough to hold some out
    seed_population(index, SeedPopulationRequest(rows, rows, 2, effort=1e-9))
