"""Adapters record every individual with its true fit, and the model that they end with."""

import operator
import random

import numpy as np
import pandas as pd
import pytest
from deap import gp
from gplearn.functions import make_function
from gplearn.genetic import SymbolicRegressor
from sklearn.metrics import r2_score

import sratlas
from sratlas.engines import AtlasRegressor, DeapAdapter
from tests.service.test_models import sql

ROWS = np.random.default_rng(0).uniform(-2, 3, (900, 2))
X, Y = pd.DataFrame(ROWS, columns=["speed", "air flow"]), ROWS[:, 0] * np.sin(ROWS[:, 1]) + 3


def softsign(a):
    return a / (1 + abs(a))


@pytest.mark.parametrize("custom", [False, True])
def test_deap_records_the_fit_on_all_rows(plane_path, tmp_path, custom):
    pset = gp.PrimitiveSet("main", 2)
    pset.renameArguments(ARG0="u", ARG1="v")
    for function, arity in [(operator.add, 2), (operator.mul, 2), *[(softsign, 1)] * custom]:
        pset.addPrimitive(function, arity)
    random.seed(0)
    adapter = DeapAdapter(sratlas.open(plane_path, tmp_path), pset, ROWS, Y, run="r")
    trees = [gp.PrimitiveTree(gp.genHalfAndHalf(pset, 1, 3)) for _ in range(40)]
    adapter.nearest(trees[:20])
    adapter.nearest(trees[20:])
    models = sql(plane_path, tmp_path, "FROM models ORDER BY generation, individual")
    expected = [r2_score(Y, gp.compile(tree, pset)(*ROWS.T)) for tree in trees]
    assert [model["r2"] for model in models] == pytest.approx(expected)
    read = sratlas.parse([model["text"] for model in models], variables=["u", "v"])
    assert read.lengths.tolist() == list(map(len, trees))
    assert any("softsign'(" in model["text"] for model in models) == custom


def gplearn_engine(*custom):
    functions = ("add", "mul", "div", "log", *custom)
    return SymbolicRegressor(
        population_size=60, generations=3, function_set=functions, random_state=0
    )


def operon_engine():
    from pyoperon.sklearn import SymbolicRegressor

    return SymbolicRegressor(population_size=60, generations=2, n_threads=1, random_state=0)


@pytest.mark.parametrize(
    "engine",
    [
        gplearn_engine,
        lambda: gplearn_engine(make_function(function=softsign, name="soft", arity=1, wrap=False)),
        operon_engine,
    ],
)
def test_the_fitted_model_is_among_the_models(plane_path, tmp_path, engine):
    atlas = sratlas.open(plane_path, tmp_path)
    model = AtlasRegressor(engine(), atlas, seed_fraction=0, run="r").fit(X, Y)
    [fitted] = sql(plane_path, tmp_path, "FROM models WHERE fitted")
    assert fitted["r2"] == pytest.approx(model.score(X, Y), abs=1e-4)
    assert atlas.best_models(999).r2[0] >= fitted["r2"]
    assert atlas.best_models().variables == tuple(X.columns)
    if "soft" not in fitted["text"]:
        np.testing.assert_allclose(sratlas.evaluate(fitted["text"], X)[0], model.predict(X), 1e-3)
    assert atlas.run_summary("r").individuals.tolist() == [60] * 3
    assert sql(plane_path, tmp_path, "SELECT count(text) AS n FROM models") == [{"n": 181}]
