"""The values of a tree's terms on rows of data, and their derivatives by its constants.

A tree becomes a list of steps, children first, and each step has a row of memory. Going forward,
a step writes its value there, and its parent replaces that by the parent's derivative by it. Going
backward, the chain rule turns this into the whole model's derivative by it.
"""

from typing import Any, NamedTuple

import numpy as np

from sratlas_core.arrays import F64, I32, I64, Array
from sratlas_core.jit import borrowing_kernel, inner_kernel
from sratlas_core.operator_loops import differentiate, slopes_address_of
from sratlas_core.operator_row import Provided
from sratlas_core.trees import Kind, Symbol

CONSTANT, VARIABLE, _COPY = -1, -2, -3
"""The kinds of step that are no operator. An operator's kind is the address of its loop."""

STEP = np.dtype(
    [
        ("kind", np.int64),
        ("arguments", np.int32, 3),  # earlier steps, or -1
        ("node", np.int32),  # counted from the tree's root
        ("column", np.int32),
        ("live", np.bool_),  # whether it depends on an inner constant, and so must be run again
    ],
    align=True,
)
TERM = np.dtype(
    [
        ("step", np.int64),
        ("sign", np.float64),
        ("carrier", np.int64),  # a node
        ("mean", np.float64),  # of its values, as they last were
        ("scale", np.float64),  # what they were multiplied by once centred, or 0 if constant
        ("weight", np.float64),  # what the model last multiplied them by, to fit the target
    ]
)
_SYMBOL = np.dtype(
    [
        ("kind", np.int64),
        ("arity", np.int32),
        ("at_once", np.int32),  # the arguments that its loop takes: 2 for a chain of any length
        ("column", np.int32),
        ("is_power", np.bool_),
    ],
    align=True,
)


class Tape(NamedTuple):
    """Room for the steps of any of a batch's trees. A tree of n nodes has at most 2n steps."""

    steps: Array
    terms: Array
    inner: I64
    """The nodes whose values are fitted, other than the carriers and the offset."""
    leaves: I64
    """The step of each of those."""
    stack: I64
    memory: F64
    """(steps, rows)"""


def describe(symbols: tuple[Symbol, ...], used: I64, columns: dict[int, int]) -> Array:
    """Return what `record` needs of the `used` symbols. `columns` renumbers the variables."""
    described = np.zeros(len(symbols), _SYMBOL)
    for at in used.tolist():
        symbol = symbols[at]
        if row := symbol.operator:
            is_power = bool(row.intervals and row.intervals.provided == Provided.FIXED_EXPONENT)
            described[at] = slopes_address_of(row.name), symbol.arity, row.arity, 0, is_power
        elif symbol.kind == Kind.VARIABLE:
            described[at] = VARIABLE, 0, 0, columns[symbol.column], False
        else:
            described[at] = CONSTANT, 0, 0, 0, False
    return described


@borrowing_kernel
def record(
    nodes: I32, roles: Array, held: Array, symbols: Array, tape: Tape
) -> tuple[int, int, int]:
    """Write one tree's steps. Return the numbers of steps, of terms and of inner constants.

    The nodes marked as `held` keep their values.
    """
    steps, stack = tape.steps, tape.stack
    count = terms = inner = root = 0
    while root < len(nodes):
        if not roles[root].sign or roles[root].offset:
            root += 1
            continue
        term, top = tape.terms[terms], 0
        for node in range(root + roles[root].length - 1, root - 1, -1):
            symbol, role = symbols[nodes[node]], roles[node]
            if role.power:
                term.carrier = node
            if not symbol.arity:
                step = _begin(steps, count, symbol.kind, node)
                step.column, step.live = symbol.column, role.free and not (role.power or held[node])
                if step.live:
                    tape.inner[inner], tape.leaves[inner], inner = node, count, inner + 1
                stack[top], top, count = count, top + 1, count + 1
                continue
            for _ in range(symbol.arity - symbol.at_once + 1):
                top -= symbol.at_once
                count = _operator_step(steps, count, symbol.kind, stack[top:], symbol.at_once)
                stack[top], top = count - 1, top + 1
        term.step, term.sign = count - 1, roles[root].sign
        terms, root = terms + 1, root + roles[root].length
    return count, terms, inner


@inner_kernel
def _begin(steps: Array, at: int, kind: int, node: int) -> Any:
    step = steps[at]
    step.kind, step.node = kind, node
    step.arguments[0] = step.arguments[1] = step.arguments[2] = -1
    return step


@borrowing_kernel
def _operator_step(steps: Array, count: int, loop: int, arguments: I64, arity: int) -> int:
    """Append a step on `arguments`, which are last first. Return the new number of steps.

    A loop overwrites its arguments, so a live one gets copies of those that are computed only once.
    """
    live = False
    for k in range(arity):
        live |= steps[arguments[k]].live
    for k in range(arity):
        if live and not steps[arguments[k]].live:
            copy = _begin(steps, count, _COPY, 0)
            copy.arguments[0], copy.live = arguments[k], True
            arguments[k], count = count, count + 1
    step = _begin(steps, count, loop, 0)
    step.live = live
    for k in range(arity):
        step.arguments[k] = arguments[arity - 1 - k]
    return count + 1


@borrowing_kernel
def forward(steps: Array, values: F64, data: F64, memory: F64, live: bool) -> None:
    """Run the steps that are `live`, or those that are not, on (columns, rows) data."""
    n = memory.shape[1]
    for at in range(len(steps)):
        step, out = steps[at], memory[at]
        if step.live != live:
            continue
        a, value = memory[step.arguments[0]], values[step.node]
        if step.kind == CONSTANT:
            for i in range(n):
                out[i] = value
        elif step.kind == VARIABLE:
            column = data[step.column]
            for i in range(n):
                out[i] = value * column[i]
        elif step.kind == _COPY:
            for i in range(n):
                out[i] = a[i]
        else:
            differentiate(
                step.kind, out, a, memory[step.arguments[1]], memory[step.arguments[2]], n
            )


@borrowing_kernel
def backward(steps: Array, data: F64, memory: F64) -> None:
    """After `forward`, leave the derivative by each inner constant in the memory of its step.

    The memory of each live term must first be filled with the model's derivative by that term.
    """
    for at in range(len(steps) - 1, -1, -1):
        step = steps[at]
        if step.live and step.kind == VARIABLE:
            _chain(memory[at], data[step.column])
        elif step.live and step.kind >= 0:
            for k in range(3):
                if step.arguments[k] >= 0 and steps[step.arguments[k]].kind != _COPY:
                    _chain(memory[step.arguments[k]], memory[at])


@inner_kernel
def _chain(derivative: F64, factor: F64) -> None:
    """Multiply, taking 0 times anything as 0: a branch that is not taken may be undefined."""
    for i in range(len(derivative)):
        a, b = derivative[i], factor[i]
        derivative[i] = a * b if (a != 0.0) & (b != 0.0) else 0.0
