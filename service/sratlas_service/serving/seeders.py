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
_RETIRED = _RING
_flags: Any = None
"""In a worker, memory shared with the server: a ring of the numbers of calls that were given up,
and after it a flag that tells the worker to end."""


class Seeders:
    """Processes start as they are needed. Calls beyond their number wait their turn."""

    def __init__(self) -> None:
        self._numbers, self._lock = itertools.count(1), threading.Lock()
        self._pool, self._flags = _new_pool()

    def __call__(self, library: Library, request: SeedPopulationRequest) -> Seeds:
        number = next(self._numbers)
        future, flags = self._submit(number, library, request)
        try:
            while wait([future], 0.02).not_done:
                check_wanted()
            return future.result()
        except BrokenProcessPool:
            raise UnavailableError(
                "the server's seeding process was killed, perhaps for its memory"
            ) from None
        finally:
            flags[number % _RING] = number

    def stop(self) -> None:
        self._flags[_RETIRED] = 1
        self._pool.shutdown()

    def _submit(self, *arguments: Any) -> tuple[Future[Seeds], Any]:
        with self._lock:
            try:
                return self._pool.submit(_seed, *arguments), self._flags
            except BrokenProcessPool:
                self._flags[_RETIRED] = 1
                self._pool, self._flags = _new_pool()
                return self._pool.submit(_seed, *arguments), self._flags


def _new_pool() -> tuple[ProcessPoolExecutor, Any]:
    context = multiprocessing.get_context("spawn")  # gRPC does not survive a fork
    flags = context.RawArray("q", _RING + 1)
    return ProcessPoolExecutor(_PROCESSES, context, _begin, (flags,)), flags


def _begin(flags: Any) -> None:
    global _flags
    _flags = flags
    os.nice(15)
    # A terminal or a service manager sends these to every process, and calls are to finish.
    for number in (signal.SIGINT, signal.SIGHUP, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=_end_with_the_server, daemon=True).start()


def _end_with_the_server() -> None:
    server = multiprocessing.parent_process()
    while server and server.is_alive() and not _flags[_RETIRED]:
        server.join(0.2)
    os._exit(0)


def _seed(number: int, library: Library, request: SeedPopulationRequest) -> Seeds:
    with only_while(lambda: _flags[number % _RING] != number):
        check_wanted()
        return seed_population(library, request)
