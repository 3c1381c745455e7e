"""The table that says which function answers each call of the proto, and how a server treats it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

import numpy as np

from sratlas_proto.calls import CALLS, Request
from sratlas_service import needs
from sratlas_service.binding import Bound

if TYPE_CHECKING:
    from sratlas_search.index import Index

_BRIEF_CLIMBS = 300
"""The most climbs times (their patience + 10) that count as brief. The default call has 200, and
holds the interpreter for a few milliseconds."""
_ONLY_IN_THE_SERVER = {"views", "runs", "family", "manifest"}
"""The parts of an open atlas that a worker process does not have."""


@dataclass(frozen=True)
class Answer:
    """How one call is answered. Only the function is needed, since the other defaults are safe."""

    function: str
    """As "module:name", and imported at its first use. `Bound` says what it is given."""
    memory: Callable[..., int] = needs.unmeasured
    """Estimates the bytes that the call needs. Its parameters are filled by name too."""
    brief: bool | Callable[[Request], bool] = False
    """Whether a server may answer in its own process, where seconds of Python would hold up all
    other calls. Otherwise a worker process answers, if the function needs only the index."""
    private: Callable[[Request], bool] = lambda _: True
    """Which requests touch recorded runs, if the function takes `runs`. A server without a token
    answers those only for its own user."""

    @cached_property
    def bound(self) -> Bound:
        """The function, ready to be called with a request."""
        return Bound(resolve_name(self.function))

    def is_long(self, request: Request) -> bool:
        """Return whether a server hands the request to a worker process."""
        brief = self.brief if isinstance(self.brief, bool) else self.brief(request)
        return not brief and _ONLY_IN_THE_SERVER.isdisjoint(self.bound.parameters)

    def touches_runs(self, request: Request) -> bool:
        """Return whether the request records, lists, reads or deletes runs."""
        return not {"runs", "family"}.isdisjoint(self.bound.parameters) and self.private(request)


ANSWERS = {
    "Info": Answer("sratlas_service.queries:info", needs.nothing),
    "ForTable": Answer("sratlas_service.table_atlases:for_table", needs.table_atlas),
    "Nearest": Answer(
        "sratlas_service.runs.tracking:nearest_in_run",
        needs.nearest,
        private=lambda request: bool(request.run),
    ),
    "RankClusters": Answer("sratlas_search.ranking:rank_clusters", needs.ranking, brief=True),
    "SeedPopulation": Answer("sratlas_search.seeding.seeds:seed_population", needs.seeding),
    "Refine": Answer("sratlas_search.refining.population:refine", needs.refining),
    "DistanceMatrix": Answer(
        "sratlas_search.distances.distance:distance_matrix", needs.per_node(64), brief=True
    ),
    "MeanDistance": Answer(
        "sratlas_search.distances.mean_distance:mean_distances", needs.per_node(22), brief=True
    ),
    "FrequentSubtrees": Answer(
        "sratlas_search.distances.subtrees:frequent_subtrees", needs.subtrees, brief=True
    ),
    "Duplicates": Answer(
        "sratlas_search.distances.duplicates:duplicates", needs.per_node(16), brief=True
    ),
    "Climb": Answer(
        "sratlas_search.climbing:climb",
        needs.climbing,
        brief=lambda request: request.climbs * (request.patience + 10) <= _BRIEF_CLIMBS,
    ),
    "ListRuns": Answer("sratlas_service.runs.family:list_family", needs.nothing),
    "RunSummary": Answer("sratlas_service.runs.summary:summarise", needs.summary),
    "BestModels": Answer("sratlas_service.runs.models:best_models", needs.models),
    "ModelFront": Answer("sratlas_service.runs.models:model_front", needs.models),
    "BuildingBlocks": Answer("sratlas_service.runs.models:building_blocks", needs.blocks),
    "DeleteRun": Answer("sratlas_service.runs.tracking:delete_run", needs.nothing),
}


def answer(request: Request, parts: Mapping[str, Any] = {}) -> Any:
    """Answer a request from the named parts of an atlas. The calls on trees alone need none."""
    return ANSWERS[request.call].bound(request, parts)


def parts_of(index: Index) -> dict[str, Any]:
    """Return the parts of an atlas that every process has."""
    return {"index": index, "library": index.library}


def answer_in_worker(index: Index, request: Request, **more: Any) -> Any:
    """Answer a long call. `more` are parts that are small enough to send along."""
    return answer(request, parts_of(index) | more)


def warm_worker(index: Index, _: None) -> None:
    """Seed on a few rows, so that no caller waits for a kernel to compile."""
    rows = np.linspace(1, 2, 100)  # enough to hold some out
    answer_in_worker(index, CALLS["SeedPopulation"].request(x=rows, y=rows, size=2, effort=1e-9))
