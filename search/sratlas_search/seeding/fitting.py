"""Fitting models' constants, and estimating their error on rows that they were not fitted on."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from sratlas_core.arrays import F64, I32, I64, offsets_of
from sratlas_core.jit import kernel, summing_kernel
from sratlas_search.seeding.algebra import cholesky, dot, orthonormalise, products, solve
from sratlas_search.seeding.forms import Form
from sratlas_search.seeding.intervals import defined_throughout
from sratlas_search.seeding.sample import Sample
from sratlas_search.seeding.tape import (
    Layout,
    Tape,
    backward,
    fitted_slots,
    forward,
    lay_out,
    new_tape,
)

EXACT = 1e-18
"""An error this small is an exact fit. Errors are shares of the target's variance."""
_CANCELLING = 1e5
"""The most variance in one term. Terms that cancel further break under crossover and in float32."""
_RUNS = 6
_RUN_RATIO = 30.0
"""The most that leaving out runs may exceed leaving out rows: in sorted data it extrapolates."""
_WILD = 30.0
"""The most that one probe's leverage counts, which is also what an undefined value there does."""


@dataclass(slots=True)
class Fit:
    form: Form
    """The structure; `values` replace its constants."""
    values: F64
    training: float
    error: float
    """As estimated for new rows; infinite if the model is rejected."""
    work: float

    @property
    def exact(self) -> bool:
        return self.training < EXACT

    def model(self) -> Form:
        return self.form.with_values(iter(self.values.tolist()))


def fit(forms: Sequence[Form], sample: Sample, steps: int, bars: F64 | None = None) -> list[Fit]:
    """Fit each model. One that is not on its way below its bar is given up early."""
    values = np.fromiter(chain.from_iterable(form.values for form in forms), np.float64)
    return _fitted(forms, values, sample, steps, bars)


def refit(fits: Sequence[Fit], sample: Sample, steps: int) -> list[Fit]:
    """Go on from earlier fits. With no steps, only the outermost coefficients change."""
    values = np.concatenate([fitted.values for fitted in fits])
    return _fitted([fitted.form for fitted in fits], values, sample, steps, None)


@np.errstate(all="ignore")
def _fitted(
    forms: Sequence[Form], values: F64, sample: Sample, steps: int, bars: F64 | None
) -> list[Fit]:
    code = np.fromiter(chain.from_iterable(form.code for form in forms), np.int32)
    codes = offsets_of([len(form.code) for form in forms])
    starts = offsets_of([len(form.values) for form in forms])
    results = np.full((len(forms), 6), np.inf)
    arrays = (
        sample.data,
        sample.y,
        sample.boxes,
        np.full(len(forms), np.inf) if bars is None else bars,
    )
    _fit_all(code, codes, values, starts, *arrays, steps, results)
    training, work, fragile, by_row, by_run, leverage = results.T
    errors = by_row * np.sqrt(by_run.clip(1, _RUN_RATIO)) * (1 + leverage)
    # A model that is undefined just outside the data gives way to any that is nearly as good.
    errors += (fragile > 0) * np.nan_to_num(
        8 * errors / len(sample.y) + np.minimum(1e-4, 1e4 * errors)
    )
    rows = np.column_stack([training, np.fmin(errors, np.inf), work]).tolist()
    bounds = zip(forms, starts.tolist(), starts[1:].tolist(), rows, strict=False)
    return [Fit(form, values[start:stop], *result) for form, start, stop, result in bounds]


def predict(fitted: Fit, data: F64) -> F64:
    """Return the outputs on (columns, rows)."""
    layout = lay_out(np.array(fitted.form.code, np.int32))
    tape = new_tape(layout, data.shape[1])
    forward(layout, fitted.values, data, data.shape[1], tape)
    return np.asarray(tape.outputs[-1])


@kernel
def _fit_all(
    code: I32, codes: I64, values: F64, starts: I64, data: F64, y: F64, boxes: F64, bars: F64,
    steps: int, results: F64,
) -> None:  # fmt: skip
    for model in range(len(results)):
        layout = lay_out(code[codes[model] : codes[model + 1]])
        own, tape = values[starts[model] : starts[model + 1]], new_tape(layout, data.shape[1])
        training, passes = _minimise(layout, own, data, y, tape, steps, bars[model])
        work = (passes + 3) * (len(y) + 64) * (len(own) + len(own) ** 2 / 24)
        results[model, 0], results[model, 1] = training, work
        if math.isfinite(training) and defined_throughout(layout, own, boxes[0]):
            results[model, 2] = not defined_throughout(layout, own, boxes[1])
            _cross_validate(layout, own, data, y, tape, results[model, 3:])


@summing_kernel
def _project(layout: Layout, values: F64, data: F64, y: F64, tape: Tape, residual: F64) -> float:
    """Solve for the outermost coefficients, and return the mean squared error or infinity."""
    n, first = len(y), layout.slots[-2]
    if not forward(layout, values, data, n, tape):
        return math.inf
    terms = tape.products[first:]
    count = len(terms)
    gram, lower = np.empty((count, count)), np.empty((count, count))
    change, damping = np.empty(count), np.empty(count)
    products(terms, terms, n, True, gram)
    for k in range(count):
        change[k], damping[k] = dot(terms[k], y, n), 1e-14 * gram[k, k]
    cholesky(gram, damping, lower)
    solve(lower, change)
    for i in range(n):
        residual[i] = y[i]
    for k in range(count):
        coefficient = values[first + k] = change[k]
        if not coefficient**2 * (gram[k, k] - gram[k, 0] ** 2 / n) < _CANCELLING * n:
            return math.inf
        for i in range(n):
            residual[i] -= coefficient * terms[k, i]
    error = dot(residual, residual, n) / n
    return error if math.isfinite(error) else math.inf


@summing_kernel
def _minimise(
    layout: Layout, values: F64, data: F64, y: F64, tape: Tape, steps: int, bar: float
) -> tuple[float, float]:
    """Levenberg-Marquardt with variable projection. Return the error and the passes made."""
    n, (slots, rows) = len(y), fitted_slots(layout, values)
    count, inner = len(slots), rows[layout.slots[-2]]
    residual, jacobian = np.empty(n), np.empty((count, n))
    gram, lower = np.empty((count, count)), np.empty((count, count))
    gradient, step, damping = np.empty(count), np.empty(count), np.empty(count)
    error, trial = _project(layout, values, data, y, tape, residual), values.copy()
    caution, passes = 1e-3, 0.5
    for done in range(steps if inner and math.isfinite(error) else 0):
        backward(layout, values, data, n, tape, rows, jacobian)
        products(jacobian, jacobian, n, True, gram)
        for k in range(count):
            gradient[k] = dot(jacobian[k], residual, n)
        passes, tried = passes + 0.5, math.inf
        for _ in range(5):
            for k in range(count):
                step[k], damping[k] = gradient[k], gram[k, k] * (caution if k < inner else 1e-14)
            cholesky(gram, damping, lower)
            solve(lower, step)
            for k in range(inner):
                trial[slots[k]] = values[slots[k]] + step[k]
            passes, tried = passes + 0.5, _project(layout, trial, data, y, tape, residual)
            if tried < error:
                break
            caution *= 8
        if not tried < error:
            break
        gain, error, caution = math.log(error / tried), tried, max(caution / 8, 1e-13)
        for k in range(len(values)):
            values[k] = trial[k]
        hopeless = done > 1 and error > bar * math.exp(6 * gain)
        if hopeless or error < 1e-8 * EXACT or (done > 1 and gain < 0.1 / n):
            break
    return error, passes


@summing_kernel
def _cross_validate(layout: Layout, values: F64, data: F64, y: F64, tape: Tape, out: F64) -> None:
    """Cross-validate the linearised model, by single rows and by runs, and find its leverage.

    Rows that follow each other often share a batch or a specimen, which single rows give away.
    The probes are the rows past `len(y)`. A model with much leverage there is one that swings
    between the rows or just outside them. `out` gets the error by rows, the ratio of that by runs
    to it, and the leverage in excess of the rows' own.
    """
    n, total, (slots, rows) = len(y), data.shape[1], fitted_slots(layout, values)
    count = len(slots)
    basis, leverage = np.empty((count, total)), np.zeros(total)
    forward(layout, values, data, total, tape)
    backward(layout, values, data, total, tape, rows, basis)
    orthonormalise(basis, n, 1e-11)
    residual = y - tape.outputs[-1, :n]
    for k in range(count):
        for i in range(total):
            leverage[i] += basis[k, i] ** 2
    by_row = inside = outside = 0.0
    for i in range(n):
        by_row += (residual[i] ** 2 + EXACT) / max(1 - leverage[i], 1e-4) ** 2
        inside += leverage[i] / n
    for i in range(n, total):
        outside += (leverage[i] if leverage[i] < _WILD else _WILD) / (total - n)

    gram, lower = np.empty((count, count)), np.empty((count, count))
    change, damping = np.empty(count), np.full(count, 1e-4)
    for run in range(_RUNS):
        start, stop = run * n // _RUNS, (run + 1) * n // _RUNS
        part = np.ascontiguousarray(basis[:, start:stop])
        products(part, part, stop - start, True, gram)
        for k in range(count):
            change[k] = dot(part[k], residual[start:], stop - start)
            for j in range(k + 1):
                gram[k, j] = -gram[k, j]
            gram[k, k] += 1
        cholesky(gram, damping, lower)
        solve(lower, change)
        for k in range(count):
            for i in range(stop - start):
                residual[start + i] += change[k] * part[k, i]
    by_run = dot(residual, residual, n) + n * EXACT
    if inside < 0.75:
        out[0], out[1], out[2] = by_row / n, by_run / by_row, max(outside - inside, 0.0)
