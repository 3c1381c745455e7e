"""How kernels are compiled.

They release the GIL and run on `threads.parallel`. Numba's own `parallel=True` is never used: under
its workqueue layer, two threads entering such a kernel abort the process.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS = {"nogil": True, "cache": True, "error_model": "numpy"}


def kernel(function: F) -> F:
    """Compile with IEEE arithmetic."""
    return cast(F, numba.njit(**_OPTIONS)(function))


def inner_kernel(function: F) -> F:
    """Compile a helper of an inner loop: inlined, and with no counting of references to arrays."""
    return cast(F, numba.njit(_nrt=False, forceinline=True, **_OPTIONS)(function))


def summing_kernel(function: F) -> F:
    """Compile with sums free to be reordered into SIMD lanes. NaN and infinity still work."""
    return cast(F, numba.njit(fastmath={"reassoc", "contract"}, **_OPTIONS)(function))
