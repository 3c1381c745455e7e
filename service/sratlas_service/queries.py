"""Answering calls from one open atlas. The server and embedded use both come through here."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from os import PathLike
from typing import Any, cast

import numpy as np

from sratlas_indexer.storage.store import Store, open_store
from sratlas_proto import calls, requests
from sratlas_proto.calls import Call
from sratlas_proto.results import Deletion, Hits, Info
from sratlas_search.distances.distance import DistanceMatrix
from sratlas_search.distances.table import TREE_QUERIES
from sratlas_search.index import Index
from sratlas_search.nearest.hits import nearest
from sratlas_search.nearest.views import Views
from sratlas_search.ranking import rank_clusters
from sratlas_service import long_calls
from sratlas_service.runs.files import RunFiles, runs_folder
from sratlas_service.runs.summary import list_runs, summarise
from sratlas_service.runs.tracking import record


class Queries:
    """The calls on one open atlas. It is safe to use from many threads.

    Parameters
    ----------
    path : path
        The atlas's folder.
    runs : path, optional
        The folder of recorded runs. The default is beside the atlas.
    """

    def __init__(self, path: str | PathLike[str], runs: str | PathLike[str] | None = None) -> None:
        self.store = store = open_store(path)
        index = store.index
        self._views = Views(index)
        folder = runs_folder(path, runs)
        self._runs = files = RunFiles(folder, store.manifest.build_id, runs is not None)
        self._queries: dict[Call[Any, Any], Callable[[Any], Any]] = TREE_QUERIES | {
            calls.INFO: lambda _: _info(store),
            calls.NEAREST: partial(_nearest, index, self._views, files),
            calls.RANK_CLUSTERS: lambda request: rank_clusters(index, request),
            calls.SEED_POPULATION: partial(long_calls.seed_population, index),
            calls.CLIMB: partial(long_calls.climb, index),
            calls.LIST_RUNS: lambda _: list_runs(files),
            calls.RUN_SUMMARY: lambda request: summarise(files, request.run),
            calls.DELETE_RUN: lambda request: Deletion(files.delete(request.run)),
        }

    def answer[Request, Result](self, call: Call[Request, Result], request: Request) -> Result:
        """Answer a call in this process."""
        return cast(Result, self.stamped(self._queries[call](request)))

    def stamped(self, result: Any) -> Any:
        """Return a result that names the build it came from."""
        return replace(result, build_id=self.store.manifest.build_id)

    def has_run(self, run: str) -> bool:
        """Return whether a run of this name has been started on this build."""
        return self._runs.about(run) is not None

    def trim_views(self, most: int) -> None:
        """Forget the least recently used views until they fit in `most` bytes, or one is left."""
        cached: Any = self._views.on
        with cached.cache_lock:
            while cached.cache.currsize > most and len(cached.cache) > 1:
                cached.cache.popitem()

    def warm(self) -> None:
        """Run the brief queries on a few rows, so that no caller waits for a kernel to compile.

        `long_calls.warm` does the same for seeding.
        """
        population = requests.Population(texts=["x0 + 1", "x0*x0"])
        for call in TREE_QUERIES:
            self.answer(call, call.request(population))
        DistanceMatrix(population.read(), "structural")[:]
        self.answer(calls.NEAREST, requests.NearestRequest(population))
        inputs = self.store.index.inputs
        target = np.arange(4.0)
        self.answer(calls.RANK_CLUSTERS, requests.RankClustersRequest(inputs[:4], target))
        self._views.warm(inputs)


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
