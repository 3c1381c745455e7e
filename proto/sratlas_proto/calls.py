"""The table of calls, which the server and the client both go by."""

from dataclasses import dataclass
from typing import Any

from sratlas_proto import requests, results


@dataclass(frozen=True)
class Call[Request, Result]:
    name: str
    """The method in `atlas.proto`."""
    request: type[Request]
    result: type[Result]


INFO = Call("Info", requests.InfoRequest, results.Info)
NEAREST = Call("Nearest", requests.NearestRequest, results.Hits)
RANK_CLUSTERS = Call("RankClusters", requests.RankClustersRequest, results.Ranking)
SEED_POPULATION = Call("SeedPopulation", requests.SeedPopulationRequest, results.Seeds)
DISTANCE_MATRIX = Call("DistanceMatrix", requests.DistanceMatrixRequest, results.Distances)
MEAN_DISTANCE = Call("MeanDistance", requests.MeanDistanceRequest, results.Distances)
FREQUENT_SUBTREES = Call("FrequentSubtrees", requests.FrequentSubtreesRequest, results.Subtrees)
DUPLICATES = Call("Duplicates", requests.DuplicatesRequest, results.Duplicates)
CLIMB = Call("Climb", requests.ClimbRequest, results.Climbs)
LIST_RUNS = Call("ListRuns", requests.ListRunsRequest, results.RunList)
RUN_SUMMARY = Call("RunSummary", requests.RunSummaryRequest, results.RunSummary)
DELETE_RUN = Call("DeleteRun", requests.DeleteRunRequest, results.Deletion)

CALLS: tuple[Call[Any, Any], ...] = (
    INFO,
    NEAREST,
    RANK_CLUSTERS,
    SEED_POPULATION,
    DISTANCE_MATRIX,
    MEAN_DISTANCE,
    FREQUENT_SUBTREES,
    DUPLICATES,
    CLIMB,
    LIST_RUNS,
    RUN_SUMMARY,
    DELETE_RUN,
)


def touches_runs(call: Call[Any, Any], request: Any) -> bool:
    """Return whether a call records, lists, reads or deletes runs."""
    return call is LIST_RUNS or bool(getattr(request, "run", ""))
