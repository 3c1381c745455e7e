"""Running a stage's shards, in this process or on Dask."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from sratlas_core.errors import InputError, UnavailableError
from sratlas_core.threads import THREADS

Scheduler = Callable[[Callable[[int], None], Sequence[int]], Iterator[object]]
"""Calls a function on each number, and yields once for each that has finished."""

_WAIT = 30


@contextmanager
def scheduler_at(address: str | None) -> Iterator[Scheduler]:
    if address is None:
        # Shards use every core in their kernels. A second one fills the gaps between those.
        pool = ThreadPoolExecutor(min(2, THREADS))
        try:
            yield pool.map
        finally:
            pool.shutdown(cancel_futures=True)
        return
    try:
        from distributed import Client, KilledWorker, as_completed
    except ImportError:
        raise InputError('a scheduler needs Dask; install it with: pip install ".[dask]"') from None

    def run(function: Callable[[int], None], shards: Sequence[int]) -> Iterator[object]:
        for future in as_completed(client.map(function, shards, pure=False), client.loop):
            try:
                yield future.result()
            except KilledWorker:
                raise UnavailableError(
                    "every worker that took one of the shards died; give the workers more memory, "
                    "or lower --sample"
                ) from None

    try:
        client = Client(address, timeout=_WAIT / 3, set_as_default=False)
    except OSError, ValueError:
        raise UnavailableError(f"no Dask scheduler answers at {address}") from None
    with client:
        try:
            client.wait_for_workers(1, _WAIT)
        except TimeoutError:
            raise UnavailableError(f"the Dask scheduler at {address} has no workers") from None
        yield run
