"""Putting calls to the atlas of a table, through the backend of the atlas that keeps it."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from sratlas_proto.calls import CALLS, Request
from sratlas_proto.results import Info, TableKey
from sratlas_proto.tables import NoTableError, table_key

if TYPE_CHECKING:
    from sratlas.atlas import Backend

_BUILDS = 4
"""Attempts at a call. Servers that take turns, and share no folder, each need the table."""


class OnTable:
    """The backend of `Atlas.for_table`. The table is sent only when its atlas is not there."""

    def __init__(self, backend: Backend, key: str, building: Request | None = None) -> None:
        self._backend: Backend = backend._backend if isinstance(backend, OnTable) else backend
        self.key, self._building = key, building

    @staticmethod
    def of(backend: Backend, building: Request) -> OnTable:
        building.x, building.y = building.x.copy(), building.y.copy()  # the caller's may change
        key = table_key(building.x, building.y, building.names, building.size)
        return OnTable(backend, key, building)

    def __str__(self) -> str:
        return f"of a table, kept by {self._backend}"

    def __reduce__(self) -> tuple[Any, ...]:
        """Leave the rows out, since pickled models get shared."""
        return OnTable, (self._backend, self.key)

    def call[Result](
        self, request: Request, kind: type[Result], timeout: float | None, table: str = ""
    ) -> Result:
        if self._building:
            for _ in range(_BUILDS):
                try:
                    return self._backend.call(request, kind, timeout, self.key)
                except NoTableError:
                    self._backend.call(self._building, TableKey, timeout)
        return self._backend.call(request, kind, timeout, self.key)

    def folder(self, table: str = "") -> Path:
        self.call(CALLS["Info"].request(), Info, None)  # which builds it again if it has gone
        return self._backend.folder(self.key)

    def close(self) -> None:
        """The connection belongs to the atlas that was asked for this one."""
        self._building = None
