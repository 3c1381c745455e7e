"""The estimator among scikit-learn's tools, with the real search."""

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import check_estimator

from sratlas import FormulaRegressor

X = np.random.default_rng(0).uniform(1, 3, (60, 2))
Y = 3 * X[:, 0] / X[:, 1] + 2


def test_it_passes_check_estimator():
    """It fits about a hundred times, so each search is kept as small as can be."""
    model = FormulaRegressor(effort=1e-4, max_length=7, operators=["add", "mul"], estimate=False)
    results = check_estimator(model, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 50


def test_a_grid_search_in_other_processes_tunes_it_in_a_pipeline():
    pipeline = make_pipeline(FunctionTransformer(np.exp), FormulaRegressor(effort=0.01))
    grid = {"formularegressor__form": ["a*x0 + b", None]}
    search = GridSearchCV(pipeline, grid, cv=2, n_jobs=2).fit(np.log(X), Y)
    assert search.best_params_ == {"formularegressor__form": None}
    assert search.best_score_ == pytest.approx(1)
