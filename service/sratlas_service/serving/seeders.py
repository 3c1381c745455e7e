"""Seeding in processes of low priority. It is long and holds the GIL, and other calls are brief."""

import itertools
import multiprocessing
import os
import signal
import threading
from concurrent.futures import Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from typing import Any

from sratlas_core.errors import UnavailableError
from sratlas_core.threads import THREADS, check_wanted, only_while
from sratlas_indexer.expressions.library import Library
from sratlas_service.requests import SeedPopulationRequest
from sratlas_service.results import Seeds
from sratlas_service.seeding.population import seed_population

_PROCESSES = max(2, THREADS // 2)
_RING = 4096
_cancelled: Any = None
"""In a worker: a ring in shared memory, where the server writes the numbers of calls given up."""


class Seeders:
    """Processes start as they are needed. Calls beyond their number wait their turn."""

    def __init__(self) -> None:
        self._context = multiprocessing.get_context("spawn")  # gRPC does not survive a fork
        self._cancelled = self._context.RawArray("q", _RING)
        self._numbers, self._lock = itertools.count(1), threading.Lock()
        self._pool = self._new_pool()

    def __call__(self, library: Library, request: SeedPopulationRequest) -> Seeds:
        number = next(self._numbers)
        future = self._submit(number, library, request)
        try:
            while wait([future], 0.02).not_done:
                check_wanted()
            return future.result()
        except BrokenProcessPool:
            raise UnavailableError("a seeding process was killed, perhaps for its memory") from None
        finally:
            self._cancelled[number % _RING] = number

    def stop(self) -> None:
        self._pool.shutdown()

    def _submit(self, *arguments: Any) -> Future[Seeds]:
        with self._lock:
            try:
                return self._pool.submit(_seed, *arguments)
            except BrokenProcessPool:
                self._pool = self._new_pool()
                return self._pool.submit(_seed, *arguments)

    def _new_pool(self) -> ProcessPoolExecutor:
        return ProcessPoolExecutor(_PROCESSES, self._context, _begin, (self._cancelled,))


def _begin(cancelled: Any) -> None:
    global _cancelled
    _cancelled = cancelled
    os.nice(15)
    for number in (signal.SIGINT, signal.SIGHUP):  # a terminal sends these to every process
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=_end_with_the_server, daemon=True).start()


def _end_with_the_server() -> None:
    if server := multiprocessing.parent_process():
        server.join()
        os._exit(1)


def _seed(number: int, library: Library, request: SeedPopulationRequest) -> Seeds:
    with only_while(lambda: _cancelled[number % _RING] != number):
        check_wanted()
        return seed_population(library, request)
