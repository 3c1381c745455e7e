"""Fitting models' constants, and estimating their error on rows that they were not fitted on."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np

from sratlas_core.arrays import F64, I32, I64, offsets_of
from sratlas_core.jit import borrowing_kernel, kernel, summing_kernel
from sratlas_search.algebra import cholesky, dot, orthonormalise, products, solve
from sratlas_search.least_squares import Workspace, minimise, new_workspace, solve_linear
from sratlas_search.records import for_kernel
from sratlas_search.seeding import tuning
from sratlas_search.seeding.forms import Form
from sratlas_search.seeding.functions import Compiled, compiled_functions
from sratlas_search.seeding.intervals import defined_throughout
from sratlas_search.seeding.sample import Sample
from sratlas_search.seeding.tape import (
    Program,
    Tape,
    backward,
    fitted_constants,
    forward,
    new_tape,
    program_of,
    read_code,
)

_TRAINING, _PASSES, _FRAGILE, _BY_ROW, _RUN_RATIO, _LEVERAGE, _SWING = _RESULTS = range(7)
"""The columns of the kernel's results, which have a row for each model.

They hold the training error, the passes made over the rows, whether the model is undefined just
outside the data, the three results of `_cross_validate`, and that of `_swing`. A rejected model
keeps infinities.
"""


@dataclass(slots=True)
class Fit:
    """A model with fitted constants. Its errors are shares of the target's variance."""

    form: Form
    """The model's structure. Its own constants are out of date, and `values` replace them."""
    values: F64
    training: float
    """The weighted mean squared error on the rows that it was fitted on."""
    error: float
    """The error expected on new rows, or infinity if the model is rejected."""
    work: float
    """What fitting it cost, in the units of `tuning.Work`."""

    @property
    def exact(self) -> bool:
        """Whether it matches the target to about nine digits."""
        return self.training < tuning.Fitting.exact

    @staticmethod
    def unfitted(form: Form) -> Fit:
        """Return a model with the constants that it has."""
        return Fit(form, np.array(form.values), math.inf, math.inf, 0.0)

    def model(self) -> Form:
        """Return the form with the fitted constants in it."""
        return self.form.with_values(iter(self.values.tolist()))


def fit(
    forms: Sequence[Form], sample: Sample, steps: int, incumbents: F64 | None = None
) -> list[Fit]:
    """Fit the constants of each model, in at most `steps` steps.

    `incumbents` holds a training error for each model to beat. A model that is not on its way to
    beating it is given up early.
    """
    values = np.fromiter(chain.from_iterable(form.values for form in forms), np.float64)
    return _fitted(forms, values, sample, steps, incumbents)


def refit(fits: Sequence[Fit], sample: Sample, steps: int) -> list[Fit]:
    """Fit models again, from their fitted constants. With no steps, only the outermost change."""
    values = np.concatenate([fitted.values for fitted in fits])
    return _fitted([fitted.form for fitted in fits], values, sample, steps, None)


def rescale(fits: Sequence[Fit], sample: Sample) -> list[Fit]:
    """Fit only the outermost constants, and check for poles. Nothing is cross-validated."""
    values = np.concatenate([fitted.values for fitted in fits])
    return _fitted([fitted.form for fitted in fits], values, sample, 0, None, False)


@np.errstate(all="ignore")
def _fitted(
    forms: Sequence[Form], values: F64, sample: Sample, steps: int, incumbents: F64 | None,
    validate: bool = True,
) -> list[Fit]:  # fmt: skip
    code = np.fromiter(chain.from_iterable(form.code for form in forms), np.int32)
    codes = offsets_of([len(form.code) for form in forms])
    starts = offsets_of([len(form.values) for form in forms])
    results = np.full((len(forms), len(_RESULTS)), np.inf)
    if incumbents is None:
        incumbents = np.full(len(forms), np.inf)
    tuned = for_kernel(tuning.Fitting), for_kernel(tuning.Validating)
    arrays = sample.data, sample.scaled_y, sample.scales, sample.gaps, sample.boxes, incumbents
    options = steps, validate, compiled_functions()
    _fit_all(code, codes, values, starts, *arrays, *options, *tuned, results)
    errors = _expected_errors(results, len(sample.y))
    work = _work(results[:, _PASSES], np.diff(starts), len(sample.y))
    rows = np.column_stack([results[:, _TRAINING], errors, work]).tolist()
    bounds = zip(forms, starts.tolist(), starts[1:].tolist(), rows, strict=False)
    return [Fit(form, values[start:stop], *result) for form, start, stop, result in bounds]


def _expected_errors(results: F64, rows: int) -> F64:
    """Combine the kernel's results into each model's expected error on new rows."""
    tuned = tuning.Validating
    # This is the geometric mean of the errors by rows and by runs, raised by the leverage.
    ratios = results[:, _RUN_RATIO].clip(1, tuned.largest_run_ratio)
    errors = results[:, _BY_ROW] * np.sqrt(ratios) * (1 + results[:, _LEVERAGE])
    errors += np.fmin(results[:, _SWING], tuned.largest_swing_factor * errors)
    charges = tuned.fragile_rows * errors / rows
    charges += np.minimum(tuned.largest_fragile_charge, tuned.fragile_factor * errors)
    errors += (results[:, _FRAGILE] > 0) * np.nan_to_num(charges)
    return np.asarray(np.fmin(errors, np.inf))  # NaN becomes infinity


def _work(passes: F64, constants: I64, rows: int) -> F64:
    """Return what each fit cost, given its passes over the rows and its number of constants."""
    costs = tuning.Work
    per_row = constants + constants**2 / costs.products_per_constant
    return (passes + costs.checking_passes) * (rows + costs.pass_overhead_rows) * per_row


def predict(fitted: Fit, data: F64) -> F64:
    """Return a model's outputs on data of the shape (columns, rows)."""
    program = program_of(fitted.form)
    tape = new_tape(program, np.ones(data.shape[1]))
    forward(program, fitted.values, data, data.shape[1], tape)
    return np.asarray(tape.outputs[-1])


@kernel
def _fit_all(
    code: I32, codes: I64, values: F64, starts: I64, data: F64, y: F64, scales: F64, gaps: F64,
    boxes: F64, incumbents: F64, steps: int, validate: bool, functions: Compiled,
    fitting: tuning.Fitting, validating: tuning.Validating, results: F64,
) -> None:  # fmt: skip
    """Fit, check and cross-validate each model, changing its `values` in place.

    The models lie end to end in `code` and `values`, at the offsets `codes` and `starts`. The
    target `y` is already multiplied by the rows' `scales`.
    """
    for model in range(len(results)):
        program = read_code(code[codes[model] : codes[model + 1]], functions.facts)
        own, tape = values[starts[model] : starts[model + 1]], new_tape(program, scales)
        fitted, rows = fitted_constants(program, own)
        inner = rows[program.biases[-2]]
        work = new_workspace(np.empty((len(fitted), len(y))), len(own))
        training, passes = _minimise(
            _Problem(program, data, y, tape, rows), own, fitted[:inner], len(fitted) - inner, work,
            steps, incumbents[model], fitting,
        )  # fmt: skip
        results[model, _TRAINING], results[model, _PASSES] = training, passes
        rules = functions.rules
        if not (math.isfinite(training) and defined_throughout(program, own, boxes[0], rules)):
            continue
        fragile, by_row, ratio, leverage, swing = False, training, 1.0, 0.0, 0.0
        if validate:
            fragile = not defined_throughout(program, own, boxes[1], rules)
            by_row, ratio, leverage = _cross_validate(
                program, own, data, y, tape, fitting.exact, validating
            )
            swing = _swing(program, own, gaps, tape, validating.free_swing)
        results[model, _FRAGILE], results[model, _BY_ROW] = fragile, by_row
        results[model, _RUN_RATIO], results[model, _LEVERAGE] = ratio, leverage
        results[model, _SWING] = swing


class _Problem(NamedTuple):
    """A model on data, as `minimise` hands it to the two kernels below."""

    program: Program
    data: F64
    y: F64
    tape: Tape
    rows: I64
    """Each constant's row in the Jacobian, or -1."""


@borrowing_kernel
def _project(problem: _Problem, values: F64, work: Workspace, tuned: tuning.Fitting) -> float:
    """Solve for the outermost coefficients, and return the mean squared error or infinity."""
    program, data, y, tape, _ = problem
    n, first, gram = len(y), program.biases[-2], work.term_gram
    if not forward(program, values, data, n, tape):
        return math.inf
    # The Jacobian is free between steps, so the scaled terms borrow its last rows.
    terms = work.jacobian[len(work.jacobian) - len(values) + first :]
    for k in range(len(terms)):
        for i in range(n):
            terms[k, i] = tape.adjoints[-1, i] * tape.products[first + k, i]
    error = solve_linear(terms, y, tuned.linear_damping, work)
    for k in range(len(values) - first):
        coefficient = values[first + k] = work.coefficients[k]
        squares = coefficient**2 * (gram[k, k] - gram[k, 0] ** 2 / gram[0, 0])
        if not squares < tuned.largest_term_variance * n:
            return math.inf
    return error


@borrowing_kernel
def _linearise(problem: _Problem, values: F64, work: Workspace) -> None:
    program, data, y, tape, rows = problem
    backward(program, values, data, len(y), tape, rows, work.jacobian)


@borrowing_kernel
def _minimise(
    problem: _Problem, values: F64, inner: I64, terms: int, work: Workspace, steps: int,
    incumbent: float, tuned: tuning.Fitting,
) -> tuple[float, float]:  # fmt: skip
    return minimise(
        _project, _linearise, problem, values, inner, terms, work, steps, incumbent, 0.0, tuned
    )


@summing_kernel
def _cross_validate(
    program: Program,
    values: F64,
    data: F64,
    y: F64,
    tape: Tape,
    exact: float,
    tuned: tuning.Validating,
) -> tuple[float, float, float]:
    """Cross-validate the linearised model, by single rows and by runs, and find its leverage.

    Rows that follow each other often share a batch or a specimen, which single rows give away.
    The probes are the rows past `len(y)`. A model with much leverage there is one that swings
    between the rows or just outside them.

    Return the error by rows, the ratio of the error by runs to it, and the probes' mean leverage in
    excess of the rows' own. All three are infinite for a model with too many constants.
    """
    n, total, (fitted, rows) = len(y), data.shape[1], fitted_constants(program, values)
    count = len(fitted)
    basis, leverage = np.empty((count, total)), np.zeros(total)
    forward(program, values, data, total, tape)
    backward(program, values, data, total, tape, rows, basis)
    orthonormalise(basis, n, tuned.ridge)
    residual = np.empty(n)
    for i in range(n):
        residual[i] = y[i] - tape.adjoints[-1, i] * tape.outputs[-1, i]
    for k in range(count):
        for i in range(total):
            leverage[i] += basis[k, i] ** 2
    by_row = inside = outside = 0.0
    for i in range(n):
        by_row += (residual[i] ** 2 + exact) / max(1 - leverage[i], tuned.least_freedom) ** 2
        inside += leverage[i] / n
    most = tuned.largest_probe_leverage
    for i in range(n, total):
        outside += (leverage[i] if leverage[i] < most else most) / (total - n)

    gram, lower = np.empty((count, count)), np.empty((count, count))
    change, diagonal = np.empty(count), np.full(count, tuned.least_freedom)
    for run in range(tuned.runs):
        start, stop = run * n // tuned.runs, (run + 1) * n // tuned.runs
        part = np.ascontiguousarray(basis[:, start:stop])
        products(part, part, stop - start, True, gram)
        for k in range(count):
            change[k] = dot(part[k], residual[start:], stop - start)
            for j in range(k + 1):
                gram[k, j] = -gram[k, j]
            gram[k, k] += 1
        cholesky(gram, diagonal, lower)
        solve(lower, change)
        for k in range(count):
            for i in range(stop - start):
                residual[start + i] += change[k] * part[k, i]
    by_run = dot(residual, residual, n) + n * exact
    if inside < tuned.largest_mean_leverage:
        return by_row / n, by_run / by_row, max(outside - inside, 0.0)
    return math.inf, math.inf, math.inf


@borrowing_kernel
def _swing(program: Program, values: F64, gaps: F64, tape: Tape, free: float) -> float:
    """Return the mean square by which a model, inside a gap, passes its values at both ends.

    `gaps` is as in `Sample`. A swing up to `free` is not counted.
    """
    count, total = gaps.shape[1] // 3, 0.0
    forward(program, values, gaps, 3 * count, tape)
    outputs = tape.outputs[-1]
    for i in range(count):
        one, other, inside = outputs[i], outputs[count + i], outputs[2 * count + i]
        excess = max(inside - max(one, other), min(one, other) - inside) - free
        total += max(excess, 0.0) ** 2 / count
    return total
