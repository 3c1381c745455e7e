"""Answering calls from one open atlas. The server and embedded use both come through here."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from os import PathLike
from typing import Any, cast

import numpy as np

from sratlas_indexer.expressions.library import Library
from sratlas_indexer.storage.index import Index
from sratlas_indexer.storage.store import Store, open_store
from sratlas_service import calls, requests
from sratlas_service.calls import Call
from sratlas_service.climbing import climb
from sratlas_service.nearest.hits import nearest
from sratlas_service.nearest.views import Views
from sratlas_service.population.distance import DistanceMatrix
from sratlas_service.population.table import TREE_QUERIES
from sratlas_service.ranking import rank_clusters
from sratlas_service.results import Deletion, Hits, Info, Seeds
from sratlas_service.runs.files import RunFiles, runs_folder
from sratlas_service.runs.summary import list_runs, summarise
from sratlas_service.runs.tracking import record
from sratlas_service.seeding.population import seed_population


class Queries:
    """Safe to call from many threads."""

    def __init__(
        self,
        path: str | PathLike[str],
        runs: str | PathLike[str] | None = None,
        seed: Callable[[Library, requests.SeedPopulationRequest], Seeds] = seed_population,
    ) -> None:
        self.store = store = open_store(path)
        index = store.index
        self._views = Views(index)
        files = RunFiles(runs_folder(path, runs), self.store.manifest.build_id)
        self._queries: dict[Call[Any, Any], Callable[[Any], Any]] = TREE_QUERIES | {
            calls.INFO: lambda _: _info(store),
            calls.NEAREST: partial(_nearest, index, self._views, files),
            calls.RANK_CLUSTERS: lambda request: rank_clusters(index, request),
            calls.SEED_POPULATION: lambda request: seed(index.library, request),
            calls.CLIMB: lambda request: climb(index, request),
            calls.LIST_RUNS: lambda _: list_runs(files),
            calls.RUN_SUMMARY: lambda request: summarise(files, request.run),
            calls.DELETE_RUN: lambda request: Deletion(files.delete(request.run)),
        }

    def answer[Request, Result](self, call: Call[Request, Result], request: Request) -> Result:
        result: Any = replace(self._queries[call](request), build_id=self.store.manifest.build_id)
        return cast(Result, result)

    def warm(self) -> None:
        """Run every query on a few rows, so that no caller waits for a kernel to compile."""
        rows = np.linspace(1, 2, 100)  # enough to hold some out
        seeding = requests.SeedPopulationRequest(rows, rows, 2, effort=1e-9)
        with ThreadPoolExecutor(1) as aside:
            seeded = aside.submit(self.answer, calls.SEED_POPULATION, seeding)
            population = requests.Population(texts=["x0 + 1", "x0*x0"])
            for call in TREE_QUERIES:
                self.answer(call, call.request(population))
            DistanceMatrix(population.read().checked(), "structural")[:]
            self.answer(calls.NEAREST, requests.NearestRequest(population))
            inputs = self.store.index.inputs[:4]
            self.answer(calls.RANK_CLUSTERS, requests.RankClustersRequest(inputs, rows[:4]))
            self._views.warm(self.store.index.inputs)
            seeded.result()


def _nearest(index: Index, views: Views, runs: RunFiles, request: requests.NearestRequest) -> Hits:
    hits = nearest(index, views, request)
    if request.run:
        record(index, views, runs, request, hits)
    return hits


def _info(store: Store) -> Info:
    manifest, index = store.manifest, store.index
    return Info(
        format_version=manifest.format_version,
        max_refs=manifest.settings["max_refs"],
        expressions=len(index.expressions),
        phenotypes=len(index.links),
        terms=len(index.space.terms),
        clusters=len(index.expressions.members),
        library=len(index.library),
        inputs=index.inputs.copy(),
    )
