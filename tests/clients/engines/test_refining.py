"""Refining inside DEAP and gplearn, checked with the engines' own arithmetic."""

import math
import operator
import random

import numpy as np
import pytest
from deap import gp
from gplearn.genetic import SymbolicRegressor
from pyoperon.sklearn import SymbolicRegressor as Operon

import sratlas
from benchmarks.deap_gp import Individual, primitive_set, random_population
from sratlas.engines import AtlasRegressor, DeapAdapter

X = np.random.default_rng(0).uniform(0.5, 3, (40, 2))
Y = 7 * X[:, 1] * np.sin(1.3 * X[:, 1]) + 20


@np.errstate(all="ignore")
def error_of(individual, pset):
    function = gp.compile(individual, pset)
    return np.mean(([function(*row) for row in X.tolist()] - Y) ** 2) / Y.var()


def test_deap_individuals_improve_within_their_limits(atlas):
    random.seed(0)
    pset = primitive_set(2)
    population = random_population(pset, 80, (1, 4))
    texts = list(map(str, population))
    refined = DeapAdapter(atlas, pset, X, Y).refine(population, max_length=12, max_height=4)
    assert list(map(str, population)) == texts
    changed = [pair for pair in zip(population, refined, strict=True) if pair[0] is not pair[1]]
    assert 20 < len(changed) < 80
    for old, new in changed:
        assert type(new) is Individual
        assert not new.fitness.valid
        assert len(new) <= max(12, len(old))
        assert new.height <= 4
        assert error_of(new, pset) <= min(1 + 1e-9, error_of(old, pset))


def test_deap_keeps_to_the_users_functions_and_their_arithmetic(embedded):
    pset = gp.PrimitiveSet("main", 2)
    for function in (operator.sub, operator.mul):
        pset.addPrimitive(function, 2)
    pset.addPrimitive(math.sin, 1)
    pset.addPrimitive(lambda a: math.log(abs(a)) if abs(a) > 0.6 else 0.0, 1, "guarded")
    pset.addPrimitive(lambda a: a / (1 + abs(a)), 1, "softsign")
    texts = ["mul(ARG1, sin(mul(1.2, ARG1)))", "guarded(ARG1)", "softsign(ARG1)"]
    population = [gp.PrimitiveTree.from_string(text, pset) for text in texts]
    adapter = DeapAdapter(embedded, pset, X, Y)
    refined = adapter.refine(population)
    assert error_of(refined[0], pset) < 1e-15
    assert list(map(str, refined[1:])) == texts[1:]
    assert adapter.refine(refined)[0] is refined[0]
    assert adapter.refine([]) == []


def test_refining_goes_on_when_the_server_has_gone(path, monkeypatch):
    def gone(*_, **__):
        raise sratlas.UnavailableError("no server")

    random.seed(0)
    pset, atlas = primitive_set(2), sratlas.open(path)
    adapter, population = DeapAdapter(atlas, pset, X, Y), random_population(pset, 20)
    expected = list(map(str, adapter.refine(population)))
    monkeypatch.setattr(atlas, "refine", gone)
    with pytest.warns(RuntimeWarning, match="fitted in this process"):
        assert list(map(str, adapter.refine(population))) == expected


@pytest.mark.parametrize("settings", [{}, {"max_samples": 0.8}, {"metric": "rmse"}])
def test_gplearn_programs_take_what_their_own_metric_prefers(embedded, settings):
    engine = SymbolicRegressor(
        population_size=60, generations=1, function_set=("sub", "mul", "div", "sin"),
        init_depth=(2, 3), random_state=0, **settings,
    )  # fmt: skip
    options = {"seed_fraction": 0, "diversity": 0, "refine": True, "max_length": 9}
    model = AtlasRegressor(engine, embedded, **options).fit(X, Y)
    plain = engine.fit(X, Y)
    for old, new in zip(plain._programs[-1], model.estimator_._programs[-1], strict=True):
        assert new.validate_program()
        assert new.length_ <= max(9, old.length_)
        assert new.raw_fitness_ <= old.raw_fitness_
        weights = np.ones(len(Y))
        weights[new.get_all_indices()[1]] = 0
        assert new.raw_fitness_ == pytest.approx(new.raw_fitness(X, Y, weights))
    assert model.score(X, Y) > max(0.8, plain.score(X, Y) + 0.3)


def test_a_refined_gplearn_run_finds_the_constants(embedded):
    engine = SymbolicRegressor(
        population_size=100, generations=4, function_set=("add", "mul", "sin"), random_state=0
    )
    model = AtlasRegressor(engine, embedded, seed_fraction=0, refine=True).fit(X, Y)
    assert model.score(X, Y) > 0.9999


@pytest.mark.parametrize(
    ("engine", "cause"),
    [(Operon(), "optimizer_iterations"), (SymbolicRegressor(const_range=None), "const_range")],
)
def test_an_engine_that_cannot_be_refined_says_why(embedded, engine, cause):
    with pytest.raises(sratlas.InputError, match=cause):
        AtlasRegressor(engine, embedded, seed_fraction=0, refine=True).fit(X, Y)
