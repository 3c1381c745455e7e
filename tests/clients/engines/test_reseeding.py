"""Asking for new seeds during a run."""

import random
from unittest import mock

import numpy as np
import pytest
from deap import gp
from gplearn.genetic import SymbolicRegressor as Gplearn
from pyoperon.sklearn import SymbolicRegressor as Operon

import sratlas
from benchmarks.deap_gp import primitive_set, random_population
from sratlas.engines import AtlasRegressor, DeapAdapter

RANDOM = np.random.default_rng(0)
X = RANDOM.uniform(0.5, 3, (80, 4))
Y = X[:, 0] * X[:, 1] + 3 * X[:, 2] / (X[:, 3] + X[:, 0]) - X[:, 1] ** 2 * X[:, 3] / 4
Y += 0.01 * RANDOM.normal(size=len(Y))
ONE_ROUND = 1e-6
"""An effort at which the first seeds are poor, so that any gain is plain to see."""


@pytest.fixture
def asked(embedded):
    """The spy on the atlas's `seed_population`."""
    with mock.patch.object(embedded, "seed_population", wraps=embedded.seed_population) as spy:
        yield spy


def fitted(atlas, engine, every, y=Y, effort=0.02, fraction=0.1, **settings):
    engine = engine(**{"population_size": 40, "generations": 7, "random_state": 0} | settings)
    options = {"effort": effort, "seed_fraction": fraction, "reseed_every": every}
    return AtlasRegressor(engine, atlas, **options).fit(X, y)


@pytest.mark.parametrize(
    ("engine", "settings"),
    [
        (Gplearn, {}),
        (Gplearn, {"max_samples": 0.9, "low_memory": True}),
        (Operon, {}),
        (
            Operon,
            {"objectives": ["r2", "length"], "model_selection_criterion": "mean_squared_error"},
        ),
    ],
)
def test_new_seeds_come_at_the_interval_and_improve_the_model(embedded, asked, engine, settings):
    once = fitted(embedded, engine, None, **settings)
    assert [call.kwargs.get("start") for call in asked.call_args_list] == [None]
    asked.reset_mock()
    again = fitted(embedded, engine, 2, **settings)
    first, *later = (call.kwargs.get("start") for call in asked.call_args_list)
    assert (first, len(later)) == (None, 3)
    assert all(len(start) >= 40 for start in later)
    assert 1 - again.score(X, Y) < (1 - once.score(X, Y)) / 2
    np.testing.assert_allclose(sratlas.evaluate(again.model_, X)[0], again.predict(X), atol=1e-3)


def test_gplearns_statistics_include_the_new_seeds(remote):
    engine = fitted(remote, Gplearn, 3).estimator_
    last, details = engine._programs[-1], engine.run_details_
    errors = [np.abs(program.execute(X) - Y).mean() for program in last]
    np.testing.assert_allclose([program.raw_fitness_ for program in last], errors)
    assert {len(column) for column in details.values()} == {7}
    assert details["best_fitness"][-1] == pytest.approx(min(errors))


def test_pyoperons_new_seeds_keep_its_limits_and_have_their_own_fitness(embedded):
    engine = fitted(embedded, Operon, 7, max_length=15, objectives=["mse"]).estimator_
    for individual in engine.individuals_[:40]:
        outputs = engine.evaluate_model(individual.Genotype, X).astype(float)
        assert individual.Genotype.Length <= 15 + 4  # pyoperon adds scaling to its best at the end
        scaled = Y.var() * (1 - np.corrcoef(outputs, Y)[0, 1] ** 2)
        assert individual.GetFitness(0) == pytest.approx(scaled, rel=0.01, abs=1e-4)


@pytest.mark.parametrize("engine", [Gplearn, Operon])
def test_an_unseeded_or_solved_run_stops_asking(embedded, asked, engine):
    fitted(embedded, engine, 1, fraction=0)
    assert asked.call_count == 0
    fitted(embedded, engine, 1, y=1.1 * X[:, 0] * X[:, 1] + 0.3)
    assert asked.call_count <= 2


@pytest.mark.parametrize("engine", [Gplearn, Operon])
def test_a_run_outlives_its_server(embedded, asked, engine):
    asked.side_effect = [mock.DEFAULT, sratlas.UnavailableError("the server has gone")]
    with pytest.warns(RuntimeWarning, match="gets no new seeds"):
        assert fitted(embedded, engine, 1, effort=ONE_ROUND).score(X, Y) > 0
    assert asked.call_count == 2


@pytest.mark.parametrize("every", [-1, 2.5, "often", True])
def test_a_bad_interval_is_refused(embedded, every):
    with pytest.raises(sratlas.InputError, match="reseed_every"):
        fitted(embedded, Gplearn, every)


def errors_of(population, pset):
    with np.errstate(all="ignore"):
        errors = [np.mean((gp.compile(tree, pset)(*X.T) - Y) ** 2) for tree in population]
    return np.nan_to_num(errors, nan=np.inf)


def deap_setup(atlas):
    random.seed(0)
    pset = primitive_set(4)
    pset.addPrimitive(lambda a: a / (1 + abs(a)), 1, "softsign")  # like none of our operators
    return pset, random_population(pset, 40), DeapAdapter(atlas, pset, X, Y)


@pytest.mark.filterwarnings("error:individual")
def test_deap_gets_seeds_at_every_few_calls_in_place_of_unevaluated_offspring(atlas):
    pset, population, adapter = deap_setup(atlas)
    population[-1].fitness.values = (1.0,)
    results = [adapter.reseed(population, 3, 0.1, effort=0.05, max_length=30) for _ in range(4)]
    changed = [[i for i in range(40) if result[i] is not population[i]] for result in results]
    assert changed == [[], [], [35, 36, 37, 38], []]
    seeds = results[2][35:39]
    assert all(len(seed) <= 30 and not seed.fitness.valid for seed in seeds)
    assert errors_of(seeds, pset).min() < errors_of(population, pset).min() / 5


def test_deap_loses_its_least_fit_and_never_gets_back_a_tree_past_the_limits(embedded):
    pset, population, adapter = deap_setup(embedded)
    population = adapter.seed(population, 0.1, effort=0.05)
    errors = errors_of(population, pset)
    for tree, error in zip(population, errors, strict=True):
        tree.fitness.values = (-error,)
    renewed = adapter.reseed(population, 1, 0.1, effort=ONE_ROUND, max_length=9)
    changed = [i for i in range(40) if renewed[i] is not population[i]]
    assert sorted(errors[changed]) == sorted(errors)[-4:]
    assert all(len(renewed[i]) <= 9 for i in changed)
