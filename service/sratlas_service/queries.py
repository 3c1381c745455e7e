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
from sratlas_proto.tables import KEPT
from sratlas_search.index import Index
from sratlas_search.nearest.views import Views
from sratlas_service import answers, needs
from sratlas_service.binding import call_by_name
from sratlas_service.runs.family import RunFamily
from sratlas_service.runs.warming import warm_runs
from sratlas_service.table_atlases import OpenTables, TableAtlases, tables_of


class Queries:
    """The calls on one open atlas. It is safe to use from many threads.

    Parameters
    ----------
    path : path
        The atlas's folder.
    runs : path, optional
        The folder of recorded runs. The default is beside the atlas.
    tables : int or TableAtlases
        How many atlases of tables to keep there, or those of the atlas that keeps this one.
    """

    def __init__(
        self, path: str | PathLike[str], runs: str | PathLike[str] | None = None,
        tables: int | TableAtlases = KEPT,
    ) -> None:  # fmt: skip
        self.store = store = open_store(path)
        self._views = Views(store.index)
        self.tables = tables_of(path, runs, tables) if isinstance(tables, int) else tables
        self._family = RunFamily(self.tables, store.manifest.build_id, store.index.of_table)
        own = {"views": self._views, "family": self._family, "manifest": store.manifest}
        self._parts = answers.parts_of(store.index) | own | {"tables": self.tables}
        self.on_table = OpenTables(self.tables, lambda folder: Queries(folder, tables=self.tables))
        """Returns the `Queries` of the atlas of a table, given its key."""

    def answer(self, request: Request) -> Any:
        """Answer a call in this process."""
        parts = self._parts_for(request)
        result = answers.answer(request, parts)
        return replace(result, build_id=result.build_id or parts["runs"].build_id)

    def stamped(self, result: Any) -> Any:
        """Return a worker's result, naming the build that it came from."""
        return replace(result, build_id=self.store.manifest.build_id)

    def need(self, request: Request, new_view: int) -> int:
        """Estimate a call's peak memory, beside `new_view` bytes set aside for making a view."""
        more = {"request": request, "new_view": new_view}
        offered = self._parts_for(request) | vars(request) | more
        return needs.ANY_CALL + call_by_name(answers.ANSWERS[request.call].memory, offered)

    def _parts_for(self, request: Request) -> dict[str, Any]:
        """Choose the build whose runs a call is about. One that records is about this build."""
        row, runs = answers.ANSWERS[request.call], self._family.own
        if "runs" in row.bound.parameters and row.touches_runs(request):
            if "index" in row.bound.parameters:
                self._family.check_new(request.run)
            else:
                runs = self._family.holder(request.run)
        return self._parts | {"runs": runs}

    def trim_views(self, most: int) -> None:
        """Forget the least recently used views until they fit in `most` bytes, or one is left."""
        self._views.trim(most)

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
        warm_runs()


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
        table=manifest.table.get("key", ""),
        names=tuple(manifest.table.get("names", ())),
    )
