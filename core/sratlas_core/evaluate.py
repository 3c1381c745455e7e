"""Evaluating trees on rows of data, in float64."""

import numpy as np

from sratlas_core.arrays import F64, I32, I64, Bools, plain
from sratlas_core.errors import unknown
from sratlas_core.jit import inner_kernel, kernel
from sratlas_core.operator_loops import address_of, apply
from sratlas_core.operators import OPERATORS
from sratlas_core.threads import parallel
from sratlas_core.trees import Kind, Symbol, Trees

_CONSTANT, _VARIABLE, _NO_VALUE = -1, -2, -3
_BLOCK = 256
"""Rows evaluated at a time, so that the stack stays in the processor's first cache."""


def evaluate(trees: Trees, X: F64, out: F64 | None = None, cancelling: bool = False) -> F64:
    """Return the (trees, rows) outputs. A tree that is `valueless` or empty gives NaN.

    With `cancelling`, a sum whose terms cancel but for rounding noise is exactly constant. That is
    judged on all the rows at once, so they must be few.
    """
    size = len(X) if cancelling else _BLOCK
    codes = np.array([_code(symbol, X.shape[1], cancelling) for symbol in trees.symbols], np.int64)
    folded = np.array([bool(s.operator and s.operator.variadic) for s in trees.symbols], bool)
    columns = np.array([symbol.column for symbol in trees.symbols], np.int32)
    used, columns[codes == _VARIABLE] = np.unique(columns[codes == _VARIABLE], return_inverse=True)
    data, values = plain(X.T[used], np.float64), plain(trees.values, np.float64)
    outputs = np.empty((len(trees), len(X))) if out is None else out

    def work(start: int, stop: int) -> None:
        offsets = trees.offsets[start : stop + 1]
        arrays = trees.nodes, values, offsets, codes, trees.arities, folded, columns
        _evaluate(*arrays, data, size, outputs[start:stop])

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

    found = trees.find(lambda symbol: not _has_value(symbol, columns))
    causes = {symbol: cause(symbol) for symbol in set(found.values())}
    return {tree: (symbol, causes[symbol]) for tree, symbol in found.items()}


def _has_value(symbol: Symbol, columns: int) -> bool:
    if symbol.kind == Kind.VARIABLE:
        return symbol.column < columns
    return symbol.kind == Kind.CONSTANT or symbol.operator is not None


def _code(symbol: Symbol, columns: int, cancelling: bool) -> int:
    """Return the address of an operator's loop, or a negative code for any other symbol."""
    if not _has_value(symbol, columns):
        return _NO_VALUE
    if symbol.kind == Kind.OPERATOR:
        return address_of(symbol.name, cancelling)
    return _CONSTANT if symbol.kind == Kind.CONSTANT else _VARIABLE


@kernel
def _evaluate(
    nodes: I32, values: F64, offsets: I64, codes: I64, arities: I32, folded: Bools, columns: I32,
    data: F64, size: int, outputs: F64,
) -> None:  # fmt: skip
    """Fill `outputs` (trees, rows) from `data` (columns, rows).

    Each entry of the stack is a block of `size` rows, and `starts` says where it lies in memory.
    """
    stack, starts = np.empty(0), np.empty(0, np.int64)
    for tree in range(len(outputs)):
        begin, end = offsets[tree], offsets[tree + 1]
        depth = _stack_depth(nodes, begin, end, codes, arities)
        if depth > len(starts):
            stack, starts = np.empty(2 * depth * size), np.empty(2 * depth, np.int64)
            for entry in range(len(starts)):
                starts[entry] = entry * size
        for row in range(0, outputs.shape[1], size):
            n, top, result = min(size, outputs.shape[1] - row), -1, outputs[tree, row:]
            if depth == 0:
                for i in range(n):
                    result[i] = np.nan
                continue
            for at in range(end - 1, begin - 1, -1):
                symbol, value = nodes[at], values[at]
                code, arity = codes[symbol], arities[symbol]
                if code < 0:
                    top += 1
                    block = stack[starts[top] :]
                    if code == _CONSTANT:
                        for i in range(n):
                            block[i] = value
                    else:
                        column = data[columns[symbol], row:]
                        for i in range(n):
                            block[i] = value * column[i]
                    continue
                first, last = starts[top], top - arity + 1
                if folded[symbol]:
                    for child in range(1, arity):
                        apply(code, stack, first, starts[top - child], 0, n)
                else:
                    apply(code, stack, first, starts[max(last, top - 1)], starts[last], n)
                starts[top], starts[last], top = starts[last], first, last
            block = stack[starts[0] :]
            for i in range(n):
                result[i] = block[i]


@inner_kernel
def _stack_depth(nodes: I32, begin: int, end: int, codes: I64, arities: I32) -> int:
    """Return the stack that one tree needs, or 0 if it has no value."""
    depth = deepest = 0
    for at in range(end - 1, begin - 1, -1):
        if codes[nodes[at]] == _NO_VALUE:
            return 0
        depth += 1 - arities[nodes[at]]
        deepest = max(deepest, depth)
    return deepest
