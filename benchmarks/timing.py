"""Timing rivals in turns, and a real server to time against."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from timeit import timeit

import numpy as np

COMMAND = str(Path(sys.executable).with_name("sratlas"))


def milliseconds(*rivals: Callable[[], object], rounds: int = 7, calls: int = 1) -> list[float]:
    """Return each one's median time. They take turns of `calls` calls, after a round to warm up."""
    times = np.empty((rounds + 1, len(rivals)))
    for turn, rival in np.ndindex(times.shape):
        time.sleep(0.15)  # the threads of BLAS and OpenMP spin for a while after their work
        times[turn, rival] = timeit(rivals[rival], "import gc; gc.enable()", number=calls) / calls
    return list(1000 * np.median(times[1:], axis=0))


@contextmanager
def serving(atlas: str) -> Iterator[str]:
    """Yield the address of a server in another process, once it is ready."""
    command = [COMMAND, "serve", atlas]
    with subprocess.Popen([*command, "--listen=127.0.0.1:0"], stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout
            yield server.stdout.readline().split()[-1].decode()
        finally:
            server.terminate()


def run_command(*arguments: object) -> tuple[float, float]:
    """Run `sratlas`, and return its seconds and its peak resident gigabytes."""
    start = time.perf_counter()
    command = [COMMAND, *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return time.perf_counter() - start, usage.ru_maxrss / 1e6
