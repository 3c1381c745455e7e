"""Whether an answer is the law, judged on numbers by the rule of the problem's set."""

from functools import cache

import numpy as np

from benchmarks.laws.fitting import fitted
from benchmarks.laws.formula import Formula
from benchmarks.laws.problem import Problem
from benchmarks.laws.symbolic import DECIMALS, LEAST_R2, rounded, to_sympy

EXACT = 1e-8
"""The relative error that is put down to floating point."""
UNROUNDED = 1e-6
"""The relative error of a model that stands for π with a number, which may be a float32."""
LONGER = 1.5
"""How many times the law's length a short answer may have."""
REFIT_ROWS = 200


def r2(y: np.ndarray, predicted: np.ndarray) -> float:
    """Return R², which is -inf if any prediction is not finite."""
    with np.errstate(all="ignore"):
        score = 1 - np.mean((y - predicted) ** 2) / np.var(y)
    return float(score) if np.isfinite(score) else -np.inf


def _sizes(y: np.ndarray) -> np.ndarray:
    """What each row's error is measured against, which stays above 0 where the law crosses 0."""
    return np.abs(y) + np.quantile(np.abs(y), 0.1)


def _agree(outputs: np.ndarray, y: np.ndarray, tolerance: float) -> bool:
    """One row in a hundred may differ, since digits are lost next to a pole."""
    return bool(np.mean(np.abs(outputs - y) <= tolerance * _sizes(y)) >= 0.99)


def _agree_but_for_a_constant(outputs: np.ndarray, y: np.ndarray, tolerance: float) -> bool:
    with np.errstate(all="ignore"):
        shifted, scaled = outputs - np.median(outputs - y), outputs / np.median(outputs / y)
        return bool(np.ptp(y) > 0) and any(_agree(o, y, tolerance) for o in (shifted, scaled))


def _short(model: Formula, law: Formula) -> bool:
    return model.length <= LONGER * law.length


@cache
def _rounded_law(truth: str) -> Formula:
    return Formula(str(rounded(to_sympy(truth), digits=15)))


def by_rounding(model: Formula, law: Formula, X: np.ndarray) -> bool:
    """SRBench's rule, checked on numbers.

    R² is over 0.5, and with the model's constants rounded to three decimals, its difference from
    the law or its ratio to it is constant. The law may be rounded too. Where the law has π, a short
    model may stay unrounded.
    """
    y, outputs = law(X), model(X)
    if not r2(y, outputs) > LEAST_R2:
        return False
    if "pi" in law.text and _short(model, law) and _agree_but_for_a_constant(outputs, y, UNROUNDED):
        return True
    outputs = model(X, [round(constant, DECIMALS) for constant in model.constants])
    laws = y, _rounded_law(law.text)(X)
    return any(_agree_but_for_a_constant(outputs, values, EXACT) for values in laws)


def by_digits(model: Formula, law: Formula, X: np.ndarray) -> bool:
    """The rule for SRSD, whose constants rounding would erase: nine rows in ten are exact."""
    y = law(X)
    return bool(np.mean(np.abs(model(X) - y) <= EXACT * np.abs(y)) >= 0.9)


def by_refitting(model: Formula, law: Formula, X: np.ndarray) -> bool:
    """The model is short, and exact once its constants are refitted to the law's clean values."""
    if not _short(model, law):
        return False
    y = law(X)
    rows, targets, sizes = X[:REFIT_ROWS], y[:REFIT_ROWS], _sizes(y)[:REFIT_ROWS]
    constants = np.array(model.constants, np.float64)
    # A fit to noisy rows can be far off where the law is small. Absolute errors mend that first.
    for scale in (sizes, sizes.max(), sizes):
        constants = fitted(lambda c, scale=scale: (model(rows, c) - targets) / scale, constants)
        if _agree(model(X, constants), y, EXACT):
            return True
    return False


def by_form(model: Formula, law: Formula, X: np.ndarray) -> bool:
    """Refitting, on rows that lie between those of a table too small to tell forms apart."""
    X = X.astype(np.longdouble)  # The known form of one table overflows a float64.
    random = np.random.default_rng(0)
    a, b = X[random.integers(len(X), size=(2, 2 * REFIT_ROWS))]
    return by_refitting(model, law, np.vstack([X, a + random.random((len(a), 1)) * (b - a)]))


RULES = {
    "feynman": by_rounding,
    "strogatz": by_rounding,
    "srsd": by_digits,
    "measured": by_form,
    "seen": by_refitting,
    "unseen": by_refitting,
}


def solved(problem: Problem, text: str) -> bool | None:
    """Say whether a text over x0, x1, ... is the problem's law, or return None if it has none."""
    if problem.truth is None:
        return None
    return RULES[problem.set](Formula(text), Formula(problem.truth), problem.X_test)
