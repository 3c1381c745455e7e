"""Answering calls in this process."""

import math
import time
from os import PathLike
from pathlib import Path
from typing import Any, cast

from sratlas_core.threads import only_while
from sratlas_proto.calls import Request
from sratlas_service.queries import Queries
from sratlas_service.table_atlases import tables_of


class Embedded:
    """The backend of `sratlas.open`, which explains the arguments."""

    def __init__(self, path: str | PathLike[str], runs: str | PathLike[str] | None) -> None:
        self._queries: Queries | None = None
        """Opened at the first call, so that a pickled model loads without its atlas."""
        self._runs = None if runs is None else Path(runs).absolute()
        self._path = Path(path).absolute()

    def __str__(self) -> str:
        return str(self._path)

    def __reduce__(self) -> tuple[Any, ...]:
        return Embedded, (self._path, self._runs)

    def call[Result](
        self, request: Request, kind: type[Result], timeout: float | None, table: str = ""
    ) -> Result:
        self._queries = self._queries or Queries(self._path, self._runs)
        deadline = math.inf if timeout is None else time.monotonic() + timeout
        with only_while(lambda: time.monotonic() < deadline):
            return cast(
                Result, (self._queries.on_table(table) if table else self._queries).answer(request)
            )

    def folder(self, table: str = "") -> Path:
        return tables_of(self._path, self._runs).find(table) if table else self._path

    def close(self) -> None:
        """The memory maps go when this object does."""
