"""Deciding when a call may go ahead, so that the server stays within its memory budget.

A call first holds what its request takes as it arrives, and then what it needs to be answered.
Small calls and large ones have separate shares of the budget, and each share serves its calls in
order. So a large call never holds up a small one, and is never passed over.
"""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from sratlas_core.errors import BusyError, LimitError
from sratlas_core.threads import check_wanted
from sratlas_service.serving.memory import Budget, gigabytes, give_back

_POLL = 0.02
"""Seconds between looks at whether a waiting call is still wanted."""


class _Allowance:
    """An amount that calls share. A call that would exceed it is refused at once."""

    def __init__(self, what: str, most: int) -> None:
        self._what, self.most, self._lock = what, most, threading.Lock()
        self.used = 0

    def take(self, amount: int) -> None:
        with self._lock:
            if self.used + amount > self.most:
                raise BusyError(f"the server is busy: it takes {self.most:,} {self._what} at once")
            self.used += amount

    def give(self, amount: int) -> None:
        with self._lock:
            self.used -= amount

    @contextmanager
    def held(self, amount: int = 1) -> Iterator[None]:
        self.take(amount)
        try:
            yield
        finally:
            self.give(amount)


class _Share:
    """Bytes that calls wait for in a line.

    Only the first in line takes any, and it stays first until it has all that it needs. So it
    waits only for calls that are running, and calls never wait for each other in a circle.
    """

    def __init__(self, most: int) -> None:
        self.most, self.used = most, 0
        self._state, self._line = threading.Condition(), deque[Ticket]()

    def take(self, ticket: Ticket, amount: int) -> None:
        with self._state:
            if ticket not in self._line:
                self._line.append(ticket)
            while self._line[0] is not ticket or self.used + amount > self.most:
                self._state.wait(_POLL)
                check_wanted()
            self.used += amount

    def leave_line(self, ticket: Ticket, giving: int = 0) -> None:
        with self._state:
            if ticket in self._line:
                self._line.remove(ticket)
            self.used -= giving
            self._state.notify_all()


class Admission:
    """The room that a server has for calls."""

    def __init__(self, budget: Budget, max_calls: int) -> None:
        self.budget = budget
        self.calls = _Allowance("calls", max_calls)
        self.arriving = _Allowance("bytes of arriving requests", budget.arriving)
        self.small, self.large = _Share(budget.small), _Share(budget.large)
        # Large calls may wait for long, so they get only half of what small ones need to get in.
        self.large_calls = _Allowance("long or large calls", max(1, max_calls // 2))
        self.parked = _Allowance("bytes of waiting requests", budget.arriving // 2)

    @property
    def reserved(self) -> int:
        """The bytes that the calls under way hold."""
        return self.arriving.used + self.small.used + self.large.used

    @contextmanager
    def ticket(self) -> Iterator[Ticket]:
        """Give a call a place, and free all that it holds when the block ends."""
        with self.calls.held(), ExitStack() as stack:
            yield Ticket(self, stack)


class Ticket:
    """The memory that one call holds."""

    def __init__(self, admission: Admission, stack: ExitStack) -> None:
        self._room, self._stack = admission, stack
        self._share: _Share | None = None
        self._arriving = self._held = 0
        self.request = 0
        """The bytes that the decoded request takes."""
        stack.callback(self._free)

    def receive(self, size: int) -> None:
        """Make room for more of the request. Once that is large, this may wait."""
        self.request += size
        if self.request > self._room.arriving.most // 8:
            self._hold(self._room.large, self.request)
        else:
            self._room.arriving.take(size)
            self._arriving += size

    def admit(self, work: int, long: bool) -> None:
        """Wait until there is room for the request and `work` bytes more."""
        need, room = self.request + work, self._room
        small = not long and need <= room.small.most // 2
        share = self._share or (room.small if small else room.large)
        self._hold(share, need)
        share.leave_line(self)

    def _hold(self, share: _Share, need: int) -> None:
        room = self._room
        if need > share.most:
            raise LimitError(
                f"the call needs {gigabytes(need)} of memory or more, and the server's budget of "
                f"{gigabytes(room.budget.total)} allows {gigabytes(share.most)} for one call; "
                "split the call, or start the server with a larger --memory"
            )
        if share is room.large and not self._share:
            self._stack.enter_context(room.large_calls.held())
        self._share = share
        with room.parked.held(self._arriving if share is room.large else 0):
            share.take(self, need - self._held)
        room.arriving.give(self._arriving)
        self._arriving, self._held = 0, need

    def _free(self) -> None:
        if self._share is self._room.large:
            give_back()
        self._room.arriving.give(self._arriving)
        if self._share:
            self._share.leave_line(self, self._held)
