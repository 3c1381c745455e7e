"""Proving that a model has no pole and no undefined region in a box."""

import math

import numpy as np

from sratlas_core.arrays import F64, Array
from sratlas_core.jit import kernel
from sratlas_search.proving import (
    ADD,
    AT_MOST,
    CONSTANT,
    MULTIPLY,
    VARIABLE,
    WIDEN,
    append_step,
    new_steps,
    prove,
)
from sratlas_search.seeding.functions import PLAIN, SQUARE
from sratlas_search.seeding.tape import Program

_BOXES = 200
"""The most parts of a box that are tried. A model that needs more is close to having a pole."""
_MARGIN = 1e-7
"""An argument must stay this share of its size away from a pole, which covers float32 rounding."""


@kernel
def defined_throughout(program: Program, values: F64, box: F64, rules: Array) -> bool:
    """Return whether a model is proven finite and continuous in a (columns, 2) box."""
    return math.isfinite(prove(_steps(program, values), rules, box, _BOXES, False)[0])


@kernel
def _steps(program: Program, values: F64) -> Array:
    """Write a model as steps for the prover."""
    functions, biases, starts, factors, facts = program
    steps = new_steps(2 * len(values) + 3 * len(factors) + 4 * len(functions))
    outputs, last = np.empty(len(functions), np.int64), -1
    for form, function in enumerate(functions):
        bias = values[biases[form]]
        total = last = append_step(steps, last, CONSTANT, -1, -1, bias)
        for constant in range(biases[form] + 1, biases[form + 1]):
            term = last = append_step(steps, last, CONSTANT, -1, -1, values[constant])
            at = starts[constant]
            while at < starts[constant + 1]:
                if factors[at] < 0:
                    factor = outputs[-1 - factors[at]]
                else:
                    factor = last = append_step(steps, last, VARIABLE, -1, -1, 0.0)
                    steps[last].column = factors[at]
                at += 1
                if at < starts[constant + 1] and factors[at] == factors[at - 1]:
                    # A square is never negative, which the rule for a product cannot tell.
                    factor = last = append_step(steps, last, SQUARE, factor, -1, 0.0)
                    at += 1
                term = last = append_step(steps, last, MULTIPLY, term, factor, 0.0)
            total = last = append_step(steps, last, ADD, total, term, 0.0)
        # The next steps only check the argument. Without a bias it may reach zero exactly.
        if facts[function].guarded and (bias != 0 or not facts[function].takes_zero):
            last = append_step(steps, last, WIDEN, total, -1, _MARGIN)
            last = append_step(steps, last, function, last, -1, 0.0)
        if function != PLAIN:
            last = append_step(steps, last, AT_MOST, total, -1, facts[function].largest)
            last = append_step(steps, last, function, total, -1, 0.0)
        outputs[form] = last
    return steps[: last + 1]
