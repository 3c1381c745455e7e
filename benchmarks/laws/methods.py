"""Running one method on one problem, and scoring its answer."""

import time
from functools import cache

import numpy as np

from benchmarks.laws.formula import Formula
from benchmarks.laws.judges import r2, solved
from benchmarks.laws.log import Row
from benchmarks.laws.problem import Problem
from benchmarks.peers import run_peer


def _scored(problem: Problem, text: str, predicted: np.ndarray, seconds: float) -> Row:
    return {
        "solved": solved(problem, text),
        "seconds": round(seconds, 3),
        "r2": r2(problem.y_test, predicted),
        "length": Formula(text).length,
        "text": text,
    }


@cache
def _warm_up() -> None:
    """Load the kernels, with a noisy table on which the search cannot stop early."""
    import sratlas

    random = np.random.default_rng(0)
    X = random.uniform(1, 3, (200, 3))
    y = np.exp(np.sin(X[:, 0] * X[:, 1])) / X[:, 2] + random.normal(0, 0.05, len(X))
    sratlas.FormulaRegressor(effort=0.1).fit(X, y).predict(X)


def with_sratlas(problem: Problem, units: bool) -> Row:
    import sratlas

    _warm_up()
    names = [*(f"x{i}" for i in range(problem.X.shape[1])), "y"]
    known = {"units": dict(zip(names, problem.units, strict=True))} if units else {}
    model = sratlas.FormulaRegressor(**known)
    start = time.process_time()
    model.fit(problem.X, problem.y)
    seconds = time.process_time() - start
    return _scored(problem, model.text_, model.predict(problem.X_test), seconds)


def with_peer(problem: Problem, name: str, seconds: float) -> Row:
    text, spent = run_peer(name, problem.X, problem.y, seconds)
    return _scored(problem, text, Formula(text)(problem.X_test), spent)
