"""How kernels are compiled.

They release the GIL and run on `threads.parallel`. Numba's own `parallel=True` is never used: under
its workqueue layer, two threads entering such a kernel abort the process.
"""

import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, cast

import numba
from numba.core import event
from numba.extending import register_jitable

from sratlas_core.kernel_cache import source_digest

NOTICE = "Compiling sratlas's kernels for this machine, which takes some seconds the first time."

_REORDERED = {"reassoc", "contract"}


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile with IEEE arithmetic."""
    return _compile(function)


def summing_kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile with sums free to be reordered into SIMD lanes. NaN and infinity still work."""
    return _compile(function, fastmath=_REORDERED)


def inner_kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile a helper of an inner loop: inlined, and with no counting of references to arrays."""
    return _compile(function, _nrt=False, forceinline=True)


def borrowing_kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile like `summing_kernel`, for one that makes no array and so counts no references."""
    return _compile(function, fastmath=_REORDERED, _nrt=False)


def template_kernel[F: Callable[..., Any]](function: F) -> F:
    """Mark a kernel that takes other kernels as arguments.

    Its code is copied into each caller and compiled there, which lets numba cache the result.
    """
    return cast(F, numba.njit(inline="always")(function))


def part_of_callbacks[F: Callable[..., Any]](function: F, reordered: bool = False) -> F:
    """Let callbacks call a plain function, which is inlined into them."""
    fastmath = _REORDERED if reordered else False
    options = {"error_model": "numpy", "_nrt": False, "forceinline": True, "fastmath": fastmath}
    return cast(F, register_jitable(**options)(function))


def callback(function: Callable[..., Any], signature: Any) -> Any:
    """Compile a C function now, which kernels can call at its `address`."""
    options = {"error_model": "numpy", "_nrt": False}
    return _cached(lambda cache: numba.cfunc(signature, cache=cache, **options), function)


def _compile[F: Callable[..., Any]](function: F, **options: Any) -> F:
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    return cast(F, _cached(lambda cache: numba.njit(cache=cache, **options), function))


def _cached(compiler: Callable[[bool], Any], function: Callable[..., Any]) -> Any:
    function.__qualname__ += f"_{source_digest(function.__module__)}"
    with suppress(RuntimeError):  # numba can write nowhere, so each process compiles for itself
        return compiler(True)(function)
    return compiler(False)(function)


class _Announcer(event.Listener):  # type: ignore[misc]
    """Says what the user is waiting for. Loading a kernel from the cache sends no event."""

    def on_start(self, started: Any) -> None:
        if str(started.data["dispatcher"].py_func.__module__).startswith("sratlas"):
            _announce()

    def on_end(self, ended: Any) -> None:
        pass


@cache
def _announce() -> None:
    logging.getLogger("sratlas").warning(NOTICE)


event.register("numba:compile", _Announcer())
