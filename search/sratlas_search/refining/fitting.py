"""Fitting the constants of trees on a sample of rows."""

import math
from typing import NamedTuple

import numpy as np

from sratlas_core.arrays import F64, I32, I64, Array, Bools, plain
from sratlas_core.jit import borrowing_kernel, kernel
from sratlas_core.scaling import Target, centre_and_scale
from sratlas_core.threads import THREADS, parallel
from sratlas_core.trees import Kind
from sratlas_search.least_squares import Workspace, minimise, new_workspace, solve_linear
from sratlas_search.records import for_kernel
from sratlas_search.refining import tuning
from sratlas_search.refining.sums import Sums
from sratlas_search.refining.tape import STEP, TERM, Tape, backward, describe, forward, record
from sratlas_search.scores import sample_rows

_LANES = 16
"""Rows are padded to a multiple of this, so that the operators' loops run in whole vectors."""
_PIECE = 3e7
"""A thread takes about this many nodes times rows times steps at a time, or 20 ms of work."""
_FLAT_WEIGHT = 10.0
"""The weight of a term that is constant for now, such as `sin(0*x0)`. A weight of 0 would hide its
constants from the fit, and this one makes their first step small beside the target."""
_LARGEST_DERIVATIVE = 1e150
"""A constant with a larger derivative is held, because the square would overflow."""
_HEAVIEST = 0.25
"""The share of a sample that goes to the rows with the largest weights."""
_CAUTIOUS, _BOLD, _LOOSENED = range(3)
"""The attempts at fitting a tree."""


class _Problem(NamedTuple):
    """A tree on data, as `minimise` hands it to `_project` and `_linearise`."""

    steps: Array
    terms: Array
    leaves: I64
    memory: F64
    data: F64
    y: F64
    """The centred target, times the `roots`."""
    roots: F64
    """The roots of the rows' weights, as in `Target`."""


def fit(sums: Sums, chosen: I64, X: F64, target: Target, most: int, steps: int) -> F64:
    """Return the values of all nodes, with those of the `chosen` trees fitted on `most` rows."""
    rows, roots = _sample(X, target, most)
    trees, values = sums.trees, sums.trees.values.copy()
    is_chosen = np.zeros(len(trees), bool)
    is_chosen[chosen] = True
    in_chosen = np.repeat(is_chosen, trees.lengths)
    used = np.flatnonzero(np.bincount(trees.nodes[in_chosen]))
    columns = [s.column for at in used if (s := trees.symbols[at]).kind == Kind.VARIABLE]
    symbols = describe(trees.symbols, used, {column: at for at, column in enumerate(columns)})
    padded = np.resize(rows, -(-len(rows) // _LANES) * _LANES)
    data = plain(X[np.ix_(padded, columns)].T, np.float64)
    y = target.standard[rows]
    factors = roots if len(roots) else 1.0
    shift = float((y * factors**2).mean())
    y, centre = (y - shift) * factors, target.centre + target.spread * shift
    constants, tuned = sums.constants, for_kernel(tuning.Fitting)

    def work(start: int, stop: int) -> None:
        own = chosen[start:stop]
        sizes = int(trees.lengths[own].max()), int(constants[own].max())
        arrays = trees.nodes, values, trees.offsets, sums.roles, symbols
        _fit_all(own, *arrays, *sizes, data, y, roots, centre, target.spread, steps, tuned)

    cost = (trees.lengths[chosen].mean() + 10) * len(padded) * (steps + 1)
    parallel(work, len(chosen), min(int(_PIECE / cost), -(-len(chosen) // (2 * THREADS - 1))))
    return values


def _sample(X: F64, target: Target, most: int) -> tuple[I64, F64]:
    """Choose at most so many rows, and return them with the roots of their weights.

    A few rows may hold most of the weight. So the heaviest are all taken, and the others that are
    taken share the weight of the rest.
    """
    if len(X) <= most or not len(target.roots):
        return sample_rows(X, target.y, most), target.roots
    weights, count = target.roots**2, int(_HEAVIEST * most)
    heavy, light = np.split(np.argsort(-weights, stable=True), [count])
    drawn = np.setdiff1d(sample_rows(X, target.y, most - count), heavy)
    shared = weights[drawn] * (weights[light].sum() / (weights[drawn].sum() or 1))
    kept = np.r_[weights[heavy], shared]
    return np.r_[heavy, drawn], np.sqrt(kept / kept.mean())


@kernel
def _fit_all(
    chosen: I64, nodes: I32, values: F64, offsets: I64, roles: Array, symbols: Array, longest: int,
    constants: int, data: F64, y: F64, roots: F64, centre: float, spread: float, steps: int,
    tuned: tuning.Fitting,
) -> None:  # fmt: skip
    """Fit each chosen tree, changing its `values` in place. The target is `centre + spread*y`.

    A tree gets up to three attempts, and a later one is kept only if it is clearly better:

    1. Cautious steps find the optimum that is nearest to the tree's own constants.
    2. If that left steps to spare, bold ones start again, and may find a better optimum.
    3. Whole exponents are held until now, since freeing one forbids its base to change sign. The
       last attempt frees them, and nudges any constants that are stuck at 0.
    """
    indexes = np.empty((3, longest), np.int64)
    memory = np.empty((2 * longest, data.shape[1]))
    tape = Tape(
        np.empty(2 * longest, STEP), np.empty(constants, TERM), indexes[0], indexes[1], indexes[2],
        memory,
    )  # fmt: skip
    work = new_workspace(np.empty((constants, len(y))), longest)
    start, trial, held = np.empty(longest), np.empty(longest), np.empty(longest, np.bool_)
    for tree in chosen:
        span = slice(offsets[tree], offsets[tree + 1])
        own_nodes, own_roles, own = nodes[span], roles[span], values[span]
        _hold_whole_exponents(own_nodes, own, own_roles, symbols, held)
        least, left = math.inf, steps
        for node in range(len(own)):
            start[node] = own[node]
        for attempt in range(_LOOSENED + 1):
            for node in range(len(own)):
                trial[node] = own[node] if attempt == _LOOSENED else start[node]
            if attempt == _LOOSENED:
                left = steps * _loosen(trial, own_roles, held, tuned.nudge)
            if attempt != _CAUTIOUS and (left <= 0 or least < tuned.exact):
                continue
            count, terms, inner = record(own_nodes, own_roles, held, symbols, tape)
            problem = _Problem(
                tape.steps[:count], tape.terms[:terms], tape.leaves[:inner], memory, data, y, roots
            )
            size_damping = 0.0 if attempt == _BOLD else tuned.size_damping
            error, passes = _fit_one(
                problem, trial[: len(own)], tape.inner[:inner], work, left, size_damping, tuned
            )
            left = left - int(passes) if inner else 0
            if error < least * (1 - tuned.clear_gain / len(y)):
                least = error
                _write(problem.terms, own_roles, trial, centre, spread, own)


@borrowing_kernel
def _loosen(values: F64, roles: Array, held: Bools, nudge: float) -> bool:
    """Free the held constants and nudge those that are 0. Return whether there were any."""
    loosened = False
    for node in range(len(roles)):
        if roles[node].free and not (roles[node].power or roles[node].offset):
            loosened |= held[node] or values[node] == 0
            values[node], held[node] = values[node] if values[node] else nudge, False
    return loosened


@borrowing_kernel
def _hold_whole_exponents(
    nodes: I32, values: F64, roles: Array, symbols: Array, held: Bools
) -> None:
    for node in range(len(nodes) - 1, -1, -1):
        held[node] = False
        if symbols[nodes[node]].is_power:
            exponent = node + 1 + roles[node + 1].length
            is_leaf = roles[exponent].length == 1
            held[exponent] = is_leaf and values[exponent] == np.rint(values[exponent])


@borrowing_kernel
def _fit_one(
    problem: _Problem, values: F64, inner: I64, work: Workspace, steps: int, size_damping: float,
    tuned: tuning.Fitting,
) -> tuple[float, float]:  # fmt: skip
    """Run `minimise` and return its result. The terms' weights are left in `problem`."""
    terms = problem.terms
    for k in range(len(terms)):
        if not 0 < abs(values[terms[k].carrier]) < math.inf:
            values[terms[k].carrier] = 1.0
    forward(problem.steps, values, problem.data, problem.memory, False)
    passes = minimise(
        _project, _linearise, problem, values, inner, len(terms), work, steps, math.inf,
        size_damping, tuned,
    )[1]  # fmt: skip
    return _project(problem, values, work, tuned), passes  # the last trial may have been rejected


@borrowing_kernel
def _project(problem: _Problem, values: F64, work: Workspace, tuned: tuning.Fitting) -> float:
    """Solve for the terms' weights. They need no offset, since terms and target are centred."""
    steps, terms, leaves, memory, data, y, roots = problem
    forward(steps, values, data, memory, True)
    centred = work.jacobian[len(leaves) : len(leaves) + len(terms)]
    for k in range(len(terms)):
        term = terms[k]
        term.mean, term.scale = centre_and_scale(memory[term.step], roots, centred[k], len(y))
        if not math.isfinite(term.mean):
            return math.inf
    error = solve_linear(centred, y, tuned.linear_damping, work)
    for k in range(len(terms)):
        terms[k].weight = work.coefficients[k] * terms[k].scale
    return error


@borrowing_kernel
def _linearise(problem: _Problem, values: F64, work: Workspace) -> None:
    """Fill in the derivatives by the inner constants. `_project` has left the terms after them."""
    steps, terms, leaves, memory, data, y, roots = problem
    for k in range(len(terms)):
        term = terms[k]
        if steps[term.step].live:
            weight = term.weight if term.scale else _FLAT_WEIGHT / (abs(term.mean) or 1.0)
            for i in range(memory.shape[1]):
                memory[term.step, i] = weight
    backward(steps, data, memory)
    for k in range(len(leaves)):
        # A constant gets a derivative of 0, and so stays as it is, if its own is not finite. That
        # is how an exponent stays whole when its base is negative.
        derivative = work.jacobian[k]
        scale = centre_and_scale(memory[leaves[k]], roots, derivative, len(y))[1]
        restoring = 1 / scale if scale * _LARGEST_DERIVATIVE > 1 else 0.0
        for i in range(len(y)):
            derivative[i] *= restoring


@borrowing_kernel
def _write(terms: Array, roles: Array, fitted: F64, centre: float, spread: float, out: F64) -> None:
    """Write out a tree's fitted values, with the weights in the carriers and with its offset."""
    offset = centre
    for k in range(len(terms)):
        term, carrier = terms[k], terms[k].carrier
        factor = spread * term.weight * term.sign
        if not term.scale:  # a constant term stays, unless it is large enough to cost digits
            factor = min(1.0, spread / abs(term.mean))
        fitted[carrier] *= factor if roles[carrier].power > 0 else 1 / factor
        offset -= factor * term.sign * term.mean
    for node in range(len(out)):
        out[node] = offset * roles[node].sign if roles[node].offset else fitted[node]
