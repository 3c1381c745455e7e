"""Evaluating trees on rows of data, in float64."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numba.extending import register_jitable

from sratlas_core.arrays import F64, I32, I64, plain
from sratlas_core.errors import unknown
from sratlas_core.jit import kernel
from sratlas_core.operators import OPERATORS, Operator
from sratlas_core.threads import parallel
from sratlas_core.trees import Kind, Symbol, Trees

_CODES = {name: code for code, name in enumerate(OPERATORS)}
_CONSTANT, _VARIABLE, _NO_VALUE = -1, -2, -3
_BLOCK = 256
"""Rows evaluated at a time, so that the stack stays in the processor's first cache."""


def evaluate(trees: Trees, X: F64, out: F64 | None = None) -> F64:
    """Return the (trees, rows) outputs. A tree that is `valueless` or empty gives NaN."""
    codes = np.array([_code(symbol, X.shape[1]) for symbol in trees.symbols], np.int32)
    columns = np.array([symbol.column for symbol in trees.symbols], np.int32)
    used, columns[codes == _VARIABLE] = np.unique(columns[codes == _VARIABLE], return_inverse=True)
    data, values = plain(X.T[used], np.float64), plain(trees.values, np.float64)
    outputs = np.empty((len(trees), len(X))) if out is None else out

    def work(start: int, stop: int) -> None:
        offsets = trees.offsets[start : stop + 1]
        arrays = trees.nodes, values, offsets, codes, trees.arities, columns
        _evaluate(*arrays, data, outputs[start:stop])

    cost = (len(trees.nodes) + 1) * (len(X) + 16) / max(1, len(trees))
    parallel(work, len(trees), int(300_000 / cost))
    return outputs


def valueless(trees: Trees, columns: int) -> dict[int, tuple[Symbol, str]]:
    """Find the trees with an opaque symbol or a variable beyond the data, and say which."""

    def cause(symbol: Symbol) -> str:
        if symbol.kind == Kind.VARIABLE:
            return f"it uses column {symbol.column} (counting from 0), of {columns} in all"
        if symbol.arity == 0:
            return f"unknown variable {symbol.name[:80]!r}; variables must list the columns' names"
        if symbol.name in OPERATORS:
            return f"the meaning of {symbol.name!r} with {symbol.arity} argument(s) is not known"
        return unknown("operator", symbol.name, OPERATORS)

    found = trees.find(lambda symbol: _code(symbol, columns) == _NO_VALUE)
    causes = {symbol: cause(symbol) for symbol in set(found.values())}
    return {tree: (symbol, causes[symbol]) for tree, symbol in found.items()}


def _code(symbol: Symbol, columns: int) -> int:
    if symbol.kind == Kind.CONSTANT:
        return _CONSTANT
    if symbol.kind == Kind.VARIABLE and symbol.column < columns:
        return _VARIABLE
    return _CODES[symbol.name] if symbol.operator else _NO_VALUE


def _inlined(function: Callable[..., Any], name: str) -> Any:
    function.__qualname__ = name  # cached machine code is linked by name
    return register_jitable(error_model="numpy", _nrt=False)(function)


def _dispatch(rows: Sequence[Operator]) -> Any:
    """Compile the table into `apply(code, stack, a, b, c, n)`, which overwrites `stack[a, :n]`."""
    if len(rows) > 1:
        half = len(rows) // 2
        lower, upper, split = (
            _dispatch(rows[:half]),
            _dispatch(rows[half:]),
            _CODES[rows[half].name],
        )

        def branch(code: int, stack: F64, a: int, b: int, c: int, n: int) -> None:
            if code < split:
                lower(code, stack, a, b, c, n)
            else:
                upper(code, stack, a, b, c, n)

        return _inlined(branch, f"branch_{split}")
    function = _inlined(rows[0].function, f"operator_{rows[0].name}")

    def unary(code: int, stack: F64, a: int, b: int, c: int, n: int) -> None:
        x = stack[a]
        for i in range(n):
            x[i] = function(x[i])

    def binary(code: int, stack: F64, a: int, b: int, c: int, n: int) -> None:
        x, y = stack[a], stack[b]
        for i in range(n):
            x[i] = function(x[i], y[i])

    def ternary(code: int, stack: F64, a: int, b: int, c: int, n: int) -> None:
        x, y, z = stack[a], stack[b], stack[c]
        for i in range(n):
            x[i] = function(x[i], y[i], z[i])

    return _inlined((unary, binary, ternary)[rows[0].arity - 1], f"apply_{rows[0].name}")


_apply = _dispatch(list(OPERATORS.values()))
_TERNARY = tuple(_CODES[name] for name, row in OPERATORS.items() if row.arity == 3)


@kernel
def _stack_depth(nodes: I32, codes: I32, arities: I32) -> int:
    """Return the stack that one tree needs, or 0 if it has no value."""
    depth = deepest = 0
    for node in nodes[::-1]:
        if codes[node] == _NO_VALUE:
            return 0
        depth += 1 - arities[node]
        deepest = max(deepest, depth)
    return deepest


@kernel
def _evaluate(
    nodes: I32, values: F64, offsets: I64, codes: I32, arities: I32, columns: I32,
    data: F64, outputs: F64,
) -> None:  # fmt: skip
    """Fill `outputs` (trees, rows) from `data` (columns, rows)."""
    stack, slots = np.empty((32, _BLOCK)), np.arange(32)
    for tree in range(len(outputs)):
        begin, end = offsets[tree], offsets[tree + 1]
        depth = _stack_depth(nodes[begin:end], codes, arities)
        if depth == 0:
            outputs[tree] = np.nan
            continue
        if depth > len(stack):
            stack, slots = np.empty((depth, _BLOCK)), np.arange(depth)
        for row in range(0, outputs.shape[1], _BLOCK):
            n, top = min(_BLOCK, outputs.shape[1] - row), -1
            for at in range(end - 1, begin - 1, -1):
                code, arity, value = codes[nodes[at]], arities[nodes[at]], values[at]
                if code < 0:
                    top += 1
                    slot = slots[top]
                    if code == _CONSTANT:
                        for i in range(n):
                            stack[slot, i] = value
                    else:
                        column = data[columns[nodes[at]], row:]
                        for i in range(n):
                            stack[slot, i] = value * column[i]
                    continue
                first = slots[top]
                if arity == 1:
                    _apply(code, stack, first, 0, 0, n)
                elif code in _TERNARY:
                    _apply(code, stack, first, slots[top - 1], slots[top - 2], n)
                else:
                    for child in range(1, arity):
                        _apply(code, stack, first, slots[top - child], 0, n)
                slots[top] = slots[top - arity + 1]
                top -= arity - 1
                slots[top] = first
            result = outputs[tree, row:]
            for i in range(n):
                result[i] = stack[slots[0], i]
