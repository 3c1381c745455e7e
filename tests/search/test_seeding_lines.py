"""The linear models of seeding, against scikit-learn."""

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from sratlas_search.seeding.blending import dependence_of
from sratlas_search.seeding.fitting import fit
from sratlas_search.seeding.forms import Term, model
from sratlas_search.seeding.linear import average_line, best_columns
from sratlas_search.seeding.sample import prepare
from sratlas_search.seeding.table import Table

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(80, 8)) @ (np.eye(8) + 0.2 * RANDOM.normal(size=(8, 8))) + 5
NOISE, WEIGHTS = RANDOM.normal(size=80), RANDOM.uniform(0.2, 2, 80)


def dataset(y, weights=None):
    return prepare(Table.of(X, y, weights), np.random.default_rng(0))


def test_forward_selection_takes_the_column_that_helps_most():
    y, order = X @ np.arange(8) + NOISE, [5]

    def r2(column):
        used = X[:, [*order, column]]
        return LinearRegression().fit(used, y, WEIGHTS).score(used, y, WEIGHTS)

    for _ in range(4):
        order.append(max(set(range(8)) - set(order), key=r2))
    found = best_columns(np.vstack([X[:, 5], X.T]), y, WEIGHTS**0.5, 4, 1)
    assert [column - 1 for column in found] == order[1:]


def test_with_little_noise_the_line_is_that_of_least_squares():
    y = X @ np.arange(1, 9) + 0.1 * NOISE
    data = dataset(y, WEIGHTS)
    line, plain = average_line(data.whole), LinearRegression().fit(X, y, WEIGHTS)
    np.testing.assert_allclose(line.slopes * data.spread, plain.coef_, rtol=1e-2)
    weights = {"sample_weight": WEIGHTS}
    left_out = cross_val_predict(plain, X, y, cv=LeaveOneOut(), params=weights)
    error = np.average((left_out - y) ** 2, weights=WEIGHTS)
    assert line.error * data.spread**2 == pytest.approx(error, rel=0.15)


def test_idle_columns_are_left_out_and_noise_is_shrunk():
    sparse = average_line(dataset(3 * X[:, 2] + NOISE).whole).slopes
    assert np.abs(np.delete(sparse, 2)).max() < 0.02 * sparse[2]
    data = dataset(NOISE)
    shrunk = average_line(data.whole).slopes * data.spread
    assert np.linalg.norm(shrunk) < 0.5 * np.linalg.norm(LinearRegression().fit(X, NOISE).coef_)


def test_rows_that_share_their_errors_count_as_fewer():
    def dependence(noise):
        sample = dataset(X[:, 0] + noise).whole
        return dependence_of(fit([model(0.0, [Term(0.5, (0,))])], sample, 0)[0], sample)

    assert dependence(NOISE) == 1
    assert dependence(np.repeat(NOISE[:20], 4)) == pytest.approx(4, abs=1)
