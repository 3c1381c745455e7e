"""A server's memory budget: its default, and how it is divided."""

import ctypes
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from sratlas_core.errors import InputError
from sratlas_core.threads import THREADS

GB = 10**9
LEAST = GB
"""The server, one worker and a few modest calls fit in this."""
_DEFAULT, _PER_THREAD = 4 * GB, GB // 2
_PROCESS = 3 * GB // 10
"""What the server or a worker takes at rest, mostly for numba and the compiled kernels."""
_VIEWS = 2**30
"""No more views than this are kept, whatever the budget."""
_TRIM = getattr(ctypes.CDLL(None), "malloc_trim", None)


@dataclass(frozen=True)
class Budget:
    """The shares of a server's memory, in bytes. The mapped files of the atlas are not counted."""

    total: int
    workers: int
    """How many worker processes it pays for."""
    views: int
    """For the views that are kept."""
    new_view: int
    """For the one view that is being made."""
    arriving: int
    """For requests that are still arriving or waiting."""
    small: int
    """For small calls, so that they never wait for a large one."""
    large: int
    """For large calls and long ones."""

    @staticmethod
    def of(total: int, new_view: int) -> Budget:
        """Divide `total` bytes, given how many it takes to make the largest view."""
        if total < LEAST:
            raise InputError(
                f"a server needs at least {gigabytes(LEAST)} of memory, not {gigabytes(total)}"
            )
        # A long call keeps about two cores busy. Workers get a quarter of the budget at most.
        workers = max(1, min(max(2, THREADS // 2), total // 4 // _PROCESS))
        spare = total - (1 + workers) * _PROCESS
        views, new_view = min(_VIEWS, spare // 5), min(new_view, 2 * spare // 5)
        calls = spare - views - new_view
        return Budget(total, workers, views, new_view, calls // 10, calls // 10, 8 * calls // 10)


def default_budget(root: Path = Path("/")) -> int:
    """Return 4 GB, or 0.5 GB a thread if that is more, as far as the machine or container allows.

    It leaves half of the machine to the GP runs, and a quarter of a container's limit as a margin.
    """
    wanted = max(_DEFAULT, THREADS * _PER_THREAD)
    limits = (3 * limit // 4 for limit in _cgroup_limits(root))
    return max(LEAST, min(wanted, psutil.virtual_memory().total // 2, *limits))


def gigabytes(size: float) -> str:
    return f"{size / GB:.3g} GB"


def give_back() -> None:
    """Return freed memory to the system. Otherwise glibc keeps it, separately for each thread."""
    if _TRIM:
        _TRIM(0)


def _cgroup_limits(root: Path) -> Iterator[int]:
    """Yield the limits of this process's control group and those above it, in version 1 or 2."""
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            if controllers in ("", "memory"):
                group = Path(name.lstrip("/"))
                file = "memory.limit_in_bytes" if controllers else "memory.max"
                for folder in (group, *group.parents):
                    with suppress(OSError, ValueError):  # it has no such file, or says "max"
                        yield int(
                            (root / "sys/fs/cgroup" / controllers / folder / file).read_text()
                        )
