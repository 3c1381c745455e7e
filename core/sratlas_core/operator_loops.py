"""Each operator as a compiled loop over a block of rows.

A loop is compiled when a tree first has its operator, and kernels call it by its address. So the
wait for the first evaluation does not grow with the operator table.
"""

import threading
from functools import cache
from types import FunctionType
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, register_jitable

from sratlas_core.jit import callback
from sratlas_core.noise import NOISE
from sratlas_core.operators import OPERATORS

_ROWS = types.CPointer(types.float64)
_SIGNATURE = types.void(_ROWS, _ROWS, _ROWS, types.intp)
_compiling = threading.Lock()

function: Any = None
"""In each operator's copy of a loop, this name stands for that operator."""


def _unary(a: Any, b: Any, c: Any, n: int) -> None:
    for i in range(n):
        a[i] = function(a[i])


def _binary(a: Any, b: Any, c: Any, n: int) -> None:
    for i in range(n):
        a[i] = function(a[i], b[i])


def _ternary(a: Any, b: Any, c: Any, n: int) -> None:
    for i in range(n):
        a[i] = function(a[i], b[i], c[i])


def _cancelling(a: Any, b: Any, c: Any, n: int) -> None:
    """Add or subtract, and make the result exactly constant if only rounding noise varies in it."""
    largest = mean = squares = 0.0
    for i in range(n):
        largest = max(largest, abs(a[i]), abs(b[i]))
        a[i] = function(a[i], b[i])
        mean += a[i] / n
    for i in range(n):
        squares += ((a[i] - mean) / largest) ** 2
    if squares <= n * NOISE**2:
        for i in range(n):
            a[i] = mean if abs(mean) > NOISE * largest else 0.0


def address_of(name: str, cancelling: bool = False) -> int:
    """Return the address of an operator's loop, for `apply`."""
    with _compiling:
        return int(_loop(name, cancelling and name in ("add", "sub")).address)


@cache
def _loop(name: str, cancelling: bool) -> Any:
    row = OPERATORS[name]
    # A closure would be simpler, but numba cannot tell that one is the same in the next process.
    template = _cancelling if cancelling else (_unary, _binary, _ternary)[row.arity - 1]
    loop = FunctionType(template.__code__, globals() | {"function": _inlined(name)})
    loop.__qualname__ = f"loop{template.__name__}_{name}"
    return callback(loop, _SIGNATURE)


@cache
def _inlined(name: str) -> Any:
    meaning = OPERATORS[name].function
    meaning.__qualname__ = f"operator_{name}"  # cached machine code is linked by name
    return register_jitable(error_model="numpy", _nrt=False, forceinline=True)(meaning)


def _apply(typing: Any, address: Any, stack: Any, a: Any, b: Any, c: Any, n: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address, stack, *starts, n = arguments
        data = context.make_array(signature.args[1])(context, builder, stack).data
        shape = ir.FunctionType(ir.VoidType(), [data.type] * 3 + [n.type])
        rows = [builder.gep(data, [start]) for start in starts]
        builder.call(builder.inttoptr(address, shape.as_pointer()), [*rows, n])

    return types.void(types.int64, stack, *[types.intp] * 4), emit


apply = intrinsic(_apply)
"""`apply(address, stack, a, b, c, n)` runs a loop on n values from each of three places in the
stack's memory, and overwrites those at `a`. Places that it does not need are ignored."""
