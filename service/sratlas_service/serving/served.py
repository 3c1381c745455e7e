"""One build of an atlas, as a server holds it."""

from os import PathLike
from pathlib import Path
from typing import Any

from sratlas_core import limits
from sratlas_proto.calls import NEAREST, Call
from sratlas_service.long_calls import long_call
from sratlas_service.queries import Queries
from sratlas_service.serving.admission import Ticket
from sratlas_service.serving.memory import Budget
from sratlas_service.serving.needs import need, view_need
from sratlas_service.serving.sharing import SharedAtlas
from sratlas_service.serving.workers import Workers


class Served:
    """An open atlas. A call keeps the one that it started with, whatever happens to the folder."""

    def __init__(self, path: str | PathLike[str], runs: str | PathLike[str] | None) -> None:
        self.queries = Queries(path, runs)
        self.shared = SharedAtlas(Path(path), self.queries.store)
        self.largest_view = view_need(self.queries.store.index, limits.COMPARED_ROWS)

    def answer(
        self, call: Call[Any, Any], request: Any, ticket: Ticket, budget: Budget, workers: Workers
    ) -> Any:
        """Wait for the memory that a call needs, and answer it here or in a worker."""
        function = long_call(request)
        starts_run = call is NEAREST and bool(request.run) and not self.queries.has_run(request.run)
        work = need(self.queries.store.index, request, budget.new_view, starts_run)
        ticket.admit(work, long=function is not None)
        if function:
            return self.queries.stamped(workers.run(self.shared, function, request))
        try:
            return self.queries.answer(call, request)
        finally:
            if call is NEAREST:
                self.queries.trim_views(budget.views)
