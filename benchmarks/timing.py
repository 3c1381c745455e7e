"""Timing rivals in turns, and a real server to time against."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from timeit import timeit
from typing import IO

import numpy as np

COMMAND = str(Path(sys.executable).with_name("sratlas"))
# A child inherits its parent's peak, so a small process starts the command.
_MEASURE = """import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


def milliseconds(*rivals: Callable[[], object], rounds: int = 7, calls: int = 1) -> list[float]:
    """Return each one's median time. They take turns of `calls` calls, after a round to warm up."""
    times = np.empty((rounds + 1, len(rivals)))
    for turn, rival in np.ndindex(times.shape):
        time.sleep(0.15)  # the threads of BLAS and OpenMP spin for a while after their work
        times[turn, rival] = timeit(rivals[rival], "import gc; gc.enable()", number=calls) / calls
    return list(1000 * np.median(times[1:], axis=0))


@contextmanager
def serving(
    path: object, *options: object, log: IO[str] | int = subprocess.DEVNULL, **environment: str
) -> Iterator[tuple[subprocess.Popen[str], str]]:
    """Yield a server's process and its address, once it is ready."""
    command = [COMMAND, "serve", str(path), "--listen=127.0.0.1:0", *map(str, options)]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=log, text=True, env=os.environ | environment
    ) as process:
        try:
            assert process.stdout
            yield process, process.stdout.readline().split()[-1]
        finally:
            process.kill()


def peak_gigabytes(process: int | str = "self") -> float:
    """Return a process's peak resident memory since this was last asked, mapped files included."""
    status = Path(f"/proc/{process}/status").read_text()
    Path(f"/proc/{process}/clear_refs").write_text("5")
    return int(status.partition("VmHWM:")[2].split()[0]) / 1e6


def run_command(*arguments: object) -> tuple[float, float]:
    """Run `sratlas`, and return its seconds and its peak resident gigabytes."""
    command = [sys.executable, "-c", _MEASURE, COMMAND, *map(str, arguments)]
    seconds, kilobytes = subprocess.check_output(command, stderr=subprocess.DEVNULL).split()
    return float(seconds), int(kilobytes) / 1e6
