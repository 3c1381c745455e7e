"""Each operator as compiled loops over a block of rows: for its values, and for its derivatives.

A loop is compiled when a tree first has its operator, and kernels call it by its address. So the
wait for the first evaluation does not grow with the operator table.
"""

import threading
from collections.abc import Callable
from functools import cache
from types import FunctionType
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from sratlas_core.elementary import FUNCTIONS
from sratlas_core.jit import callback, part_of_callbacks
from sratlas_core.noise import NOISE
from sratlas_core.operators import OPERATORS

_ROWS = types.CPointer(types.float64)
_compiling = threading.Lock()

function: Any = None
"""In each operator's copy of a loop, this name stands for that operator."""
slopes: Any = None
"""And this one stands for its derivatives."""

for _helper in FUNCTIONS:
    part_of_callbacks(_helper, reordered=True)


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


def _unary_slopes(y: Any, a: Any, b: Any, c: Any, n: int) -> None:
    for i in range(n):
        value = function(a[i])
        y[i], a[i] = value, slopes(value, a[i])


def _binary_slopes(y: Any, a: Any, b: Any, c: Any, n: int) -> None:
    for i in range(n):
        value = function(a[i], b[i])
        y[i], (a[i], b[i]) = value, slopes(value, a[i], b[i])


def _ternary_slopes(y: Any, a: Any, b: Any, c: Any, n: int) -> None:
    for i in range(n):
        value = function(a[i], b[i], c[i])
        y[i], (a[i], b[i], c[i]) = value, slopes(value, a[i], b[i], c[i])


_LEVEL = (lambda y, a: 0.0, lambda y, a, b: (0.0, 0.0), lambda y, a, b, c: (0.0, 0.0, 0.0))
"""The derivatives of an operator that changes only by jumps, for each arity."""


def address_of(name: str, cancelling: bool = False) -> int:
    """Return the address of the loop for an operator's values, for `apply`."""
    with _compiling:
        return int(_value_loop(name, cancelling and name in ("add", "sub")).address)


def slopes_address_of(name: str) -> int:
    """Return the address of the loop for an operator's derivatives, for `differentiate`."""
    with _compiling:
        return int(_slopes_loop(name).address)


@cache
def _value_loop(name: str, cancelling: bool) -> Any:
    row = OPERATORS[name]
    template = _cancelling if cancelling else (_unary, _binary, _ternary)[row.arity - 1]
    return _compiled(template, name, function=_inlined(row.function, f"operator_{name}", False))


@cache
def _slopes_loop(name: str) -> Any:
    row = OPERATORS[name]
    return _compiled(
        (_unary_slopes, _binary_slopes, _ternary_slopes)[row.arity - 1],
        name,
        function=_inlined(row.fast or row.function, f"fast_{name}", True),
        slopes=_inlined(row.slopes or _LEVEL[row.arity - 1], f"slopes_{name}", True),
    )


def _compiled(template: Callable[..., None], name: str, **parts: Any) -> Any:
    # A closure would be simpler, but numba cannot tell that one is the same in the next process.
    loop = FunctionType(template.__code__, globals() | parts)
    loop.__qualname__ = f"loop{template.__name__}_{name}"
    return callback(loop, types.void(*[_ROWS] * (template.__code__.co_argcount - 1), types.intp))


@cache
def _inlined(meaning: Callable[..., Any], name: str, reordered: bool) -> Any:
    copy = FunctionType(meaning.__code__, meaning.__globals__)
    copy.__qualname__ = name  # cached machine code is linked by name
    return part_of_callbacks(copy, reordered)


def _call(builder: Any, address: Any, rows: list[Any], n: Any) -> None:
    shape = ir.FunctionType(ir.VoidType(), [*(row.type for row in rows), n.type])
    builder.call(builder.inttoptr(address, shape.as_pointer()), [*rows, n])


def _apply(typing: Any, address: Any, stack: Any, a: Any, b: Any, c: Any, n: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address, stack, *starts, n = arguments
        data = context.make_array(signature.args[1])(context, builder, stack).data
        _call(builder, address, [builder.gep(data, [start]) for start in starts], n)

    return types.void(types.int64, stack, *[types.intp] * 4), emit


def _differentiate(typing: Any, address: Any, y: Any, a: Any, b: Any, c: Any, n: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        arrays = zip(signature.args[1:-1], arguments[1:-1], strict=True)
        rows = [context.make_array(kind)(context, builder, array).data for kind, array in arrays]
        _call(builder, arguments[0], rows, arguments[-1])

    return types.void(types.int64, y, a, b, c, types.intp), emit


differentiate = intrinsic(_differentiate)
"""`differentiate(address, y, a, b, c, n)` writes an operator's first n values to `y`, and replaces
each of its arguments by the derivative by that argument. The arrays must be contiguous, and those
that it does not need are ignored."""

apply = intrinsic(_apply)
"""`apply(address, stack, a, b, c, n)` runs a loop on n values from each of three places in the
stack's memory, and overwrites those at `a`. Places that it does not need are ignored."""
