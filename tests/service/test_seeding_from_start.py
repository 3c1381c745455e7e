"""Seeding that goes on from a population."""

import warnings

import numpy as np
import pandas as pd
import pytest
from gplearn.genetic import SymbolicRegressor

import sratlas
from tests import oracles

RANDOM = np.random.default_rng(1)
X = RANDOM.uniform(-2, 2, (90, 3))
X[:9, 2] = 0
NOISE = 0.01 * RANDOM.normal(size=len(X))
QUICK = {"size": 8, "effort": 1e-6}
"""One round of the search, which finds none of these targets by itself."""


def r2_of(outputs, y):
    return 1 - ((outputs - y) ** 2).mean(axis=-1) / y.var()


def values(text, dialect="infix"):
    return sratlas.evaluate(sratlas.parse(text, dialect), X)[0]


def check(seeds, y):
    """Every seed's R² is true of its tree and of its text, and they come best first."""
    r2, usual = [seed.r2 for seed in seeds], np.setdiff1d(np.arange(len(y)), seeds.wild_rows)
    for outputs in sratlas.evaluate(seeds.trees, X), np.array([values(s.text) for s in seeds]):
        np.testing.assert_allclose(r2_of(outputs[:, usual], y[usual]), r2, atol=1e-9)
    assert (np.diff(r2) < 0).all()
    assert seeds.trees.lengths.tolist() == [seed.length for seed in seeds]
    assert not any(seed.given for seed in seeds[1:])


def test_the_search_fits_and_extends_what_it_is_given(atlas):
    y = 3 * np.sin(2.2 * X[:, 0] * X[:, 1] + np.exp(X[:, 2])) + 0.5 * X[:, 1]
    start = ["x0", "sin(2*x0*x1 + exp(x2))"]
    seeds = atlas.seed_population(X, y, 8, effort=0.03, start=start)
    check(seeds, y)
    assert seeds[0].r2 == pytest.approx(1)
    assert not seeds[0].given
    assert atlas.seed_population(X, y, 8, effort=0.03)[0].r2 < 0.99


@pytest.mark.parametrize(
    ("text", "dialect"),
    [
        ("maximum(x0*x1, sin(5*x2))*floor(3*x0)", "infix"),
        ("1/(x0 - 0.3) + 1/(x1 + x2)", "infix"),
        ("add(div(X0, X2), log(mul(X1, X2)))", "gplearn"),
        ("protectedDiv(ARG1, mul(ARG2, ARG0))", "deap"),
        ("(max((2.5 * X1), X2) / (1.5 * X2))", "operon"),
    ],
    ids=["other operators", "poles", "gplearn's protections", "DEAP's protection", "weights"],
)
def test_an_individual_that_the_search_cannot_match_comes_first_and_scaled(atlas, text, dialect):
    y = 40 - 7 * values(text, dialect) + NOISE
    seeds = atlas.seed_population(X, y, start=["1.5", text], dialect=dialect, **QUICK)
    check(seeds, y)
    assert seeds[0].given
    assert 1 < len(seeds) <= 8
    assert seeds[0].r2 == pytest.approx(np.corrcoef(values(text, dialect), y)[0, 1] ** 2, abs=1e-12)
    sratlas.to_text(seeds.trees, dialect)


def test_an_individual_that_overfits_is_still_matched(embedded):
    y = X[:, 0] + 100 * NOISE
    columns = [f"sin({k}*x{k % 3})" for k in range(3, 25)] + ["x0"]
    weights = np.linalg.lstsq(np.column_stack([values(c) for c in columns]), y)[0]
    text = " + ".join(f"{w}*{c}" for w, c in zip(weights, columns, strict=True))
    seeds = embedded.seed_population(X, y, max_length=200, start=text, **QUICK)
    check(seeds, y)
    assert seeds[0].r2 >= r2_of(values(text), y) > seeds[1].r2


def test_scaling_never_takes_an_individual_past_the_limits(embedded):
    text = "floor(3*x0)*floor(3*x1)"
    y = 1.1 * values(text) + NOISE
    seeds = embedded.seed_population(X, y, max_length=9, start=text, **QUICK)
    assert (seeds[0].length, seeds[0].given) == (9, True)
    assert seeds[0].r2 == pytest.approx(r2_of(values(text), y), abs=1e-12)


@pytest.mark.parametrize("limit", [{"max_length": 7}, {"max_depth": 3}, {"operators": ["+", "*"]}])
def test_only_the_best_individual_may_break_the_limits(embedded, limit):
    text = "floor(3*x0)*floor(3*x1) + x2"
    y = values(text) + NOISE
    seeds = embedded.seed_population(X, y, start=[text, text + " + 0.1*x0"], **limit, **QUICK)
    check(seeds, y)
    assert seeds[0].given
    assert seeds[0].r2 >= r2_of(values(text), y)
    for seed in seeds[1:]:
        assert seed.length <= limit.get("max_length", 50)
        assert seed.depth <= limit.get("max_depth", 50)
        assert "floor" not in seed.text


def test_the_good_part_of_a_bloated_individual_is_used(embedded):
    core = "sin(2.2*x0*x1 + exp(x2))"
    y = values(core)
    text = f"maximum({core}, -0.9)" + " + 1e-3*floor(x0)" * 40
    best = embedded.seed_population(X, y, max_length=20, start=text, **QUICK)[0]
    assert (best.r2, best.given) == (pytest.approx(1), False)
    assert best.length <= 20


def test_deeply_nested_protections_keep_a_short_text(embedded):
    text = "X2"
    for _ in range(25):
        text = f"div(X0, add({text}, X2))"
    y = values(text, "gplearn") + NOISE
    seeds = embedded.seed_population(X, y, start=sratlas.parse(text, "gplearn"), **QUICK)
    check(seeds, y)
    assert seeds[0].given
    assert len(seeds[0].text) < 2000


def test_bad_individuals_never_fail_the_call(atlas):
    y = np.floor(3 * X[:, 0]) * X[:, 1]
    start = ["x0 +", "mystery(x0)", "x7", None, "log(x0)", "0", "1e308*x0*1e308", "floor(3*x0)*x1"]
    with pytest.warns(RuntimeWarning, match=r"individual 0 is left out \(and 3 more\)"):
        seeds = atlas.seed_population(X, y, start=start, **QUICK)
    assert list(seeds.errors) == [0, 1, 2, 3]
    assert (seeds[0].text, seeds[0].r2) == ("floor(3.0*x0)*x1", 1)


@pytest.mark.parametrize("start", [[], ["log(x0)", "2"], ["("]])
def test_a_start_with_nothing_usable_changes_nothing(atlas, start):
    y = X[:, 0] * X[:, 1] + NOISE
    with warnings.catch_warnings(action="ignore"):
        seeds = atlas.seed_population(X, y, start=start, **QUICK)
    assert seeds.seeds == atlas.seed_population(X, y, **QUICK).seeds


def test_texts_and_trees_follow_a_dataframes_names(embedded):
    frame, y = pd.DataFrame(X, columns=["a", "b", "c"]), np.floor(3 * X[:, 2]) * X[:, 0]
    for start in ("floor(3*c)*a", sratlas.parse("floor(3*c)*a", variables=["c", "a"])):
        [seed] = embedded.seed_population(frame, y, 1, effort=1e-6, start=start)
        np.testing.assert_array_equal(oracles.numpy_values(seed.text, X), y)


@pytest.mark.parametrize(("inputs", "target"), [(1e150, 1), (1, 1e200), (1e30, 1e-200)])
def test_extreme_units(embedded, inputs, target):
    y = np.maximum(X[:, 0], X[:, 1]) * target
    seeds = embedded.seed_population(X * inputs, y, start="maximum(x0, x1)", **QUICK)
    assert seeds[0].r2 == pytest.approx(1)


def test_a_real_gplearn_population_is_matched_and_so_are_the_seeds_themselves(embedded):
    y = np.abs(X[:, 0] * X[:, 1]) + np.maximum(X[:, 2], X[:, 0]) + NOISE
    functions = ("add", "sub", "mul", "div", "log", "sqrt", "max", "inv", "tan")
    engine = SymbolicRegressor(
        population_size=150, generations=4, function_set=functions, random_state=0
    )
    texts = list(map(str, engine.fit(X, y)._programs[-1]))
    options = {"dialect": "gplearn", "operators": functions, **QUICK}
    seeds = embedded.seed_population(X, y, start=texts, **options)
    check(seeds, y)
    assert seeds[0].r2 >= max(r2_of(values(text, "gplearn"), y) for text in texts)
    again = embedded.seed_population(X, y, start=seeds.trees, random_state=1, **options)
    assert again[0].r2 >= seeds[0].r2
