"""The estimator among scikit-learn's tools, with the real search."""

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import check_estimator

from sratlas import FormulaRegressor

X = np.random.default_rng(0).uniform(1, 3, (60, 2))
Y = 3 * X[:, 0] / X[:, 1] + 2


def test_it_passes_check_estimator():
    results = check_estimator(FormulaRegressor(effort=0.005, estimate=False), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 50


def test_a_grid_search_tunes_it_in_a_pipeline():
    model = FormulaRegressor(effort=0.05, estimate=False)
    pipeline = make_pipeline(FunctionTransformer(np.exp), model)
    search = GridSearchCV(pipeline, {"formularegressor__max_length": [3, 15]}, cv=2).fit(
        np.log(X), Y
    )
    assert search.best_params_ == {"formularegressor__max_length": 15}
    assert search.best_score_ == pytest.approx(1)


def test_it_is_cross_validated_in_other_processes():
    scores = cross_val_score(FormulaRegressor(effort=0.05), X, Y, cv=2, n_jobs=2)
    assert scores == pytest.approx([1, 1])
