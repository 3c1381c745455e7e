"""One model's values and derivatives on rows of data."""

import math
from typing import NamedTuple

import numpy as np

from sratlas_core.arrays import F64, I32, I64
from sratlas_core.intervals import EXP, INV, LOG, SIN, SQRT, SQUARE, TANH
from sratlas_core.jit import kernel, summing_kernel
from sratlas_search.seeding.elementary import exp, sin_cos
from sratlas_search.seeding.forms import CHILD


class Layout(NamedTuple):
    """A form's code, indexed. A slot is a place in its values: a bias or a term's coefficient."""

    functions: I64
    slots: I64
    """Form f has its bias at `slots[f]`, and its terms up to `slots[f + 1]`."""
    starts: I64
    """Each slot's first place in `factors`."""
    factors: I64
    """A column, or for the inner form f, `-1 - f`."""


class Tape(NamedTuple):
    products: F64
    """(slots, rows): what each value multiplies."""
    outputs: F64
    """(forms, rows), like the next two."""
    slopes: F64
    """Of a form's function, at its sum."""
    adjoints: F64
    """The model's derivative by a form's sum."""


@kernel
def lay_out(code: I32) -> Layout:
    functions, slots = np.empty(len(code), np.int64), np.zeros(len(code) + 1, np.int64)
    starts, factors = np.zeros(len(code) + 1, np.int64), np.empty(len(code), np.int64)
    waiting = np.empty(len(code), np.int64)
    at = forms = slot = used = top = 0
    while at < len(code):
        functions[forms], terms, first = code[at], code[at + 1], used
        at, slot = at + 2, slot + 1
        starts[slot] = used
        for _ in range(terms):
            for i in range(code[at]):
                factors[used] = code[at + 1 + i]
                used += 1
            at, slot = at + 1 + code[at], slot + 1
            starts[slot] = used
        for i in range(used - 1, first - 1, -1):
            if factors[i] == CHILD:
                top -= 1
                factors[i] = -1 - waiting[top]
        waiting[top] = forms
        top, forms = top + 1, forms + 1
        slots[forms] = slot
    return Layout(functions[:forms], slots[: forms + 1], starts[: slot + 1], factors[:used])


@kernel
def new_tape(layout: Layout, rows: int) -> Tape:
    shape = len(layout.functions), rows
    tape = Tape(
        np.empty((layout.slots[-1], rows)), np.empty(shape), np.empty(shape), np.empty(shape)
    )
    for form in range(len(layout.functions)):
        for i in range(rows):
            tape.products[layout.slots[form], i] = tape.slopes[form, i] = 1.0
    return tape


@summing_kernel
def forward(layout: Layout, values: F64, data: F64, n: int, tape: Tape) -> bool:
    """Evaluate on the first n of (columns, rows) data. Say whether no divisor changes its sign."""
    functions, slots, starts, factors = layout
    products, outputs, slopes, _ = tape
    regular = True
    for form in range(len(functions)):
        bias = values[slots[form]]
        for i in range(n):
            outputs[form, i] = bias
        for slot in range(slots[form] + 1, slots[form + 1]):
            for at in range(starts[slot], starts[slot + 1]):
                factor = data[factors[at]] if factors[at] >= 0 else outputs[-1 - factors[at]]
                if at == starts[slot]:
                    for i in range(n):
                        products[slot, i] = factor[i]
                else:
                    for i in range(n):
                        products[slot, i] *= factor[i]
            coefficient = values[slot]
            for i in range(n):
                outputs[form, i] += coefficient * products[slot, i]
        regular &= _apply(functions[form], outputs[form], slopes[form], n)
    return regular


@summing_kernel
def _apply(function: int, x: F64, slope: F64, n: int) -> bool:
    positive = n
    if function == INV:
        for i in range(n):
            positive -= x[i] < 0
            x[i] = 1 / x[i]
            slope[i] = -x[i] * x[i]
    elif function == SQUARE:
        for i in range(n):
            x[i], slope[i] = x[i] * x[i], 2 * x[i]
    elif function == EXP:
        for i in range(n):
            x[i] = slope[i] = exp(x[i])
    elif function == LOG:
        for i in range(n):
            x[i], slope[i] = np.log(x[i]), 1 / x[i]
    elif function == SIN:
        for i in range(n):
            x[i], slope[i] = sin_cos(x[i])
    elif function == SQRT:
        for i in range(n):
            x[i] = math.sqrt(x[i])
            slope[i] = 0.5 / x[i] if x[i] > 0 else 0.0
    elif function == TANH:
        for i in range(n):
            x[i] = 1 - 2 / (exp(2 * x[i]) + 1)
            slope[i] = 1 - x[i] * x[i]
    return positive == 0 or positive == n


@summing_kernel
def backward(
    layout: Layout, values: F64, data: F64, n: int, tape: Tape, rows: I64, jacobian: F64
) -> None:
    """After `forward`, put the derivative by each slot in row `rows[slot]`, unless that is -1."""
    functions, slots, starts, factors = layout
    products, outputs, slopes, adjoints = tape
    for i in range(n):
        adjoints[-1, i] = 1.0
    for form in range(len(functions) - 1, -1, -1):
        adjoint = adjoints[form]
        for slot in range(slots[form], slots[form + 1]):
            if rows[slot] >= 0:
                derivative = jacobian[rows[slot]]
                for i in range(n):
                    derivative[i] = adjoint[i] * products[slot, i]
            for at in range(starts[slot], starts[slot + 1]):
                if factors[at] >= 0:
                    continue
                inner, slope = adjoints[-1 - factors[at]], slopes[-1 - factors[at]]
                coefficient = values[slot]
                for i in range(n):
                    inner[i] = coefficient * adjoint[i] * slope[i]
                for other in range(starts[slot], starts[slot + 1]):
                    if other != at:
                        which = factors[other]
                        factor = data[which] if which >= 0 else outputs[-1 - which]
                        for i in range(n):
                            inner[i] *= factor[i]


@kernel
def fitted_slots(layout: Layout, values: F64) -> tuple[I64, I64]:
    """Return the slots that are fitted, and each slot's place among those or -1.

    The bias of an exponential only repeats a coefficient. So does one coefficient in a sum whose
    scale can be taken out, but which one would be safe to hold changes as the fit goes on.
    """
    slots, rows, count = np.empty(len(values), np.int64), np.full(len(values), -1), 0
    for form, function in enumerate(layout.functions):
        for slot in range(layout.slots[form], layout.slots[form + 1]):
            if slot == layout.slots[form]:
                fitted = values[slot] != 0 and function != EXP
            else:
                fitted = values[slot] != 1
            if fitted or form == len(layout.functions) - 1:
                slots[count], rows[slot] = slot, count
                count += 1
    return slots[:count], rows
