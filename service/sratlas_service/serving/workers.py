"""The worker processes that answer long calls, which would hold the server's interpreter.

Each worker has its own link, and its own thread in the server. So a worker that is killed, at any
moment, costs at most the call that it was answering, and its thread starts another.
"""

import itertools
import os
import signal
import socket
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from sratlas_core.errors import DeadlineError, UnavailableError
from sratlas_core.threads import check_wanted
from sratlas_search.index import Index
from sratlas_service.serving.failure import Failure
from sratlas_service.serving.link import NUMBER, Link
from sratlas_service.serving.monitoring import log
from sratlas_service.serving.sharing import SharedAtlas

type LongCall = Callable[[Index, Any], Any]
"""What a worker runs: a function of the atlas's index and a request."""

_POLL = 0.02
"""Seconds between looks at whether a waiting call is still wanted."""
_IDLE_POLL = 0.2
"""Seconds between looks at whether an idle worker is still alive."""
_GRACE = 2.0
"""Seconds for a worker to drop a cancelled call before it is killed. A new one takes as long."""
_ATTEMPTS, _PAUSE = 3, 0.5
"""After so many failed starts in a row, so many seconds apart, long calls are refused."""


@dataclass(eq=False)
class _Job:
    atlas: SharedAtlas
    function: LongCall
    request: Any
    number: int = field(default_factory=itertools.count(1).__next__)
    process: _Process | None = None
    outcome: Any = None
    """The result, or an error to raise."""
    done: threading.Event = field(default_factory=threading.Event)

    def finish(self, outcome: Any) -> None:
        self.outcome = outcome
        self.done.set()


class _Process:
    """The server's side of one worker. Its methods raise OSError if the worker has died."""

    def __init__(self) -> None:
        ours, theirs = socket.socketpair()
        self._link, self._build_id = Link(ours), ""
        # A new interpreter, since gRPC does not survive a fork, and on the server's own modules.
        command = [sys.executable, "-P", "-m", f"{__package__}.worker", str(theirs.fileno())]
        with theirs:
            self.child = subprocess.Popen(
                command,
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            )

    def prepare(self, atlas: SharedAtlas) -> None:
        """Return once the worker has the atlas, and is waiting for a request."""
        if atlas.build_id == self._build_id:
            self._link.send(None)
        else:
            self._link.send(atlas.description, atlas.descriptors)
        self._link.receive()
        self._build_id = atlas.build_id

    def answer(self, job: _Job) -> Any:
        self._link.send((job.number, job.function, job.request))
        return self._link.receive()[0]

    def cancel(self, job: _Job) -> None:
        assert self.child.stdin
        with suppress(OSError, ValueError):  # it has died, or been closed
            self.child.stdin.write(NUMBER.pack(job.number))

    def close(self) -> None:
        with self.child:
            self.child.kill()
        self._link.close()


class Workers:
    """Up to `most` workers. One starts at once, and the others when calls have to wait.

    Parameters
    ----------
    most : int
        The number of long calls that run at once. Further ones wait their turn.
    warm : function
        The call that each new worker answers first, with no request, to load its kernels.
    changed : function
        Called whenever `ready` may have changed.
    """

    def __init__(self, most: int, warm: LongCall, changed: Callable[[], None]) -> None:
        self._most, self._warm, self._changed = most, warm, changed
        self._state = threading.Condition()
        self._waiting: deque[_Job] = deque()
        self._threads: list[threading.Thread] = []
        self._processes: set[_Process] = set()
        self._warmed: set[_Process] = set()
        self._calls = self._failed_starts = 0
        self._stopped = False

    @property
    def ready(self) -> bool:
        """Whether long calls can be answered: a worker is running, or one is being replaced."""
        return bool(self._warmed) or self._failed_starts < _ATTEMPTS

    @property
    def pids(self) -> list[int]:
        """The process ids of the workers, including those that are starting."""
        with self._state:
            return [process.child.pid for process in self._processes]

    def start(self, atlas: SharedAtlas) -> None:
        """Start the first worker if there is none, and have new ones warm up on this atlas."""
        with self._state:
            self._atlas = atlas
            if not self._threads:
                self._add_thread()

    def wait(self) -> None:
        """Return once a worker has warmed up."""
        with self._state:
            while not self._warmed:
                self._check_ready()
                self._state.wait(_IDLE_POLL)

    def run(self, atlas: SharedAtlas, function: LongCall, request: Any) -> Any:
        """Return `function(index, request)` from a worker, for as long as the call is wanted."""
        job = _Job(atlas, function, request)
        with self._state:
            self._waiting.append(job)
            self._calls += 1
            if len(self._threads) < min(self._calls, self._most):
                self._add_thread()
            self._state.notify_all()
        try:
            while not job.done.wait(_POLL):
                check_wanted()
                self._check_ready()
        finally:
            self._withdraw(job)
        try:
            if isinstance(job.outcome, BaseException):
                raise job.outcome
            return job.outcome
        finally:
            job.outcome = None  # an error refers to this frame, and that cycle would hold memory

    def stop(self) -> None:
        """Refuse the calls that wait, and only then end the workers and the calls they are on."""
        with self._state:
            self._stopped = True
            while self._waiting:
                self._waiting.pop().finish(UnavailableError("the server is stopping"))
            for process in self._processes:
                process.child.kill()
            self._state.notify_all()
        for thread in self._threads:
            thread.join()

    def _check_ready(self) -> None:
        if self._stopped:
            raise UnavailableError("the server is stopping")
        if not self.ready:
            raise UnavailableError("the server cannot start a worker process; see its log")

    def _withdraw(self, job: _Job) -> None:
        """Return once no worker spends time or memory on a job."""
        with self._state:
            self._calls -= 1
            if job in self._waiting:
                self._waiting.remove(job)
            process, job.process = job.process, None
        if process and not job.done.is_set():
            process.cancel(job)
            if not job.done.wait(_GRACE):
                with self._state:
                    if not job.done.is_set():
                        process.child.kill()

    def _add_thread(self) -> None:
        self._threads.append(threading.Thread(target=self._keep_one, name="worker", daemon=True))
        self._threads[-1].start()

    def _keep_one(self) -> None:
        """Keep one worker running until the server stops."""
        # A terminal or a service manager sends these to every process, and calls are to finish.
        # A worker inherits this thread's mask, which so protects it from its first moment.
        signal.pthread_sigmask(signal.SIG_BLOCK, (signal.SIGINT, signal.SIGHUP, signal.SIGTERM))
        while not self._stopped:
            process = None
            try:
                process = _Process()
                self._warm_up(process)
                while self._answer_next(process):
                    pass
            except OSError:
                pass  # it was killed, or could not start
            except Exception as error:
                log.error("a worker process failed with %s", Failure.of(error))
            self._retire(process)

    def _warm_up(self, process: _Process) -> None:
        with self._state:
            self._processes.add(process)
            if self._stopped:
                process.child.kill()
        process.prepare(atlas := self._atlas)
        if isinstance(outcome := process.answer(_Job(atlas, self._warm, None)), Exception):
            raise outcome
        with self._state:
            self._warmed.add(process)
            self._failed_starts = 0
            self._state.notify_all()
        self._changed()

    def _answer_next(self, process: _Process) -> bool:
        """Answer the oldest waiting call. Return False if the worker is no longer of use."""
        with self._state:
            while not self._waiting:
                if self._stopped or process.child.poll() is not None:
                    return False
                self._state.wait(_IDLE_POLL)
            job = self._waiting.popleft()
            job.process = process
        try:
            process.prepare(job.atlas)
        except OSError:  # the worker died while it was idle, so the call is still to be tried
            with self._state:
                if job.process and not self._stopped:
                    job.process = None
                    self._waiting.appendleft(job)
                    self._state.notify_all()
                else:
                    job.finish(DeadlineError("the call was cancelled"))
            return False
        outcome = UnavailableError("the server's worker process was killed, perhaps for its memory")
        try:
            outcome = process.answer(job)
        finally:
            with self._state:
                job.finish(outcome)
        return True

    def _retire(self, process: _Process | None) -> None:
        with self._state:
            failed = process not in self._warmed
            self._failed_starts += failed
            self._warmed -= {process}
            self._processes -= {process}
        if process:
            process.close()
        if not self._stopped:
            status = process.child.returncode if process else "none"
            log.warning("a worker process ended (exit status %s); starting another", status)
            self._changed()
            with self._state:
                self._state.wait_for(lambda: self._stopped, _PAUSE * failed)
