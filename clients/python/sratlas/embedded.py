"""Answering calls in this process."""

import math
import time
from os import PathLike
from pathlib import Path
from typing import Any

from sratlas_core.threads import only_while
from sratlas_service.calls import Call, Request, Result
from sratlas_service.queries import Queries


class Embedded:
    def __init__(self, path: str | PathLike[str]) -> None:
        self._queries = Queries(path)
        self._path = Path(path).absolute()

    def __str__(self) -> str:
        return str(self._path)

    def __reduce__(self) -> tuple[Any, ...]:
        return Embedded, (self._path,)

    def call(self, call: Call[Request, Result], request: Request, timeout: float | None) -> Result:
        deadline = math.inf if timeout is None else time.monotonic() + timeout
        with only_while(lambda: time.monotonic() < deadline):
            return self._queries.answer(call, request)

    def close(self) -> None:
        """The memory maps go when this object does."""
