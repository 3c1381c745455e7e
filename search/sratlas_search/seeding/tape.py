"""One model's values and derivatives on rows of data."""

from typing import NamedTuple

import numpy as np

from sratlas_core.arrays import F64, I32, I64, Array
from sratlas_core.jit import borrowing_kernel, kernel
from sratlas_core.operator_loops import differentiate
from sratlas_search.seeding.forms import CHILD, Form
from sratlas_search.seeding.functions import EXP, INV, PLAIN, compiled_functions


class Program(NamedTuple):
    """A model's code, with the indexes that kernels need to run it.

    The model's constants are numbered as in its values: each form has its bias, and then the
    coefficient of each of its terms.
    """

    functions: I64
    """Each form's function."""
    biases: I64
    """The number of each form's bias, and lastly the number of constants."""
    starts: I64
    """Where the factors that each constant multiplies begin in `factors`."""
    factors: I64
    """A column, or for the inner form f, `-1 - f`."""
    facts: Array
    """`functions.Compiled.facts`, which has the address of each function's loop."""


class Tape(NamedTuple):
    """What `forward` and `backward` record for each row of data."""

    products: F64
    """(constants, rows): what each constant multiplies."""
    outputs: F64
    """(forms, rows): each form's value."""
    slopes: F64
    """(forms, rows): the derivative of each form's function, at the form's sum."""
    adjoints: F64
    """(forms, rows): the model's derivative by each form's sum, times the row's scale."""


def program_of(model: Form) -> Program:
    """Index a model's code."""
    return read_code(np.array(model.code, np.int32), compiled_functions().facts)


@kernel
def read_code(code: I32, facts: Array) -> Program:
    """Index code in the format of `Form.code`."""
    functions, biases = np.empty(len(code), np.int64), np.zeros(len(code) + 1, np.int64)
    starts, factors = np.zeros(len(code) + 1, np.int64), np.empty(len(code), np.int64)
    waiting = np.empty(len(code), np.int64)
    at = forms = constant = used = top = 0
    while at < len(code):
        functions[forms], terms, first = code[at], code[at + 1], used
        at, constant = at + 2, constant + 1
        starts[constant] = used
        for _ in range(terms):
            for i in range(code[at]):
                factors[used] = code[at + 1 + i]
                used += 1
            at, constant = at + 1 + code[at], constant + 1
            starts[constant] = used
        for i in range(used - 1, first - 1, -1):
            if factors[i] == CHILD:
                top -= 1
                factors[i] = -1 - waiting[top]
        waiting[top] = forms
        top, forms = top + 1, forms + 1
        biases[forms] = constant
    return Program(
        functions[:forms], biases[: forms + 1], starts[: constant + 1], factors[:used], facts
    )


@kernel
def new_tape(program: Program, scales: F64) -> Tape:
    """Make room to run a program on rows, whose derivatives are multiplied by their `scales`."""
    rows = len(scales)
    shape = len(program.functions), rows
    tape = Tape(
        np.empty((program.biases[-1], rows)), np.empty(shape), np.empty(shape), np.empty(shape)
    )
    for form in range(len(program.functions)):
        for i in range(rows):
            tape.products[program.biases[form], i] = tape.slopes[form, i] = 1.0
    for i in range(rows):
        tape.adjoints[-1, i] = scales[i]
    return tape


@borrowing_kernel
def forward(program: Program, values: F64, data: F64, n: int, tape: Tape) -> bool:
    """Evaluate on the first n of (columns, rows) data.

    Return whether it is regular: no divisor changes its sign, and no argument is too large.
    """
    functions, biases, starts, factors, facts = program
    products, outputs, slopes, _ = tape
    regular = True
    for form in range(len(functions)):
        # A function's loop replaces its argument by its slope, so the sum is made there.
        function, bias = functions[form], values[biases[form]]
        total = outputs[form] if function == PLAIN else slopes[form]
        for i in range(n):
            total[i] = bias
        for constant in range(biases[form] + 1, biases[form + 1]):
            for at in range(starts[constant], starts[constant + 1]):
                factor = data[factors[at]] if factors[at] >= 0 else outputs[-1 - factors[at]]
                if at == starts[constant]:
                    for i in range(n):
                        products[constant, i] = factor[i]
                else:
                    for i in range(n):
                        products[constant, i] *= factor[i]
            coefficient = values[constant]
            for i in range(n):
                total[i] += coefficient * products[constant, i]
        negative, excessive, largest = 0, 0, facts[function].largest
        if function == INV or (function != PLAIN and largest < np.inf):
            for i in range(n):
                negative += total[i] < 0
                excessive += total[i] > largest
        regular &= not excessive and (function != INV or negative == 0 or negative == n)
        if function != PLAIN:
            differentiate(facts[function].loop, outputs[form], total, total, total, n)
    return regular


@borrowing_kernel
def backward(
    program: Program, values: F64, data: F64, n: int, tape: Tape, rows: I64, jacobian: F64
) -> None:
    """After `forward`, fill in the Jacobian. `rows` gives each constant's row in it, or -1."""
    functions, biases, starts, factors, _ = program
    products, outputs, slopes, adjoints = tape
    for form in range(len(functions) - 1, -1, -1):
        adjoint = adjoints[form]
        for constant in range(biases[form], biases[form + 1]):
            if rows[constant] >= 0:
                derivative = jacobian[rows[constant]]
                for i in range(n):
                    derivative[i] = adjoint[i] * products[constant, i]
            for at in range(starts[constant], starts[constant + 1]):
                if factors[at] >= 0:
                    continue
                inner, slope = adjoints[-1 - factors[at]], slopes[-1 - factors[at]]
                coefficient = values[constant]
                for i in range(n):
                    inner[i] = coefficient * adjoint[i] * slope[i]
                for other in range(starts[constant], starts[constant + 1]):
                    if other != at:
                        which = factors[other]
                        factor = data[which] if which >= 0 else outputs[-1 - which]
                        for i in range(n):
                            inner[i] *= factor[i]


@kernel
def fitted_constants(program: Program, values: F64) -> tuple[I64, I64]:
    """Return the constants that are fitted, and each constant's place among those or -1.

    The bias of an exponential only repeats a coefficient. So does one coefficient in a sum whose
    scale can be taken out, but which one would be safe to hold changes as the fit goes on.
    """
    chosen, rows, count = np.empty(len(values), np.int64), np.full(len(values), -1), 0
    for form, function in enumerate(program.functions):
        for constant in range(program.biases[form], program.biases[form + 1]):
            if constant == program.biases[form]:
                fitted = values[constant] != 0 and function != EXP
            else:
                fitted = values[constant] != 1
            if fitted or form == len(program.functions) - 1:
                chosen[count], rows[constant] = constant, count
                count += 1
    return chosen[:count], rows
