"""Watching a fit: its progress bar, its time budget, and Ctrl-C."""

import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from sratlas_search.finding.findings import Findings, Progress

_QUIET = 2.0
"""A fit shows no progress for this many seconds, so a short one prints nothing."""
_REFRESH = 1.0
"""The best formula so far is shown this often, in seconds, since it takes some work to get."""
_BAR = "{percentage:3.0f}%|{bar:12}| {elapsed} {desc}"


class Watch:
    """One whole fit, with all its searches. Each takes a stretch of the way from 0 to 1."""

    def __init__(self, max_time: float | None, bar: Any, compiling: Any) -> None:
        self.interrupted = False
        self._timed_out = False
        self._max_time, self._bar, self._compiling = max_time, bar, compiling
        self._started, self._shown = time.monotonic(), 0.0

    @property
    def stop(self) -> str:
        """Say what has cut a search short, if anything has."""
        return "Ctrl-C" if self.interrupted else "the time limit" if self._timed_out else ""

    def is_over(self, point: float) -> bool:
        """Tell whether the work up to a point of the way must end now."""
        late = self._share_of_time() >= point
        self._timed_out |= late
        return late or self.interrupted

    def progress(self, start: float, end: float, describe: Callable[[Findings], str]) -> Progress:
        """Make the callback for a search that takes the stretch from `start` to `end`."""

        def report(spent: float, so_far: Callable[[], Findings]) -> bool:
            if not self._bar.disable:
                if (now := time.monotonic() - self._started) > self._shown + _REFRESH:
                    self._shown = now
                    self._bar.set_description_str(describe(so_far()), refresh=False)
                done = min(max(start + spent * (end - start), self._share_of_time()), 1.0)
                self._bar.update(max(done - self._bar.n, 0.0))
            return not self.is_over(end)

        return report

    def _share_of_time(self) -> float:
        """Compiling happens once on a machine, and does not count."""
        if self._max_time is None:
            return 0.0
        compiling: float = self._compiling.duration if self._compiling.done else 0.0
        return (time.monotonic() - self._started - compiling) / self._max_time

    def _interrupt(self, *_: object) -> None:
        """The first Ctrl-C ends the search, and a second one raises `KeyboardInterrupt`."""
        self.interrupted = True
        signal.signal(signal.SIGINT, signal.default_int_handler)


@contextmanager
def watching(max_time: float | None, verbose: bool | None) -> Iterator[Watch]:
    """Watch a fit. Unless `verbose` decides, progress is shown in a terminal or a notebook."""
    from numba.core import event
    from tqdm import tqdm

    hidden = not verbose if verbose is not None else False if "ipykernel" in sys.modules else None
    delay = 0.0 if verbose else _QUIET
    with ExitStack() as stack:
        bar = tqdm(total=1.0, disable=hidden, delay=delay, leave=False, miniters=0, bar_format=_BAR)
        compiling = event.install_listener("numba:compile", event.TimingListener())
        watch = Watch(max_time, stack.enter_context(bar), stack.enter_context(compiling))
        # A program that has its own use for Ctrl-C keeps it.
        usual = signal.getsignal(signal.SIGINT) is signal.default_int_handler
        if usual and threading.current_thread() is threading.main_thread():
            stack.callback(signal.signal, signal.SIGINT, signal.default_int_handler)
            signal.signal(signal.SIGINT, watch._interrupt)
        yield watch
