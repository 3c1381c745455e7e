"""Keeping Python's garbage collector out of the search's inner loops."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def uncollected() -> Iterator[None]:
    """Put off garbage collection until the end of a short step.

    Models are many small tuples with no cycles. Scanning them again and again takes a tenth of the
    search's time, during which no other thread can run Python.
    """
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()
