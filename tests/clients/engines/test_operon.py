"""Watching a pyoperon run changes nothing in it."""

import numpy as np
import pytest
from pyoperon.sklearn import _KNOWN_SYMBOLS, SymbolicRegressor

import sratlas
from sratlas.engines import AtlasRegressor, operon
from sratlas.engines.guide import Guide


def engine_with(**settings):
    return SymbolicRegressor(
        **{"population_size": 60, "generations": 60, "random_state": 0} | settings
    )


@pytest.mark.parametrize("objectives", [["r2"], ["r2", "length"]], ids=len)
@pytest.mark.parametrize(
    "limits",
    [
        {"generations": 0},
        {"generations": 4},
        {"max_evaluations": 300},
        {"max_evaluations": 1500, "optimizer_iterations": 3},
        {"max_evaluations": 900, "offspring_generator": "os", "pool_size": 40},
        {"max_time": 0, "generations": 0},
    ],
    ids=lambda limits: "-".join(limits),
)
def test_a_watched_run_is_the_run_that_pyoperon_makes_alone(embedded, table, objectives, limits):
    engine = engine_with(objectives=objectives, **limits)
    watched = AtlasRegressor(engine, embedded, seed_fraction=0, nearest=True).fit(*table)
    engine.fit(*table)
    assert watched.estimator_.stats_ == engine.stats_
    assert len(watched.hits_) == engine.stats_["generations"] + 1 < 60
    assert type(watched.estimator_) is SymbolicRegressor
    np.testing.assert_array_equal(watched.predict(table[0]), engine.predict(table[0]))


def test_recording_does_not_change_a_seeded_run(atlas, table, run):
    engine = engine_with(objectives=["r2", "length"], max_evaluations=300)
    plain = AtlasRegressor(engine, atlas, effort=0.02).fit(*table)
    recorded = AtlasRegressor(engine, atlas, effort=0.02, run=run).fit(*table)
    assert recorded.estimator_.stats_ == plain.estimator_.stats_
    assert atlas.run_summary(run).individuals.tolist() == [60] * 5
    np.testing.assert_array_equal(recorded.predict(table[0]), plain.predict(table[0]))


def test_only_the_time_limit_ends_an_endless_run(embedded, table):
    engine = engine_with(generations=10**9, max_evaluations=10**12, max_time=1)
    model = AtlasRegressor(engine, embedded, seed_fraction=0, nearest=True).fit(*table)
    assert len(model.hits_) == model.estimator_.stats_["generations"] + 1


def test_a_subclass_keeps_its_own_fit(embedded, table):
    class Counting(SymbolicRegressor):
        def fit(self, X, y):
            self.rows_ = len(X)
            return super().fit(X, y)

    engine = Counting(population_size=30, generations=2, random_state=0)
    model = AtlasRegressor(engine, embedded, seed_fraction=0, nearest=True).fit(*table)
    assert (type(model.estimator_), model.estimator_.rows_, len(model.hits_)) == (Counting, 120, 3)


def test_an_error_in_the_watching_is_raised(embedded, table, monkeypatch):
    def refuse(*arguments, **options):
        raise sratlas.InputError("refused")

    monkeypatch.setattr(Guide, "nearest", refuse)
    with pytest.raises(sratlas.InputError, match="refused"):
        AtlasRegressor(engine_with(), embedded, seed_fraction=0, nearest=True).fit(*table)


def test_every_symbol_is_read_with_its_meaning():
    X = np.random.default_rng(0).uniform(-2, 2, (30, 2))
    symbols = ",".join(_KNOWN_SYMBOLS)
    engine = engine_with(
        allowed_symbols=symbols, population_size=600, generations=0, initialization_max_length=3
    ).fit(X, X[:, 0])
    trees = [one.Genotype for one in engine.individuals_[:600] if one.Genotype.Depth == 2]
    ours = operon.trees_of(trees, engine)
    assert len({symbol.name for symbol in ours.symbols if symbol.arity}) == len(_KNOWN_SYMBOLS) - 2
    theirs = [engine.evaluate_model(tree, X) for tree in trees]
    np.testing.assert_allclose(sratlas.evaluate(ours, X), theirs, rtol=2e-3, atol=2e-3)


def test_a_model_that_depends_on_float32_gives_a_warning(embedded):
    X = 1e8 + np.arange(60.0)[:, None]  # float32 holds only every eighth of these
    with pytest.warns(RuntimeWarning, match="model_ differs from predict"):
        AtlasRegressor(engine_with(generations=2), embedded, seed_fraction=0).fit(X, X[:, 0] - 1e8)
