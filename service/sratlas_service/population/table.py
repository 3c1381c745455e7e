"""The calls on trees, and what answers each."""

from collections.abc import Callable
from typing import Any

from sratlas_service import calls
from sratlas_service.calls import Call
from sratlas_service.population.distance import DistanceMatrix
from sratlas_service.population.duplicates import duplicates
from sratlas_service.population.mean_distance import mean_distance
from sratlas_service.population.subtrees import frequent_subtrees
from sratlas_service.results import Distances


def _distances(compute: Callable[..., Any]) -> Callable[[Any], Distances]:
    def answer(request: Any) -> Distances:
        trees = request.population.read()
        return Distances(trees.errors, compute(trees, request.mode))

    return answer


TREE_QUERIES: dict[Call[Any, Any], Callable[[Any], Any]] = {
    calls.DISTANCE_MATRIX: _distances(DistanceMatrix),
    calls.MEAN_DISTANCE: _distances(mean_distance),
    calls.FREQUENT_SUBTREES: frequent_subtrees,
    calls.DUPLICATES: duplicates,
}
