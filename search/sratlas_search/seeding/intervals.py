"""Proving that a model has no pole and no undefined region in a box, by interval arithmetic."""

import math

import numpy as np

from sratlas_core.arrays import F64
from sratlas_core.intervals import EXP, INV, LOG, SQRT, image, square
from sratlas_core.jit import kernel
from sratlas_search.seeding.elementary import LARGEST_EXPONENT
from sratlas_search.seeding.tape import Layout

_BOXES = 200
_CLEAR = -1


@kernel
def defined_throughout(layout: Layout, values: F64, box: F64) -> bool:
    """Intervals overestimate, so a (columns, 2) box in doubt is halved, up to `_BOXES` times."""
    ranges, splits = np.empty((len(layout.functions), 2)), np.empty((48, 4))
    part, depth = box.copy(), 0
    for _ in range(_BOXES):
        doubt = _first_in_doubt(layout, values, part, ranges)
        if doubt != _CLEAR:
            if depth == len(splits):
                return False
            column = _widest(layout, doubt, part, box)
            low, high = part[column, 0], part[column, 1]
            splits[depth, 0], splits[depth, 1], splits[depth, 2] = column, low, high
            splits[depth, 3], part[column, 1], depth = 0, (low + high) / 2, depth + 1
            continue
        while depth and splits[depth - 1, 3]:  # both halves are clear
            depth -= 1
            column = int(splits[depth, 0])
            part[column, 0], part[column, 1] = splits[depth, 1], splits[depth, 2]
        if not depth:
            return True
        column, splits[depth - 1, 3] = int(splits[depth - 1, 0]), 1
        part[column, 0], part[column, 1] = part[column, 1], splits[depth - 1, 2]
    return False


@kernel
def _widest(layout: Layout, form: int, part: F64, box: F64) -> int:
    """Return the column under a form that has been halved least."""
    first, at = form, layout.starts[layout.slots[form + 1]]
    best, widest = 0, -1.0
    while at > layout.starts[layout.slots[first]]:  # a form's inner forms come just before it
        at -= 1
        factor = layout.factors[at]
        if factor < 0:
            first = min(first, -1 - factor)
        elif (part[factor, 1] - part[factor, 0]) / (box[factor, 1] - box[factor, 0]) > widest:
            best, widest = (
                factor,
                (part[factor, 1] - part[factor, 0]) / (box[factor, 1] - box[factor, 0]),
            )
    return best


@kernel
def _first_in_doubt(layout: Layout, values: F64, box: F64, ranges: F64) -> int:
    functions, slots, starts, factors = layout
    for form, function in enumerate(functions):
        low = high = values[slots[form]]
        for slot in range(slots[form] + 1, slots[form + 1]):
            least = most = values[slot]
            at = starts[slot]
            while at < starts[slot + 1]:
                factor = factors[at]
                a, b = box[factor] if factor >= 0 else ranges[-1 - factor]
                at += 1
                if at < starts[slot + 1] and factors[at] == factor:
                    (a, b), at = square(a, b), at + 1
                ends = least * a, least * b, most * a, most * b
                least, most = min(ends), max(ends)
            low, high = low + least, high + most
        slack = 1e-7 * max(abs(low), abs(high))  # covers rounding, even in float32
        if (
            not math.isfinite(high - low)
            or (function == INV and low <= slack and high >= -slack)
            or (function == LOG and low <= slack)
            or (function == SQRT and low < (slack if values[slots[form]] else 0))
            or (function == EXP and high > LARGEST_EXPONENT)
        ):
            return form
        ranges[form, 0], ranges[form, 1] = image(function, low, high)
    return _CLEAR
