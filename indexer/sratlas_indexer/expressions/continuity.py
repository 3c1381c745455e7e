"""Proving that terms are finite and continuous throughout a box, by interval arithmetic."""

import math

import numpy as np

from sratlas_core.arrays import F64, I32, I64, Bools
from sratlas_core.intervals import FUNCTIONS, INV, LOG, SIN, SQRT, image
from sratlas_core.jit import kernel
from sratlas_core.threads import parallel
from sratlas_core.trees import Kind, Trees
from sratlas_search.expressions.terms import Terms

_NAMES = (*FUNCTIONS, "cos", "add", "mul", "div", "pow")
_COS, _ADD, _MUL, _DIV, _POW, _CONSTANT, _VARIABLE = range(len(FUNCTIONS), len(_NAMES) + 2)
_BOXES, _DEPTH = 20_000, 48
_LARGEST = 1e300
"""Terms under this have finite sums."""


def continuous(terms: Terms, box: F64) -> Bools:
    """Return which of the grammar's terms are proven so in a (variables, 2) box."""
    proven, symbols = np.empty(len(terms), bool), terms.trees(np.zeros(0, np.int64)).symbols
    leaves = {Kind.CONSTANT: _CONSTANT, Kind.VARIABLE: _VARIABLE}
    codes = np.array([leaves.get(s.kind) or _NAMES.index(s.name) for s in symbols], np.int32)
    columns = np.array([symbol.column for symbol in symbols], np.int32)

    def work(start: int, stop: int) -> None:
        trees: Trees = terms.trees(np.arange(start, stop))
        arrays = codes[trees.nodes], columns[trees.nodes], trees.values, trees.offsets
        _prove(*arrays, box, proven[start:stop])

    parallel(work, len(terms), 8192)
    return proven


@kernel
def _prove(codes: I32, columns: I32, values: F64, offsets: I64, box: F64, proven: Bools) -> None:
    """Intervals overestimate, so a box in doubt is split: at zero if it can be, else in half."""
    stack, waiting = np.empty((np.diff(offsets).max(), 2)), np.empty((_DEPTH + 1, len(box), 2))
    depths = np.empty(_DEPTH + 1, np.int64)
    for tree in range(len(proven)):
        span = slice(offsets[tree], offsets[tree + 1])
        waiting[0], depths[0], top = box, 0, 0
        for _ in range(_BOXES):
            part = waiting[top]
            if _clear(codes[span], columns[span], values[span], part, stack):
                top -= 1
                if top < 0:
                    break
                continue
            if depths[top] == _DEPTH:
                break
            column, widest = 0, -1.0
            for at in range(offsets[tree], offsets[tree + 1]):
                own = columns[at]
                width = (part[own, 1] - part[own, 0]) / (box[own, 1] - box[own, 0])
                if codes[at] == _VARIABLE and width > widest:
                    column, widest = own, width
            low, high = part[column, 0], part[column, 1]
            waiting[top + 1] = part
            part[column, 0] = waiting[top + 1, column, 1] = (
                0 if low < 0 < high else (low + high) / 2
            )
            depths[top] = depths[top + 1] = depths[top] + 1
            top += 1
        proven[tree] = top < 0


@kernel
def _clear(codes: I32, columns: I32, values: F64, box: F64, stack: F64) -> bool:
    top = 0
    for at in range(len(codes) - 1, -1, -1):
        code = codes[at]
        if code == _CONSTANT:
            low = high = values[at]
        elif code == _VARIABLE:
            low, high = box[columns[at], 0], box[columns[at], 1]
        else:
            top -= 1 + (code >= _ADD)
            first = top + (code >= _ADD)
            low, high = _apply(code, stack[first, 0], stack[first, 1], stack[top, 0], stack[top, 1])
        if not -_LARGEST < low <= high < _LARGEST:
            return False
        stack[top, 0], stack[top, 1] = low, high
        top += 1
    return True


@kernel
def _apply(code: int, a: float, b: float, c: float, d: float) -> tuple[float, float]:
    """Return the image of the arguments [a, b] and [c, d], or NaN if it is in doubt."""
    if (
        (code == _DIV and c <= 0 <= d)
        or (code == LOG and a <= 0)
        or ((code == SQRT or (code == _POW and c % 1 != 0)) and a < 0)
        or (code == _POW and c < 0 and a <= 0 <= b)
    ):
        return math.nan, math.nan
    if code == _ADD:
        return a + c, b + d
    if code == _POW:
        middle = 0.0 if a < 0 < b else a**c
        return min(a**c, b**c, middle), max(a**c, b**c, middle)
    if code == _DIV:
        c, d = image(INV, c, d)
    if code in (_MUL, _DIV):
        return min(a * c, a * d, b * c, b * d), max(a * c, a * d, b * c, b * d)
    shift = math.pi / 2 if code == _COS else 0.0
    return image(SIN if code == _COS else code, a + shift, b + shift)
