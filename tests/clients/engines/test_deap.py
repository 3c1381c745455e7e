import math
import multiprocessing
import operator
import pickle
import random
import threading
from functools import partial
from unittest import mock

import numpy as np
import pytest
from deap import algorithms, base, gp, tools

import sratlas
from benchmarks.deap_gp import Individual, primitive_set, random_population
from sratlas.engines import DeapAdapter
from sratlas.engines.deap_trees import Converter
from sratlas_service.serving.server import Server
from tests import oracles

X = np.random.default_rng(0).uniform(0.5, 3, (40, 2))
Y = X[:, 1] * np.sin(X[:, 1]) + 0.1 * X[:, 0]


def quotient(a, b):
    try:
        return a / b
    except ZeroDivisionError:
        return 1


def guarded_log(a):
    return math.log(abs(a)) if abs(a) > 0.6 else 0.0


def softsign(a):
    return a / (1 + abs(a))


def pset_with(*unary):
    """A set on Python floats, with misleading names, a renamed argument and named constants."""
    pset = gp.PrimitiveSet("main", 2)
    pset.addPrimitive(operator.add, 2, "plus")
    pset.addPrimitive(operator.mul, 2, "add")
    pset.addPrimitive(quotient, 2)
    for function in (math.cos, *unary):
        pset.addPrimitive(function, 1)
    pset.addTerminal(math.pi, "pi")
    pset.addTerminal(2)
    pset.addEphemeralConstant("chance", partial(random.uniform, -1, 1))
    pset.renameArguments(ARG1="speed")
    return pset


def own_outputs(tree, pset):
    function = gp.compile(tree, pset)
    return np.array([function(*row) for row in X.tolist()], float)


def error(tree, pset):
    return (-np.mean((own_outputs(tree, pset) - Y) ** 2),)


def evaluated(pset, size=60):
    random.seed(0)
    population = random_population(pset, size, (1, 4))
    for tree in population:
        tree.fitness.values = error(tree, pset)
    return population


def ids(individuals):
    return [id(individual) for individual in individuals]


def test_converted_trees_have_the_engines_values(embedded):
    pset = pset_with(operator.neg)
    population = evaluated(pset)
    ours = sratlas.evaluate(DeapAdapter(embedded, pset).trees(population), X)
    np.testing.assert_allclose(ours, [own_outputs(tree, pset) for tree in population], rtol=1e-9)


@pytest.mark.parametrize("unary", [(), (guarded_log, softsign), (np.exp,)])
def test_seeds_have_the_reported_fit_in_deap(atlas, unary):
    pset = pset_with(*unary)
    adapter, start = DeapAdapter(atlas, pset, X, Y), evaluated(pset, 40)
    population = adapter.seed(start, 0.5, max_length=30, max_height=7, effort=0.05)
    assert ids(population[20:]) == ids(start[20:])
    for tree, seed in zip(population[:20], adapter.seeds, strict=True):
        assert 1 + error(tree, pset)[0] / Y.var() == pytest.approx(seed.r2, abs=1e-4)
        assert (len(tree) <= 30, tree.height <= 7, tree.fitness.valid) == (True, True, False)
    before = str(population[0])
    assert str(gp.mutEphemeral(population[0], "all")[0]) != before


@pytest.mark.parametrize("unary", [(), (guarded_log, softsign)])
def test_nearest_compares_the_engines_own_outputs(atlas, unary):
    pset = pset_with(*unary)
    population = evaluated(pset)
    hits = DeapAdapter(atlas, pset, X, Y).nearest(population)
    expected = atlas.for_table(X, Y).nearest([own_outputs(tree, pset) for tree in population], X)
    assert (hits.status == "ok").sum() > 20
    np.testing.assert_allclose(hits.correlation, expected.correlation, atol=1e-5)


def test_custom_primitives_have_distances(atlas):
    pset = pset_with(softsign)
    texts = ["softsign(plus(ARG0, speed))", "softsign(plus(speed, 2))", "cos(plus(speed, ARG0))"]
    trees = [gp.PrimitiveTree.from_string(text, pset) for text in texts]
    infix = ["softsign(x0 + x1)", "softsign(x1 + 2)", "cos(x1 + x0)"]
    expected = [sum(oracles.distance(a, b, True) for b in infix) / 2 for a in infix]
    np.testing.assert_allclose(DeapAdapter(atlas, pset).mean_distance(trees), expected)


def test_without_weight_the_pressure_is_deaps(embedded):
    pset = pset_with()
    population, ours = evaluated(pset, 10), DeapAdapter(embedded, pset).select_tournament
    chosen = (
        ids(ours(population, 20_000, 3, weight=0)),
        ids(tools.selTournament(population, 20_000, 3)),
    )
    counts = [[winners.count(id(tree)) for tree in population] for winners in chosen]
    np.testing.assert_allclose(*counts, atol=250)


def test_the_tournament_follows_the_slides_formula(embedded):
    pset = pset_with()
    adapter, population = DeapAdapter(embedded, pset), evaluated(pset)
    for tree in population:
        tree.fitness.values = (random.random() / 5,)
    distances = embedded.distance_matrix(adapter.trees(population), "structural").sum(axis=1) / 59
    scores = [
        0.3 * tree.fitness.values[0] + 0.7 * d
        for tree, d in zip(population, distances, strict=True)
    ]
    [winner] = adapter.select_tournament(
        population, 1, 2000, weight=0.7, mode="structural", ranked=False
    )
    assert winner is population[np.argmax(scores)]


@pytest.mark.parametrize("method", ["tournament", "nsga2"])
def test_units_change_nothing_and_undefined_fitness_loses(embedded, method):
    pset = pset_with()
    adapter, population, chosen = DeapAdapter(embedded, pset), evaluated(pset), []
    population[0].fitness.values = (math.nan,)
    population[1].fitness.values = (-math.inf,)
    for _ in range(2):
        random.seed(1)
        nsga2 = method == "nsga2"
        chosen.append(
            ids(
                adapter.select_nsga2(population, 30)
                if nsga2
                else adapter.select_tournament(population, 200, 5, weight=0.9)
            )
        )
        for tree in population:
            tree.fitness.values = (tree.fitness.values[0] * 2**40,)
    assert chosen[0] == chosen[1]
    assert not set(ids(population[:2])) & set(chosen[0])


@pytest.mark.parametrize(
    "objective", ["hybrid", "structural", "length", "visitation_length", "complexity", "variables"]
)
def test_nsga2_keeps_the_fronts_that_deap_keeps(embedded, objective):
    class Both(base.Fitness):
        weights = (1.0, 1.0 if objective in ("hybrid", "structural") else -1.0)

    pset = pset_with()
    adapter, population = DeapAdapter(embedded, pset), evaluated(pset)
    for tree in population:
        tree.fitness.values = (random.random(),)
    ours = adapter.select_nsga2(population, 24, objective)
    crowding = [tree.fitness.crowding_dist for tree in ours]
    assert len(tools.selTournamentDCD(ours, 24)) == 24
    trees = adapter.trees(population)
    second = (
        embedded.mean_distance(trees, objective)
        if Both.weights[1] > 0
        else sratlas.measure(trees, objective)
    )
    for tree, value in zip(population, second, strict=True):
        tree.fitness = Both((tree.fitness.values[0], value))
    theirs = tools.selNSGA2(population, 24)
    fronts = tools.sortNondominated(population, len(population))
    place = {id(tree): number for number, front in enumerate(fronts) for tree in front}
    expected = sorted((place[id(tree)], -tree.fitness.crowding_dist) for tree in theirs)
    np.testing.assert_allclose(
        [(place[id(tree)], -gap) for tree, gap in zip(ours, crowding, strict=True)], expected
    )


def test_nsga2_keeps_clones_last(embedded):
    pset = pset_with()
    population = evaluated(pset)
    best = max(population, key=lambda tree: tree.fitness)
    chosen = DeapAdapter(embedded, pset).select_nsga2([best] * 40 + population, 20)
    assert ids(chosen).count(id(best)) == 1


def worker_error(tree):
    return error(tree, pset_with())


def test_a_run_with_multiprocessing(atlas):
    pset, toolbox = pset_with(), base.Toolbox()
    adapter = pickle.loads(pickle.dumps(DeapAdapter(atlas, pset, X, Y)))
    random.seed(0)
    population = adapter.seed(random_population(pset, 40, (1, 3)))
    toolbox.register("evaluate", worker_error)
    toolbox.register("mate", gp.cxOnePoint)
    toolbox.register("mutate", gp.mutNodeReplacement, pset=pset)
    toolbox.register("select", adapter.select_tournament, tournsize=3)
    best = tools.HallOfFame(1)
    with multiprocessing.get_context("fork").Pool(2) as pool:
        toolbox.register("map", pool.map)
        algorithms.eaSimple(population, toolbox, 0.5, 0.2, 3, halloffame=best, verbose=False)
    assert 1 + best[0].fitness.values[0] / Y.var() >= adapter.seeds[0].r2 - 1e-9


def test_a_restart_costs_a_wait_and_a_lost_server_not_the_run(path):
    pset, servers = pset_with(), []

    def start(address):
        servers.append(Server(path, address))
        servers[-1].warm()

    start("127.0.0.1:0")
    adapter = DeapAdapter(sratlas.connect(servers[0].address, wait=300), pset, X, Y)
    impatient = DeapAdapter(sratlas.connect(servers[0].address, wait=0.1), pset)
    population = evaluated(pset)
    hits, distances = adapter.nearest(population), adapter.mean_distance(population)
    servers[0].stop(0)
    restart = threading.Timer(0.3, start, [servers[0].address])
    restart.start()
    assert (adapter.nearest(population).ids == hits.ids).all()
    restart.join()
    servers[1].stop(0)
    with pytest.warns(RuntimeWarning, match="in this process"):
        np.testing.assert_array_equal(impatient.mean_distance(population), distances)


def test_mistakes_are_named(embedded):
    with pytest.raises(sratlas.InputError, match="3 argument"):
        DeapAdapter(embedded, primitive_set(3), X, Y)
    adapter, population = DeapAdapter(embedded, primitive_set(1)), [Individual([])]
    with pytest.raises(sratlas.InputError, match="no fitness"):
        adapter.select_tournament(population, 1, 2)
    with pytest.raises(sratlas.InputError, match="ADFs"):
        adapter.seed([population])
    with pytest.raises(sratlas.InputError, match="give the adapter X"):
        adapter.seed(population)


@pytest.mark.parametrize("unary", [(), (softsign,)])
def test_one_argument_records_each_generation_once(atlas, run, unary):
    pset, rows = pset_with(*unary), np.tile(X, (20, 1))
    adapter = DeapAdapter(atlas, pset, rows, np.tile(Y, 20), run=run)
    for size in (30, 40, 50):
        population = evaluated(pset, size)
        adapter.select_tournament(adapter.select_nsga2(population, 20), 20, 3)
        hits = adapter.nearest(population)
        adapter.nearest(population[:1])
    DeapAdapter(atlas, pset, rows, np.tile(Y, 20), run=run, generation=3).nearest(population)
    summary = atlas.run_summary(run)
    assert summary.individuals.tolist() == [30, 40, 50, 50]
    assert summary.clusters_visited[-1] == len(set(hits.clusters[hits.clusters >= 0]))


@pytest.mark.parametrize("weights", [(-1.0,), (1.0,)])
def test_an_infinitely_good_fitness_comes_first(embedded, weights):
    pset, fitness = pset_with(), type("Fitness", (base.Fitness,), {"weights": weights})
    adapter, population = DeapAdapter(embedded, pset), evaluated(pset, 20)
    for tree in population:
        tree.fitness = fitness(tree.fitness.values)
    population[7].fitness.values = (weights[0] * math.inf,)
    chosen = adapter.select_nsga2(population, 20, "length")
    assert chosen[0] is population[7]
    assert not any(math.isnan(tree.fitness.crowding_dist) for tree in chosen)
    for ranked in (True, False):
        [winner] = adapter.select_tournament(population, 1, 500, weight=0.01, ranked=ranked)
        assert winner is population[7]


def test_individuals_that_violate_a_constraint_lose(embedded):
    class Constrained(base.ConstrainedFitness):
        weights = (1.0,)

    pset = pset_with()
    adapter, population = DeapAdapter(embedded, pset), evaluated(pset, 20)
    for position, tree in enumerate(population):
        values = () if position < 8 else tree.fitness.values
        tree.fitness = Constrained(values, [position < 8, False])
    assert set(ids(adapter.select_nsga2(population, 12))) == set(ids(population[8:]))
    assert set(ids(adapter.select_tournament(population, 50, 40))) <= set(ids(population[8:]))
    assert len(adapter.select_nsga2(population[:8], 4)) == 4
    assert len(adapter.select_tournament(population[:8], 4, 2)) == 4
    population[0].fitness = Constrained((), [False, False])
    with pytest.raises(sratlas.InputError, match="individual 0 has no fitness"):
        adapter.select_nsga2(population, 12)


@pytest.mark.parametrize(
    ("method", "arguments"), [("select_tournament", (5, 2)), ("select_nsga2", (5, "length"))]
)
def test_a_selection_that_records_converts_its_trees_once(embedded, run, method, arguments):
    pset = pset_with()
    adapter, population = DeapAdapter(embedded, pset, X, Y, run=run), evaluated(pset)
    with mock.patch.object(Converter, "read", autospec=True, side_effect=Converter.read) as read:
        getattr(adapter, method)(population, *arguments)
    assert (read.call_count, embedded.run_summary(run).individuals.tolist()) == (1, [60])
