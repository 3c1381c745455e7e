"""Computing a formula and its derivatives, and fitting its numbers.

A formula's numbers are one array of `values`: each term's coefficient, and then a row for each term
with the power of every base. The bases are the columns, and then the formula's sums. A term is
computed as the exponential of its powers times the logarithms of the bases' sizes, so any power
can be fitted, even that of a column which the term does not have yet.
"""

from typing import Any, NamedTuple

import numpy as np

from sratlas_core.arrays import F64, I64, Bools
from sratlas_core.elementary import exp, log
from sratlas_core.jit import borrowing_kernel, kernel
from sratlas_core.operator_loops import differentiate
from sratlas_search.least_squares import Workspace, minimise, new_workspace, solve_linear

EXACT, FITTED, LOOSE = 0, 1, 2
"""The states of a value. A loose one is fitted only once the others have been."""
IDENTITY, EXPONENTIAL = 0, 1
"""The functions of a sum that need no loop. Any other is the address of its loop."""
_TINY = 1e-150


class Model(NamedTuple):
    """A formula on some rows, with room for all that is computed on the way."""

    functions: I64
    firsts: I64
    """Sum s has the terms from `firsts[s]` up to `firsts[s + 1]`. Sum 0 is the whole formula."""
    states: I64
    odd: Bools
    """For each power, whether it keeps its base's sign."""
    centres: F64
    anchors: F64
    """While a power moves from its anchor, its term keeps its size where the base's logarithm is
    at the centre. This keeps the coefficient from having to move far with it."""
    logs: F64
    """(bases, rows): the logarithms of the bases' sizes."""
    signs: F64
    signed: Bools
    """Which bases are negative on some row."""
    products: F64
    """(terms, rows): the terms without their coefficients."""
    computed: F64
    """The powers that `products` were computed with, and then the shift that anchors gave."""
    slopes: F64
    """(sums, rows): the derivative of a sum's logarithm by the total of its terms."""
    adjoints: F64
    """(sums, rows): the derivative of the weighted formula by the total of a sum's terms."""
    target: F64
    weights: F64
    scratch: F64
    places: I64
    """The fitted values: the inner ones, and then the outermost coefficients."""
    counts: I64
    """How many of each of those there are, and the work that has been done."""
    column_centres: F64


@kernel
def new_model(
    code: I64, values: F64, logs: F64, signs: F64, centres: F64, target: F64, weights: F64
) -> tuple[Model, Workspace]:
    """Unpack what `packing.pack` made."""
    sums, (columns, n), size = code[0], logs.shape, len(values)
    firsts, states = code[sums + 1 : 2 * sums + 2], code[2 * sums + 2 :]
    terms, bases = firsts[sums], columns + sums
    rows, flags = np.empty((2, bases, n)), np.zeros(size + bases, np.bool_)
    for j in range(columns):
        for i in range(n):
            rows[0, j, i], rows[1, j, i] = logs[j, i], signs[j, i]
            flags[size + j] |= signs[j, i] < 0
    movable = 1
    for v in range(size):
        flags[v] = np.rint(values[v]) % 2 == 1
        movable += states[v] != EXACT
    vectors, by_sum = np.zeros((3, size)), np.empty((2, sums, n))
    for v in range(size):
        vectors[2, v] = np.nan
    model = Model(
        code[1 : sums + 1], firsts, states, flags[:size], vectors[0], vectors[1], rows[0], rows[1],
        flags[size:], np.empty((terms, n)), vectors[2], by_sum[0], by_sum[1], target, weights,
        np.empty(n), np.empty(movable, np.int64), np.zeros(3, np.int64), centres,
    )  # fmt: skip
    return model, new_workspace(np.empty((movable, n)), size)


@borrowing_kernel
def _compute_term(model: Model, values: F64, t: int) -> None:
    (bases, n), columns = model.logs.shape, len(model.column_centres)
    start, row, shift, same = len(model.products) + t * bases, model.products[t], 0.0, True
    for b in range(bases):
        v = start + b
        shift -= (values[v] - model.anchors[v]) * model.centres[v]
        same &= values[v] == model.computed[v] and (b < columns or values[v] == 0)
        model.computed[v] = values[v]
    if same and shift == model.computed[t]:
        return
    model.computed[t] = shift
    for i in range(n):
        row[i] = shift
    for b in range(bases):
        power, logs = values[start + b], model.logs[b]
        if power != 0:
            for i in range(n):
                row[i] += power * logs[i]
    for i in range(n):
        row[i] = exp(row[i])
    for b in range(bases):
        if model.odd[start + b] and model.signed[b]:
            signs = model.signs[b]
            for i in range(n):
                row[i] *= signs[i]
    model.counts[2] += 4


@borrowing_kernel
def _compute_sum(model: Model, values: F64, s: int) -> None:
    n, b, function = len(model.target), len(model.column_centres) + s, model.functions[s]
    total, logs, signs, value = model.slopes[s], model.logs[b], model.signs[b], model.scratch
    for i in range(n):
        total[i] = 0.0
    for t in range(model.firsts[s], model.firsts[s + 1]):
        coefficient, row = values[t], model.products[t]
        for i in range(n):
            total[i] += coefficient * row[i]
    if function == EXPONENTIAL:
        for i in range(n):
            logs[i], total[i] = total[i], 1.0
        return
    if function == IDENTITY:
        for i in range(n):
            value[i], total[i] = total[i], 1.0
    else:
        differentiate(function, value, total, total, total, n)
    negative = 0
    for i in range(n):
        size, sign = abs(value[i]) + _TINY, -1.0 if value[i] < 0 else 1.0
        logs[i], signs[i], total[i] = log(size), sign, total[i] * sign / size
        negative += value[i] < 0
    model.signed[b] = negative > 0
    model.counts[2] += 8


@borrowing_kernel
def project(model: Model, values: F64, work: Workspace, tuned: Any) -> float:
    """Compute the formula with the best outermost coefficients, and return its error."""
    for s in range(len(model.functions) - 1, -1, -1):
        for t in range(model.firsts[s], model.firsts[s + 1]):
            _compute_term(model, values, t)
        if s:
            _compute_sum(model, values, s)
    n, inner, outer, rest = len(model.target), model.counts[0], model.counts[1], model.scratch
    weights, k = model.weights, inner
    for i in range(n):
        rest[i] = model.target[i]
    for t in range(model.firsts[1]):
        row, out, coefficient = model.products[t], work.jacobian[k], values[t]
        if model.states[t] == FITTED:
            for i in range(n):
                out[i] = weights[i] * row[i]
            k += 1
        else:
            for i in range(n):
                rest[i] -= coefficient * weights[i] * row[i]
    error = solve_linear(work.jacobian[inner : inner + outer], rest, tuned.ridge, work)
    for k in range(outer):
        values[model.places[inner + k]] = work.coefficients[k]
    model.counts[2] += 2 * outer + 2
    return error


@borrowing_kernel
def linearise(model: Model, values: F64, work: Workspace) -> None:
    """Fill in the adjoints, and the derivatives by the inner values."""
    (bases, n), terms = model.logs.shape, len(model.products)
    columns, share, k = len(model.column_centres), model.scratch, 0
    for i in range(n):
        model.adjoints[0, i] = model.weights[i]
    for s in range(len(model.functions)):
        adjoint = model.adjoints[s]
        for t in range(model.firsts[s], model.firsts[s + 1]):
            row, coefficient = model.products[t], values[t]
            for i in range(n):
                share[i] = adjoint[i] * row[i] * coefficient
            if s and model.states[t] == FITTED:
                out = work.jacobian[k]
                for i in range(n):
                    out[i] = adjoint[i] * row[i]
                k += 1
            for b in range(bases):
                v = terms + t * bases + b
                if model.states[v] == FITTED:
                    out, logs, centre = work.jacobian[k], model.logs[b], model.centres[v]
                    for i in range(n):
                        out[i] = share[i] * (logs[i] - centre)
                    k += 1
                if b > columns and model.anchors[v] != 0:
                    out, slope = model.adjoints[b - columns], model.slopes[b - columns]
                    power = values[v]
                    for i in range(n):
                        out[i] = share[i] * power * slope[i]
    count = model.counts[0] + model.counts[1]
    model.counts[2] += k + terms + count * count // 8


@borrowing_kernel
def prepare(model: Model, values: F64, work: Workspace, centred: bool, tuned: Any) -> float:
    """List the fitted values, anchor the powers where they are, and return the error."""
    (bases, n), terms, columns = model.logs.shape, len(model.products), len(model.column_centres)
    k = 0
    for t in range(terms):
        if t >= model.firsts[1] and model.states[t] == FITTED:
            model.places[k], k = t, k + 1
        for v in range(terms + t * bases, terms + (t + 1) * bases):
            values[t] *= np.exp((model.anchors[v] - values[v]) * model.centres[v])
            model.centres[v] = 0.0
            if values[v] != 0 or (v - terms) % bases < columns:  # a sum keeps its holder
                model.anchors[v] = values[v]
            if model.states[v] == FITTED:
                model.places[k], k = v, k + 1
    model.counts[0] = k
    for t in range(model.firsts[1]):
        if model.states[t] == FITTED:
            model.places[k], k = t, k + 1
    model.counts[1] = k - model.counts[0]
    error = project(model, values, work, tuned)
    for v in model.places[: model.counts[0] if centred else 0]:
        t, b = divmod(v - terms, bases)
        if v >= terms and model.states[t] == FITTED and values[v] == model.anchors[v]:
            total = 0.0
            for i in range(n if b > columns else 0):
                total += model.logs[b, i]
            model.centres[v] = total / n if b > columns else model.column_centres[b]
    return error


@kernel
def fit(model: Model, values: F64, work: Workspace, steps: int, bar: float, tuned: Any) -> float:
    """Fit the values in place, and return the error. A fit that cannot get under `bar` stops."""
    error = prepare(model, values, work, True, tuned)
    inner = model.places[: model.counts[0]]
    if len(inner) == 0 or not np.isfinite(error):
        return error
    minimise(
        project, linearise, model, values, inner, model.counts[1], work, steps, bar, 0.0, tuned
    )
    return prepare(model, values, work, False, tuned)
