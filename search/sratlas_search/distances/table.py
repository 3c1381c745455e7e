"""The calls on trees, and what answers each."""

from collections.abc import Callable
from typing import Any

from sratlas_proto import calls
from sratlas_proto.calls import Call
from sratlas_proto.results import Distances
from sratlas_search.distances.distance import DistanceMatrix
from sratlas_search.distances.duplicates import duplicates
from sratlas_search.distances.mean_distance import mean_distance
from sratlas_search.distances.subtrees import frequent_subtrees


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
