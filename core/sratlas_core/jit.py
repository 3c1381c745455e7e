"""How kernels are compiled.

They release the GIL and run on `threads.parallel`. Numba's own `parallel=True` is never used: under
its workqueue layer, two threads entering such a kernel abort the process.
"""

import hashlib
import re
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile with IEEE arithmetic."""
    return _compile(function)


def inner_kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile a helper of an inner loop: inlined, and with no counting of references to arrays."""
    return _compile(function, _nrt=False, forceinline=True)


def summing_kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile with sums free to be reordered into SIMD lanes. NaN and infinity still work."""
    return _compile(function, fastmath={"reassoc", "contract"})


def _compile[F: Callable[..., Any]](function: F, **options: Any) -> F:
    """Numba's cache watches only a kernel's own file, and after an upgrade would keep old code from
    the others. It files by name, so the name gets a digest of them all."""
    function.__qualname__ += f"_{_digest(function.__module__)[:8]}"
    return cast(F, numba.njit(nogil=True, cache=True, error_model="numpy", **options)(function))


@cache
def _digest(module: str) -> str:
    """Digest a module's source, and that of all of ours that it imports from."""
    source = Path(sys.modules[module].__file__ or "").read_bytes()
    imported = re.findall(r"^from (sratlas\S+) import", source.decode(), re.MULTILINE)
    return hashlib.sha256(source + "".join(map(_digest, imported)).encode()).hexdigest()
