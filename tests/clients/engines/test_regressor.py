import pickle
import shutil
from functools import partial
from importlib import metadata

import numpy as np
import pandas as pd
import pytest
from gplearn.functions import make_function
from gplearn.genetic import SymbolicRegressor as Gplearn
from pyoperon.sklearn import SymbolicRegressor as Operon
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import sratlas
from sratlas import engines
from sratlas.engines import gplearn, operon

AtlasRegressor = partial(engines.AtlasRegressor, effort=0.05)

FUNCTIONS = (
    "add",
    "sub",
    "mul",
    "div",
    "sqrt",
    "log",
    "abs",
    "neg",
    "inv",
    "max",
    "min",
    "sin",
    "cos",
    "tan",
)
SYMBOLS = "add,sub,mul,div,aq,fmin,fmax,square,sqrtabs,logabs,sin,tanh,constant,variable"


def small(engine, **settings):
    return engine(**{"population_size": 60, "generations": 3, "random_state": 0} | settings)


def clipped_exp(x):
    return np.exp(np.minimum(x, 3))


@pytest.mark.parametrize("engine", [Gplearn, Operon])
def test_it_is_a_scikit_learn_estimator(atlas, table, engine):
    frame = pd.DataFrame(table[0], columns=["N", "flow rate", "E"])
    model = AtlasRegressor(small(engine), atlas)
    pipeline = make_pipeline(StandardScaler(), clone(model))
    assert cross_val_score(pipeline, frame, table[1], cv=2).min() > 0.7
    model.set_params(estimator__generations=2).fit(frame, table[1])
    assert model.score(frame, table[1]) >= model.seeds_[0].r2 - 0.01
    np.testing.assert_allclose(
        sratlas.evaluate(model.model_, frame)[0], model.predict(frame), atol=1e-3
    )
    assert model.estimator_.get_params() == model.estimator.get_params()
    with pytest.raises(ValueError, match="feature names"):
        model.predict(frame[["E", "N", "flow rate"]])


def test_a_path_and_an_address_serve_as_the_atlas(path, server, table):
    models = [AtlasRegressor(small(Gplearn), where).fit(*table) for where in (path, server.address)]
    assert str(models[0].estimator_) == str(models[1].estimator_)


def test_with_nothing_added_gplearn_runs_as_it_would_alone(embedded, table):
    engine = small(Gplearn, generations=5)
    stepped = AtlasRegressor(engine, embedded, seed_fraction=0, diversity=0, nearest=True).fit(
        *table
    )
    plain = engine.fit(*table)
    assert list(map(str, stepped.estimator_._programs[-1])) == list(map(str, plain._programs[-1]))
    assert str(stepped.estimator_) == str(plain)
    outputs = [program.execute(table[0]) for program in plain._programs[-1]]
    expected = embedded.for_table(*table).nearest(outputs, table[0])
    assert len(stepped.hits_) == 5
    np.testing.assert_allclose(stepped.hits_[-1].correlation, expected.correlation, atol=1e-5)


def test_gplearns_programs_are_read_at_full_precision(table):
    engine = small(Gplearn, generations=1, function_set=FUNCTIONS).fit(*table)
    programs, primitives = engine._programs[-1], gplearn.primitives_of(engine)
    ours = sratlas.evaluate(gplearn.trees_of(programs, primitives), table[0])
    assert primitives.exact
    np.testing.assert_allclose(ours, [p.execute(table[0]) for p in programs], rtol=1e-7, atol=1e-12)


@pytest.mark.parametrize(
    "functions",
    [
        FUNCTIONS,
        ("sub", "div", "cos"),
        ("add", "mul", make_function(function=clipped_exp, name="exp", arity=1)),
    ],
)
def test_gplearn_gives_each_seed_the_reported_fit(atlas, table, functions):
    X, y = table
    engine = small(Gplearn, generations=1, function_set=functions, metric="mse", init_depth=(2, 7))
    model = AtlasRegressor(engine, atlas, seed_fraction=0.5).fit(X, y)
    for program, seed in zip(model.estimator_._programs[0][:30], model.seeds_, strict=True):
        assert r2_score(y, program.execute(X)) == pytest.approx(seed.r2, abs=1e-4)
        assert 1 - program.raw_fitness_ / y.var() == pytest.approx(seed.r2, abs=1e-4)
        assert program.depth_ <= 7
    assert 1 - model.estimator_.run_details_["best_fitness"][0] / y.var() == pytest.approx(
        model.score(X, y)
    )


def test_gplearns_other_settings_still_work(embedded, table, capsys):
    engine = small(
        Gplearn,
        max_samples=0.7,
        parsimony_coefficient="auto",
        metric="pearson",
        stopping_criteria=2,
        low_memory=True,
        verbose=1,
    )
    model = AtlasRegressor(engine, embedded).fit(*table, sample_weight=np.linspace(1, 2, 120))
    assert model.estimator_._program.raw_fitness_ > 0.8
    assert capsys.readouterr().out.count("\n") == 3 + 3
    early = AtlasRegressor(small(Gplearn, stopping_criteria=0.5), embedded).fit(*table)
    assert early.estimator_.run_details_["generation"] == [0]


def test_the_penalty_keeps_gplearn_diverse(embedded, table):
    def diversity(weight):
        engine = small(Gplearn, population_size=150, generations=8)
        fitted = AtlasRegressor(engine, embedded, seed_fraction=0, diversity=weight).fit(*table)
        programs, primitives = (
            fitted.estimator_._programs[-1],
            gplearn.primitives_of(fitted.estimator_),
        )
        return embedded.mean_distance(gplearn.trees_of(programs, primitives), "hybrid").mean()

    assert diversity(0.75) > diversity(0) + 0.1


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"pool_size": 150},
        {"allowed_symbols": SYMBOLS, "max_length": 14, "max_depth": 6, "pool_size": 25},
        {
            "allowed_symbols": "add,mul,exp,log,cos,constant,variable",
            "objectives": ["r2", "length"],
        },
    ],
)
def test_operon_starts_from_the_seeds_and_gives_them_the_reported_fit(atlas, table, settings):
    X, y = table
    engine = small(
        Operon, generations=0, model_selection_criterion="mean_squared_error", **settings
    )
    model = AtlasRegressor(engine, atlas, seed_fraction=1).fit(X, y)
    trees = [individual.Genotype for individual in model.estimator_.individuals_[:60]]
    r2 = [r2_score(y, model.estimator_.evaluate_model(tree, X)) for tree in trees]
    np.testing.assert_allclose(
        sorted(r2, reverse=True), [seed.r2 for seed in model.seeds_], atol=1e-4
    )
    assert all(s.length <= engine.max_length and s.depth <= engine.max_depth for s in model.seeds_)
    assert model.set_params(estimator__generations=10).fit(X, y).score(X, y) >= max(r2) - 1e-4


def test_operons_trees_are_read_with_their_meanings(table):
    engine = small(Operon, generations=0, allowed_symbols=SYMBOLS.replace("div,", "")).fit(*table)
    trees = [individual.Genotype for individual in engine.individuals_[:60]]
    theirs = [engine.evaluate_model(tree, table[0]) for tree in trees]
    ours = sratlas.evaluate(operon.trees_of(trees, engine), table[0])
    np.testing.assert_allclose(ours, theirs, rtol=1e-3, atol=1e-3)


def test_too_few_seeds_are_reported(embedded, table):
    with pytest.warns(RuntimeWarning, match="of 60 individuals are seeded"):
        AtlasRegressor(small(Gplearn), embedded, seed_fraction=1, max_length=5).fit(*table)


@pytest.mark.parametrize(
    ("estimator", "options", "cause"),
    [
        (LinearRegression(), {}, "gplearn or pyoperon"),
        (small(Operon), {"diversity": 0.3}, "cannot take the distance penalty"),
        (small(Operon, symbolic_mode=True), {}, "symbolic_mode"),
        (small(Gplearn, const_range=None), {}, "const_range"),
        (small(Gplearn, function_set=("add", "sin")), {}, "mul or div"),
        (small(Gplearn), {"seed_fraction": 30}, "from 0 to 1"),
        (small(Gplearn), {"mode": "hybird"}, "did you mean 'hybrid'"),
    ],
)
def test_what_cannot_be_done_is_refused(embedded, table, estimator, options, cause):
    with pytest.raises(sratlas.InputError, match=cause):
        AtlasRegressor(estimator, embedded, **options).fit(*table)


def test_an_unknown_engine_version_is_refused(embedded, table, monkeypatch):
    monkeypatch.setattr(metadata, "version", lambda name: "0.3.0")
    with pytest.raises(sratlas.InputError, match=r"cannot drive pyoperon 0\.3\.0"):
        AtlasRegressor(small(Operon), embedded).fit(*table)


@pytest.mark.parametrize("metric", ["mse", "mean absolute error"])
def test_the_targets_units_do_not_change_gplearns_selection(embedded, table, metric):
    """Sums of columns scale exactly with the table, so both runs have the same programs."""

    def parents(scale):
        sums = {"function_set": ["add", "sub"], "const_range": None}
        engine = small(Gplearn, generations=2, metric=metric, **sums)
        model = AtlasRegressor(engine, embedded, seed_fraction=0)
        programs = model.fit(scale * table[0], scale * table[1]).estimator_._programs[-1]
        return [program.parents["parent_idx"] for program in programs]

    assert parents(2.0**-12) == parents(2.0**9)


def test_random_states_follow_scikit_learn(embedded, table):
    engine = small(Gplearn, random_state=np.random.RandomState(1))
    wrapped = AtlasRegressor(engine, embedded, seed_fraction=0, diversity=0).fit(*table)
    assert str(wrapped.estimator_) == str(engine.fit(*table))
    model, fitted = AtlasRegressor(small(Gplearn, random_state=None), embedded, effort=0.02), []
    for seed in (3, 3, 4):
        np.random.seed(seed)
        fitted.append(list(map(str, model.fit(*table).estimator_._programs[-1])))
    assert fitted[0] == fitted[1] != fitted[2]


def test_a_pickled_model_predicts_without_its_atlas(plane_path, table, tmp_path):
    atlas = sratlas.open(shutil.copytree(plane_path, tmp_path / "a"))
    model = AtlasRegressor(small(Gplearn), atlas, effort=0.02).fit(*table)
    saved = pickle.dumps(model)
    shutil.rmtree(tmp_path / "a")
    np.testing.assert_array_equal(pickle.loads(saved).predict(table[0]), model.predict(table[0]))


@pytest.mark.parametrize("engine", [Gplearn, Operon])
def test_one_argument_records_a_run(atlas, table, engine, run):
    model = AtlasRegressor(small(engine), atlas, effort=0.02, run=run, nearest=True).fit(*table)
    summary = atlas.run_summary(run)
    assert summary.individuals.tolist() == [60] * (3 + (engine is Operon))
    assert summary.matched.tolist() == [(hits.clusters >= 0).sum() for hits in model.hits_]
    assert model.score(*table) >= model.seeds_[0].r2 - 0.01
    assert model.estimator_.get_params() == model.estimator.get_params()


def test_rows_without_weight_do_not_shape_the_seeds(embedded, table):
    X, weights = table[0], np.arange(120) % 2
    y = np.where(weights, X[:, 0] * X[:, 1], 50)
    model = AtlasRegressor(small(Gplearn), embedded).fit(X, y, sample_weight=weights)
    np.testing.assert_allclose(model.predict(X), X[:, 0] * X[:, 1])
