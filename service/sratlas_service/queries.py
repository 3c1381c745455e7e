"""Answering calls from one open atlas. The server and embedded use both come through here."""

from collections.abc import Callable
from dataclasses import replace
from os import PathLike
from typing import Any, cast

import numpy as np

from sratlas_indexer.store import open_store
from sratlas_service import calls, requests
from sratlas_service.calls import Call, Request, Result
from sratlas_service.climbing import climb
from sratlas_service.distance import DistanceMatrix
from sratlas_service.duplicates import duplicates
from sratlas_service.mean_distance import mean_distance
from sratlas_service.nearest import nearest
from sratlas_service.ranking import rank_clusters
from sratlas_service.results import Deletion, Distances, Hits, Info
from sratlas_service.runs.files import RunFiles, runs_folder
from sratlas_service.runs.summary import list_runs, summarise
from sratlas_service.runs.tracking import record
from sratlas_service.seeding.population import seed_population
from sratlas_service.subtrees import frequent_subtrees
from sratlas_service.views import Views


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
"""Those that need no atlas."""


class Queries:
    """Safe to call from many threads."""

    def __init__(self, path: str | PathLike[str], runs: str | PathLike[str] | None = None) -> None:
        self.store = open_store(path)
        index = self.store.index
        self._views = Views(index)
        files = self._runs = RunFiles(runs_folder(path, runs), self.store.manifest.build_id)
        self._queries = TREE_QUERIES | {
            calls.INFO: lambda _: self._info(),
            calls.NEAREST: self._nearest,
            calls.RANK_CLUSTERS: lambda request: rank_clusters(index, request),
            calls.SEED_POPULATION: lambda request: seed_population(index.library, request),
            calls.CLIMB: lambda request: climb(index, request),
            calls.LIST_RUNS: lambda _: list_runs(files),
            calls.RUN_SUMMARY: lambda request: summarise(files, request.run),
            calls.DELETE_RUN: lambda request: Deletion(files.delete(request.run)),
        }

    def answer(self, call: Call[Request, Result], request: Request) -> Result:
        result: Any = replace(self._queries[call](request), build_id=self.store.manifest.build_id)
        return cast(Result, result)

    def warm(self) -> None:
        """Run every query on a few rows, so that no caller waits for a kernel to compile."""
        index = self.store.index
        X = np.linspace(0.5, 2, 4).repeat(index.inputs.shape[1]).reshape(4, -1)
        population = requests.Population(texts=["x0 + 1", "x0*x0"])
        for call in TREE_QUERIES:
            self.answer(call, call.request(population))
        DistanceMatrix(population.read(), "structural")[:]
        self.answer(calls.NEAREST, requests.NearestRequest(population, x=X))
        self.answer(calls.RANK_CLUSTERS, requests.RankClustersRequest(X, X[:, 0]))
        rows = np.linspace(1, 2, 100)  # enough to hold some out
        self.answer(
            calls.SEED_POPULATION, requests.SeedPopulationRequest(rows, rows, 2, effort=1e-9)
        )

    def _nearest(self, request: requests.NearestRequest) -> Hits:
        hits = nearest(self.store.index, self._views, request)
        if request.run:
            record(self.store.index, self._runs, request, hits)
        return hits

    def _info(self) -> Info:
        manifest, index = self.store.manifest, self.store.index
        return Info(
            format_version=manifest.format_version,
            max_refs=manifest.settings.max_refs,
            expressions=len(index.expressions),
            phenotypes=len(index.links),
            terms=len(index.space.terms),
            clusters=len(index.expressions.members),
            library=len(index.library),
            inputs=index.inputs.copy(),
        )
