"""Wild rows are found, and the tails of laws and of skewed tables are left alone."""

import numpy as np
import pytest

from sratlas_search.outliers import wild_residuals, wild_targets


def line(seed, rows=150):
    random = np.random.default_rng(seed)
    X = random.uniform(0, 3, (rows, 3))
    truth = 5 - 1.5 * X[:, 1]
    return X, truth + 0.1 * random.normal(size=rows), truth


def found(wild):
    return np.flatnonzero(wild).tolist()


@pytest.mark.parametrize("rows", [50, 150, 5000])
@pytest.mark.parametrize("value", [-999, 165, 1e200])
def test_one_wild_target_is_found_without_a_model(rows, value):
    for seed in range(10):
        X, y, _ = line(seed, rows)
        assert not wild_targets(X, y).any()
        y[seed] = value
        assert found(wild_targets(X, y)) == [seed]


def test_several_wild_targets_do_not_hide_each_other():
    X, y, _ = line(0)
    y[[3, 40, 41, 90, 120]] = -999, -999, 1e6, -999, 400
    assert found(wild_targets(X, y)) == [3, 40, 41, 90, 120]


@pytest.mark.parametrize(
    "law",
    [
        lambda a, b, c: np.exp(a * b * c),
        lambda a, b, c: a / b**4,
        lambda a, b, c: 10 ** (4 * a) * b,
        lambda a, b, c: c / (a - b),
        lambda a, b, c: np.exp(-30 * a),
        lambda a, b, c: b + 1000 * (a >= np.sort(a)[-4]),
    ],
)
@pytest.mark.parametrize("rows", [30, 300])
def test_the_tail_of_a_steep_law_is_not_wild(law, rows):
    tables = np.random.default_rng(0).uniform(0, 3, (50, rows, 3))
    assert sum(wild_targets(X, law(*X.T)).any() for X in tables) <= 2


def test_a_far_row_on_the_same_law_is_not_wild():
    x = np.r_[np.linspace(1, 2, 30), 500]
    assert not wild_targets(x[:, None], 3 - 2 * x).any()
    assert not wild_targets(x[:, None], x**1.5).any()


def test_a_wrong_target_inside_the_range_shows_in_the_residuals():
    X, y, truth = line(0)
    assert not wild_residuals(X, y, truth).any()
    y[7] += 1.5
    assert not wild_targets(X, y).any()
    assert found(wild_residuals(X, y, truth)) == [7]
    weights = np.where(np.arange(150) == 7, 0.01, 1)
    assert not wild_residuals(X, y, truth, weights).any()


def test_one_typing_error_shows_beside_an_exact_law():
    X, _, truth = line(0)
    y = truth * (1 + 1e-15 * X[:, 0])
    assert not wild_residuals(X, y, truth).any()
    y[9] *= 1.001
    assert found(wild_residuals(X, y, truth)) == [9]


def test_the_far_tail_of_noise_is_wild():
    X, _, truth = line(0, 500)
    noise = np.random.default_rng(1).standard_cauchy(500)
    wild = wild_residuals(X, truth + 0.1 * noise, truth)
    assert wild[np.abs(noise) > 25].all()
    assert not wild[np.abs(noise) < 10].any()


def test_large_residuals_with_a_reason_are_not_wild():
    random = np.random.default_rng(0)
    X, y, truth = line(0, 2000)
    steep = 10 ** (2 * X[:, 0])
    cases = {
        "relative errors": (steep * (1 + 0.05 * random.normal(size=2000)), steep),
        "skewed errors": (truth + random.lognormal(0, 1.3, 2000) - 2.3, truth),
        "a peak that was missed": (y + 50 * (np.abs(X[:, 0] - 1) < 0.01), truth),
        "an approximation": (truth + (X[:, 0] - 1.5) ** 7 * (X[:, 2] - 1.5) ** 5, truth),
        "a slight miss": (y + 1e5 * truth + (np.arange(2000) == 3) * 10, truth + 1e5 * truth),
        "a model that blows up": (y, np.where(np.arange(2000) == 3, 1e6, truth)),
    }
    assert [name for name, case in cases.items() if wild_residuals(X, *case).any()] == []


def test_few_rows_and_equal_targets_are_never_wild():
    X = np.arange(40.0)[:, None]
    assert not wild_targets(X[:6], np.array([1, 2, 1, 2, 1, 1e6])).any()
    assert not wild_targets(X, (X[:, 0] == 3) * 1.0).any()
