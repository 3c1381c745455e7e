"""Levenberg-Marquardt with variable projection, for any model that is a weighted sum of terms.

The terms' coefficients are solved for exactly at every trial, so the steps need only find the inner
constants, on which the terms depend (Golub and Pereyra 1973, with Kaufman's approximate Jacobian).
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from sratlas_core.arrays import F64, I64
from sratlas_core.jit import borrowing_kernel, kernel, template_kernel
from sratlas_search.algebra import cholesky, dot, products, solve


class Workspace(NamedTuple):
    """The arrays of a fit. They may be larger than a model needs, so that many can share them."""

    residual: F64
    """(rows,): the target less the model."""
    jacobian: F64
    """(fitted constants, rows): the derivatives by the inner constants, then the terms."""
    gram: F64
    """The dot products of the Jacobian's rows."""
    term_gram: F64
    """The dot products of the terms, as `solve_linear` leaves them."""
    coefficients: F64
    """The result of `solve_linear`."""
    lower: F64
    diagonal: F64
    gradient: F64
    step: F64
    trial: F64
    """The values that are being tried."""


@kernel
def new_workspace(jacobian: F64, values: int) -> Workspace:
    """Make room for fits with this Jacobian, of models that have at most so many values."""
    count, rows = jacobian.shape
    squares, vectors = np.empty((3, count, count)), np.empty((4, count))
    return Workspace(
        np.empty(rows), jacobian, squares[0], squares[1], vectors[0],
        squares[2], vectors[1], vectors[2], vectors[3], np.empty(values),
    )  # fmt: skip


@borrowing_kernel
def solve_linear(terms: F64, y: F64, damping: float, work: Workspace) -> float:
    """Fit y by a weighted sum of (terms, rows), and return the mean squared error or infinity."""
    n, count, coefficients, residual = len(y), len(terms), work.coefficients, work.residual
    products(terms, terms, n, True, work.term_gram)
    for k in range(count):
        coefficients[k], work.diagonal[k] = dot(terms[k], y, n), damping * work.term_gram[k, k]
    cholesky(work.term_gram, work.diagonal[:count], work.lower)
    solve(work.lower, coefficients[:count])
    for i in range(n):
        residual[i] = y[i]
    for k in range(count):
        coefficient = coefficients[k]
        for i in range(n):
            residual[i] -= coefficient * terms[k, i]
    error = dot(residual, residual, n) / n
    return error if math.isfinite(error) else math.inf


@template_kernel
def minimise(
    project: Callable[..., float], linearise: Callable[..., None], model: Any, values: F64,
    inner: I64, terms: int, work: Workspace, steps: int, incumbent: float, size_damping: float,
    tuned: Any,
) -> tuple[float, float]:  # fmt: skip
    """Fit a model that has so many `terms`, changing its `values` in place.

    `inner` holds the places of the inner constants among the values. The model is reached through
    two kernels:

    - `project(model, values, work, tuned)` computes the terms, calls `solve_linear`, writes the
      coefficients into the values, and returns the error, or infinity to reject the values.
    - `linearise(model, values, work)` fills in the Jacobian. It is called at most once after each
      call of `project`, with equal values.

    `tuned` has the fields of `seeding.tuning.Fitting`. A fit that is not on its way to an error
    under `incumbent` is given up. With `size_damping`, steps are also kept short beside the sizes
    of the constants, as if changing one by its own size multiplied the error by that number.

    Return the error and the number of passes made over the rows, where computing the values and
    computing the derivatives are half a pass each.
    """
    n, count, trial = len(work.residual), len(inner) + terms, work.trial[: len(values)]
    error, damping, passes = project(model, values, work, tuned), tuned.first_damping, 0.5
    for k in range(len(values)):
        trial[k] = values[k]
    for done in range(steps if len(inner) and math.isfinite(error) else 0):
        linearise(model, values, work)
        _normal_equations(count, work)
        passes, tried = passes + 0.5, math.inf
        for _ in range(tuned.retries):
            _damped_step(values, inner, count, damping, size_damping * n * error, tuned, work)
            for k in range(len(inner)):
                trial[inner[k]] = values[inner[k]] + work.step[k]
            passes, tried = passes + 0.5, project(model, trial, work, tuned)
            if tried < error:
                break
            damping *= tuned.damping_factor
        if not tried < error:
            break
        gain, error = math.log(error / tried), tried
        damping = max(damping / tuned.damping_factor, tuned.least_damping)
        for k in range(len(values)):
            values[k] = trial[k]
        if error < tuned.polished * tuned.exact:
            break
        hopeless = error > incumbent * math.exp(tuned.hopeful_steps * gain)
        if done + 1 >= tuned.least_steps and (hopeless or gain < tuned.least_gain / n):
            break
    return error, passes


@borrowing_kernel
def _normal_equations(count: int, work: Workspace) -> None:
    n, jacobian = len(work.residual), work.jacobian[:count]
    products(jacobian, jacobian, n, True, work.gram)
    for k in range(count):
        work.gradient[k] = dot(jacobian[k], work.residual, n)


@borrowing_kernel
def _damped_step(
    values: F64, inner: I64, count: int, damping: float, by_size: float, tuned: Any, work: Workspace
) -> None:
    """Solve for a step. Each constant is damped by its own curvature, so any scale will do."""
    for k in range(count):
        work.step[k], work.diagonal[k] = work.gradient[k], work.gram[k, k] * tuned.linear_damping
    for k in range(len(inner)):
        size = values[inner[k]] ** 2
        work.diagonal[k] = damping * (work.gram[k, k] + (by_size / size if size else 0.0))
    cholesky(work.gram, work.diagonal[:count], work.lower)
    solve(work.lower, work.step[:count])
