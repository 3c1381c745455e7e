"""Kernels that also run as plain Python, where loading numba would take longer than their work."""

from collections.abc import Callable
from functools import cache
from typing import Any

_PLAIN = 20_000
"""Steps that a process runs as plain Python, which takes about as long as loading a kernel."""
_steps = 0


def worth_compiling(steps: int) -> bool:
    """Count the steps of one more call, and say whether it should use the compiled kernel."""
    global _steps
    _steps += steps
    return _steps > _PLAIN


@cache
def compiled[F: Callable[..., Any]](function: F, *helpers: Callable[..., Any]) -> F:
    """Compile a function, along with the helpers that it calls."""
    from numba.extending import register_jitable

    from sratlas_core.jit import kernel

    for helper in helpers:
        register_jitable(_nrt=False)(helper)
    return kernel(function)
