"""The search without an atlas: its finalists, its rivals, and its safety on dirty data."""

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression

from sratlas_core.evaluate import evaluate
from sratlas_core.parse import parse
from sratlas_search.expressions.library import Library
from sratlas_search.seeding.finalists import find_finalists
from sratlas_search.seeding.rules import Rules
from sratlas_search.seeding.running import Run
from sratlas_search.seeding.table import Table


def finalists(X, y, weights=None, **options):
    defaults = {"max_length": 50, "operators": None, "effort": 0.04, "random_state": 0}
    return find_finalists(X, y, weights, **defaults | options)


def predicted(found, X):
    return evaluate(found.trees[found.chosen], X)[0]


def line(seed):
    """Return 150 rows of a noisy line, and many new rows with their true values."""
    random = np.random.default_rng(seed)
    X, new = random.uniform(0, 3, (150, 3)), random.uniform(0, 3, (20_000, 3))
    return X, 5 - 1.5 * X[:, 1] + 0.1 * random.normal(size=150), new, 5 - 1.5 * new[:, 1]


def test_the_front_rises_in_length_and_fit_and_keeps_to_the_operators():
    X = np.random.default_rng(0).uniform(1, 3, (80, 2))
    y = X[:, 0] * np.exp(X[:, 1]) + 3 * X[:, 1] + 2
    found = finalists(X, y, operators=frozenset(["add", "mul", "exp"]), max_length=16)
    errors = ((evaluate(found.trees, X) - y) ** 2).mean(axis=1)
    assert found.own == len(found.trees) >= 3
    assert (np.diff(found.trees.lengths) > 0).all()
    assert (np.diff(errors) < 0).all()
    assert found.trees.lengths[-1] <= 16
    assert {symbol.name for symbol in found.trees.symbols if symbol.arity} <= {"add", "mul", "exp"}
    assert errors[found.chosen] < 1e-15


def test_the_expected_error_is_about_that_of_the_noise():
    X, y, *_ = line(0)
    found = finalists(X, y)
    assert found.errors[found.chosen] * y.var() == pytest.approx(0.01, rel=0.3)


def test_a_rival_wins_only_if_it_deserves_to():
    X, y, *_ = line(0)
    texts = ["4 - 1.5*x1", "5 - 1.5*x1 + 0.01*sin(40*x0)*cos(7*x2)", "log(x0 - 1)", "3.0"]
    found = finalists(X, y, rivals=parse(texts), effort=0.01)
    assert len(found.trees) == found.own + 4
    assert found.chosen < found.own
    assert found.losses[found.own + 2] == np.inf

    found = finalists(X, y + np.floor(3 * X[:, 0]), rivals=parse("5 - 1.5*x1 + floor(3*x0)"))
    assert found.chosen == found.own


def test_progress_sees_the_finalists_so_far_and_can_end_the_search():
    X, y, *_ = line(0)
    seen = []

    def progress(share, so_far):
        seen.append((share, so_far().own))
        return len(seen) < 2

    assert finalists(X, y, effort=1000, progress=progress).own
    assert len(seen) == 2
    assert 0 < seen[0][0] < seen[1][0] < 1e-3
    assert seen[0][1]


@pytest.mark.parametrize("value", [-999, 165, 7.0])
def test_one_wild_target_is_reported_and_changes_nothing(value):
    X, y, new, truth = line(1)
    y[40] = value
    found = finalists(X, y)
    assert found.wild.tolist() == [40]
    assert np.abs(predicted(found, new) - truth).max() < 0.06


@pytest.mark.parametrize("freedom", [1, 1.5, 2, 3])
def test_noise_with_heavy_tails_buys_no_spike(freedom):
    X, _, new, truth = line(2)
    y = 5 - 1.5 * X[:, 1] + 0.2 * np.random.default_rng(3).standard_t(freedom, 150)
    assert np.abs(predicted(finalists(X, y), new) - truth).max() < 0.25


def test_the_tail_of_a_law_comes_back_once_a_model_predicts_it():
    X = np.random.default_rng(0).uniform(1, 2, (100, 2))
    X[0] = 1.5, 1e-3
    found = finalists(X, np.sin(X[:, 0]) - 1 / X[:, 1] + 0.6, effort=0.1)
    assert not len(found.wild)
    assert found.errors[found.chosen] < 1e-9


def test_nothing_is_invented_between_the_few_values_of_a_column():
    for seed in range(3):
        random = np.random.default_rng(seed)
        levels = np.array([15.0, 60, 250, 500])
        X = np.column_stack([random.choice(levels, 200), random.uniform(0, 1, 200)])
        offsets = np.log(levels) + 0.3 * random.normal(size=4)
        y = offsets[levels.searchsorted(X[:, 0])] + X[:, 1] + 0.02 * random.normal(size=200)
        between = np.column_stack([np.linspace(15, 500, 1000), np.full(1000, 0.5)])
        outputs = predicted(finalists(X, y, effort=0.08), between)
        assert np.abs(np.diff(outputs)).sum() < 1.3 * np.abs(np.diff(offsets)).sum()


def test_many_weak_columns_on_few_rows_do_as_well_as_a_line():
    ours, lines, shrunken = [], [], []
    for seed in range(8):
        random = np.random.default_rng(seed)
        X, new = random.normal(size=(45, 10)), random.normal(size=(2000, 10))
        slopes = random.normal(size=10)
        y = X @ slopes + 2.5 * random.normal(size=45)
        found = finalists(X, y, effort=0.02)
        ours.append(np.mean((predicted(found, new) - new @ slopes) ** 2))
        lines.append(np.mean((LinearRegression().fit(X, y).predict(new) - new @ slopes) ** 2))
        shrunken.append(found.shrunken[found.chosen])
    assert np.mean(ours) < 1.1 * np.mean(lines)
    assert all(shrunken)


def test_a_clear_curve_on_few_rows_is_not_flattened_towards_a_line():
    random = np.random.default_rng(0)
    X, new = random.uniform(-2, 2, (40, 2)), random.uniform(-2, 2, (2000, 2))
    found = finalists(X, X[:, 0] * X[:, 1] + 0.3 * random.normal(size=40))
    assert np.mean((predicted(found, new) - new[:, 0] * new[:, 1]) ** 2) < 0.02


def test_a_true_rival_is_judged_by_the_blend_too():
    random = np.random.default_rng(0)
    X = np.column_stack([np.ones(60), random.uniform(0, 3, (60, 2))])
    y = 2 * np.floor(X[:, 2]) + 0.4 * random.normal(size=60)
    rivals = parse(["2*floor(x2)*x0", "2*x1", "log(x1 - 1)"])
    found = finalists(X, y, rivals=rivals, effort=0.01)
    assert found.errors[found.own] < 2 * 0.16 / y.var() < 1 < found.errors[found.own + 1]
    assert found.losses[-1] == np.inf


def test_a_long_noisy_table_is_searched_on_more_rows_and_a_clean_one_is_not():
    random = np.random.default_rng(0)
    X, rules = random.uniform(0, 3, (3000, 3)), Rules.of("infix", None, 50, None)
    law = np.sin(X[:, 0] * X[:, 1]) * np.arctan(X[:, 2])
    for noise, rows in (1, 2048), (0.001, 1024):
        table = Table.of(X, law + noise * random.normal(size=3000))
        run = Run(Library.of(2, parse([])), table, rules, random)
        run.spend(1, goes_on=lambda share: share < 0.1)
        assert len(run.dataset.searched.y) == rows
        assert len(run.dataset.held_out.y) == 3000 - rows


def test_a_rival_with_a_pole_among_the_rows_must_be_plainly_right():
    X, y, *_ = line(0)
    spike = f"1e-9/(x0 - {X[:2, 0].mean()})"
    found = finalists(X, y, rivals=parse(["5 - 1.5*x1", f"5 - 1.5*x1 + {spike}"]), effort=0.01)
    assert found.errors[-1] > 2 * found.errors[-2]
    found = finalists(X, 1 / (X[:, 0] - X[:, 1]), rivals=parse("1/(x0 - x1)"), effort=0.01)
    assert found.chosen == found.own


def test_a_search_that_stalls_on_a_few_noisy_rows_ends_early():
    random, shares = np.random.default_rng(0), []
    X = random.normal(size=(40, 2))
    y = X[:, 0] + random.normal(size=40)
    finalists(X, y, effort=0.3, progress=lambda share, _: shares.append(share) is None)
    assert 0.2 < shares[-1] < 0.5
