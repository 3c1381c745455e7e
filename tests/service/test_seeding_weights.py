"""The sizes of the rows' weights reach the seeds, through the atlas and every adapter."""

import operator

import numpy as np
import pytest
from deap import gp
from gplearn.genetic import SymbolicRegressor
from sklearn.metrics import r2_score

import sratlas
from sratlas.engines import AtlasRegressor, DeapAdapter, pysr_guesses

RANDOM = np.random.default_rng(0)
X = RANDOM.uniform(1, 3, (120, 2))
TRUTH = 2 * X[:, 0] * X[:, 1]
ERRORS = np.where(np.arange(120) % 3, 5.0, 1e-3)
Y = TRUTH + ERRORS * RANDOM.normal(size=120)
WEIGHTS = ERRORS**-2
QUICK = {"effort": 0.01}


def miss(trees):
    return np.abs(sratlas.evaluate(trees, X)[0] - TRUTH).max()


def test_precise_rows_decide_the_fit_and_the_r2(atlas):
    seeds = atlas.seed_population(X, Y, 20, sample_weight=WEIGHTS, **QUICK)
    assert miss(seeds.trees) < 0.005
    assert miss(atlas.seed_population(X, Y, 1, **QUICK).trees) > 0.1
    outputs = sratlas.evaluate(seeds.trees, X)
    expected = [r2_score(Y, row, sample_weight=WEIGHTS) for row in outputs]
    np.testing.assert_allclose([seed.r2 for seed in seeds], expected, atol=1e-9)


def test_a_row_with_no_weight_is_as_good_as_absent(embedded):
    y, weights = TRUTH + np.sin(5 * X[:, 0]), 7.0 * (np.arange(120) >= 20)
    y[[3, 50]] = -999
    with_all = embedded.seed_population(X, y, 5, sample_weight=weights, **QUICK)
    without = embedded.seed_population(X[20:], y[20:], 5, **QUICK)
    assert list(with_all) == list(without)
    assert (with_all.wild_rows, without.wild_rows) == ((50,), (30,))


def test_a_given_individual_is_scaled_under_the_weights(embedded):
    y = 3 * np.floor(5 * X[:, 0]) + 1 + Y - TRUTH
    options = {"start": "floor(5*x0)", "sample_weight": WEIGHTS, "effort": 1e-6}
    seeds = embedded.seed_population(X, y, 2, **options)
    line = np.polyfit(np.floor(5 * X[:, 0]), y, 1, w=1 / ERRORS)
    assert seeds[0].given
    np.testing.assert_allclose(
        sratlas.evaluate(seeds.trees, X)[0], np.polyval(line, np.floor(5 * X[:, 0]))
    )


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        (np.ones(5), r"shape \(5,\), but X has 120 rows"),
        (np.r_[1, -1, WEIGHTS[2:]], "is -1 at row 1"),
        (np.r_[np.nan, WEIGHTS[1:]], "is nan at row 0"),
        (np.zeros(120), "only 0 row"),
    ],
)
def test_bad_weights_are_refused(atlas, weights, message):
    with pytest.raises(sratlas.InputError, match=message):
        atlas.seed_population(X, Y, sample_weight=weights)


def test_every_adapter_passes_its_weights_on(embedded):
    y = np.r_[Y[:-1], -999]
    guesses = pysr_guesses(embedded, X, y, 2, sample_weight=WEIGHTS, **QUICK)
    assert miss(sratlas.parse(guesses, "pysr")) < 0.005

    pset = gp.PrimitiveSet("main", 2)
    pset.addPrimitive(operator.add, 2)
    pset.addPrimitive(operator.mul, 2)
    adapter = DeapAdapter(embedded, pset, X, y, sample_weight=WEIGHTS)
    adapter.seed([gp.PrimitiveTree.from_string("ARG0", pset)], 1.0, random_state=0, **QUICK)
    assert miss(adapter.seeds.trees) < 0.005

    engine = SymbolicRegressor(population_size=20, generations=1, random_state=0)
    fitted = AtlasRegressor(engine, embedded, **QUICK).fit(X, y, sample_weight=WEIGHTS)
    assert miss(fitted.seeds_.trees) < 0.005
    assert fitted.seeds_.wild_rows == (119,)


def test_the_adapters_refine_under_their_weights(embedded):
    pset = gp.PrimitiveSet("main", 2)
    pset.addPrimitive(operator.add, 2)
    pset.addPrimitive(operator.mul, 2)
    adapter = DeapAdapter(embedded, pset, X, Y, sample_weight=WEIGHTS)
    refined = adapter.refine([gp.PrimitiveTree.from_string("mul(ARG0, ARG1)", pset)])
    assert miss(adapter.trees(refined)) < 0.005

    engine = SymbolicRegressor(population_size=60, generations=1, metric="mse", random_state=0)
    fitted = AtlasRegressor(engine, embedded, seed_fraction=0, refine=True)
    assert np.abs(fitted.fit(X, Y, sample_weight=WEIGHTS).predict(X) - TRUTH).max() < 0.005
