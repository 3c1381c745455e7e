"""Running kernels on all cores, and stopping a call that is no longer wanted."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any

import numba

from sratlas_core.errors import DeadlineError

THREADS: int = numba.config.NUMBA_NUM_THREADS

_wanted: ContextVar[Callable[[], bool]] = ContextVar("wanted", default=lambda: True)


@contextmanager
def only_while(wanted: Callable[[], bool]) -> Iterator[None]:
    """Make `check_wanted` and `parallel` raise `DeadlineError` once `wanted()` is false."""
    token = _wanted.set(wanted)
    try:
        yield
    finally:
        _wanted.reset(token)


def check_wanted() -> None:
    if not _wanted.get()():
        raise DeadlineError("the call was cancelled or ran past its deadline")


def parallel(work: Callable[[int, int], object], count: int, grain: int) -> None:
    """Call `work(start, stop)` on pieces of `range(count)`, of `grain` items each.

    The caller takes pieces too, so a call moves on even while others occupy the whole pool.
    """
    grain = max(1, int(grain))
    starts, works = iter(range(0, count, grain)), [work]

    def drain() -> None:
        try:
            for start in starts:
                check_wanted()
                works[0](start, min(start + grain, count))
        finally:
            for _ in starts:  # after a failure, leave nothing for the other threads
                pass

    wanted = min(THREADS, -(-count // grain)) - 1
    helpers = [_pool().submit(copy_context().run, drain) for _ in range(wanted)]
    try:
        drain()
    finally:
        for helper in helpers:
            if not helper.cancel():
                helper.result()
        works.clear()  # a cancelled helper stays queued, and must not keep the call's arrays alive


def side_by_side[A, B](first: Callable[[], A], second: Callable[[], B]) -> tuple[A, B]:
    """Return the results of two jobs, which run at once if a thread is free."""
    jobs, results = (first, second), dict[int, Any]()
    parallel(lambda job, _: results.update({job: jobs[job]()}), 2, 1)
    return results[0], results[1]


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(max(1, THREADS - 1), thread_name_prefix="sratlas")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # threads do not survive a fork
