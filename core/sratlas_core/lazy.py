"""Kernels that also run as plain Python, where loading numba would take longer than their work."""

import sys
from collections.abc import Callable
from functools import cache
from typing import Any

_PLAIN = 20_000


def worth_compiling(steps: int) -> bool:
    return steps > _PLAIN or "numba" in sys.modules


@cache
def compiled[F: Callable[..., Any]](function: F, *helpers: Callable[..., Any]) -> F:
    """Compile a function, along with the helpers that it calls."""
    from numba.extending import register_jitable

    from sratlas_core.jit import kernel

    for helper in helpers:
        register_jitable(_nrt=False)(helper)
    return kernel(function)
