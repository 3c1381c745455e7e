"""Answering calls from one open atlas. The server and embedded use both come through here."""

from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np

from sratlas_indexer.storage.manifest import Manifest
from sratlas_indexer.storage.store import open_store
from sratlas_proto.calls import CALLS, Request
from sratlas_proto.population import Population
from sratlas_proto.results import Info
from sratlas_search.index import Index
from sratlas_search.nearest.views import Views
from sratlas_service import answers, needs
from sratlas_service.binding import call_by_name
from sratlas_service.runs.files import RunFiles, runs_folder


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
        self._views = Views(store.index)
        files = RunFiles(runs_folder(path, runs), store.manifest.build_id, runs is not None)
        own = {"views": self._views, "runs": files, "manifest": store.manifest}
        self._parts = answers.parts_of(store.index) | own

    def answer(self, request: Request) -> Any:
        """Answer a call in this process."""
        return self.stamped(answers.answer(request, self._parts))

    def stamped(self, result: Any) -> Any:
        """Return a result that names the build it came from."""
        return replace(result, build_id=self.store.manifest.build_id)

    def need(self, request: Request, new_view: int) -> int:
        """Estimate a call's peak memory, beside `new_view` bytes set aside for making a view."""
        offered = self._parts | vars(request) | {"request": request, "new_view": new_view}
        return needs.ANY_CALL + call_by_name(answers.ANSWERS[request.call].memory, offered)

    def trim_views(self, most: int) -> None:
        """Forget the least recently used views until they fit in `most` bytes, or one is left."""
        cached: Any = self._views.on
        with cached.cache_lock:
            while cached.cache.currsize > most and len(cached.cache) > 1:
                cached.cache.popitem()

    def warm(self) -> None:
        """Run the brief queries on a few rows, so that no caller waits for a kernel to compile.

        `answers.warm_worker` does the same for seeding.
        """
        population = Population(texts=["x0 + 1", "x0*x0"])
        for name in ("MeanDistance", "FrequentSubtrees", "Duplicates", "Nearest"):
            self.answer(CALLS[name].request(population=population))
        np.asarray(self.answer(CALLS["DistanceMatrix"].request(population=population)).distances)
        inputs = self.store.index.inputs
        self.answer(CALLS["RankClusters"].request(x=inputs[:4], y=np.arange(4.0)))
        self._views.warm(inputs)


def info(manifest: Manifest, index: Index) -> Info:
    """Describe an atlas."""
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
