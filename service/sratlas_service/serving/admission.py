"""Refusing at once what the server has no room for, so that nothing queues up unseen."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sratlas_core.errors import BusyError


class Allowance:
    """An amount that the calls under way share."""

    def __init__(self, what: str, most: int) -> None:
        self._what, self._most, self._lock = what, most, threading.Lock()
        self.used = 0

    @contextmanager
    def held(self, amount: int = 1) -> Iterator[Callable[[int], None]]:
        """Hold an amount during the block, which gets a function to take more."""
        taken = 0

        def take(more: int) -> None:
            nonlocal taken
            with self._lock:
                if self.used + more > self._most:
                    raise BusyError(
                        f"the server is busy: it takes {self._most:,} {self._what} at once"
                    )
                self.used, taken = self.used + more, taken + more

        try:
            take(amount)
            yield take
        finally:
            with self._lock:
                self.used -= taken
