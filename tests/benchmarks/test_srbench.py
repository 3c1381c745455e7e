"""The wrapper for SRBench, called as its evaluate_model.py and test_population.py call it."""

import numpy as np
import pandas as pd
import pytest
import sympy
from sklearn.base import clone

from benchmarks.srbench import regressor

NAMES = ["x1", "gamma", "I"]
"""Feynman's tables have these. One is another column's number, and SymPy has its own of two."""
SYMBOLS = {name: sympy.Symbol(name) for name in NAMES}


@pytest.mark.parametrize("given", [pd.DataFrame, np.asarray])
def test_srbench_can_fit_it_and_read_its_models(given):
    X = pd.DataFrame(np.random.default_rng(0).uniform(1, 5, (60, 3)), columns=NAMES)
    est = clone(regressor.est).set_params(**regressor.eval_kwargs["test_params"])
    est.random_state, est.max_time = 23654, 3600
    est.fit(given(X), (X["x1"] * X["gamma"] / X["I"]).to_numpy())

    def parsed(member):
        return sympy.parse_expr(regressor.model(member, X), local_dict=SYMBOLS)

    x1, gamma, current = SYMBOLS.values()
    assert sympy.nsimplify(parsed(est) * current / (x1 * gamma), tolerance=1e-6) == 1
    assert regressor.complexity(est) >= 5
    population = regressor.get_population(est)
    assert regressor.get_best_solution(est) in population
    for member in [est, *population]:
        outputs = sympy.lambdify([x1, gamma, current], parsed(member))(*X.to_numpy().T)
        np.testing.assert_allclose(member.predict(given(X)), outputs, rtol=1e-9)
