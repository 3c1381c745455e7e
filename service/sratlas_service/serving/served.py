"""One build of an atlas, as a server holds it."""

from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from sratlas_core import limits
from sratlas_proto.calls import Request
from sratlas_proto.tables import KEPT
from sratlas_service.answers import ANSWERS, answer_in_worker
from sratlas_service.needs import view_need
from sratlas_service.queries import Queries
from sratlas_service.serving.admission import Ticket
from sratlas_service.serving.memory import Budget
from sratlas_service.serving.sharing import SharedAtlas
from sratlas_service.serving.workers import Workers
from sratlas_service.table_atlases import OpenTables, TableAtlases


class Served:
    """An open atlas. A call keeps the one that it started with, whatever happens to the folder."""

    def __init__(
        self,
        path: str | PathLike[str],
        runs: str | PathLike[str] | None,
        tables: int | TableAtlases = KEPT,
    ) -> None:
        self.queries = Queries(path, runs, tables)
        kept = self.queries.tables
        self.on_table = OpenTables(kept, lambda folder: Served(folder, None, kept))
        """Returns the atlas of a table, given its key."""
        self.shared = SharedAtlas(Path(path), self.queries.store)
        self.largest_view = view_need(self.queries.store.index, limits.COMPARED_ROWS)

    def answer(self, request: Request, ticket: Ticket, budget: Budget, workers: Workers) -> Any:
        """Wait for the memory that a call needs, and answer it here or in a worker."""
        row = ANSWERS[request.call]
        long = row.is_long(request)
        ticket.admit(self.queries.need(request, budget.new_view), long=long)
        if long:
            function = partial(answer_in_worker, tables=self.queries.tables)
            return self.queries.stamped(workers.run(self.shared, function, request))
        try:
            return self.queries.answer(request)
        finally:
            if "views" in row.bound.parameters:
                # The atlas of a table needs no view of its own rows, and keeps just one of others.
                self.queries.trim_views(0 if self.queries.store.index.of_table else budget.views)
