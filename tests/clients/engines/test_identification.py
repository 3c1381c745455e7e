"""A user's function stands for one of our operators only where the two agree."""

import math
import operator
import random
import warnings
from functools import partial

import numpy as np
import pytest
from deap import gp
from gplearn.functions import make_function
from gplearn.genetic import SymbolicRegressor

import sratlas
from sratlas.engines import AtlasRegressor, DeapAdapter, probing
from sratlas.engines.calling import Caller
from sratlas_core.operators import Operator
from sratlas_core.trees import Kind

X = np.random.default_rng(0).uniform(-3, 3, (40, 2))
X[:4] = [[0, 1], [1, 0], [2, 2], [-1.2345, 0.5]]
Y = X[:, 0] * X[:, 1] + np.sin(X[:, 0])


def division_or_zero(a, b):
    return a / b if b else 0


def capped_exp(a):
    return math.exp(min(a, 5))


def clip(a):
    return max(-5, min(a, 5))


def sine_with_a_gap(a):
    return 0.0 if 7 < a < 9 else math.sin(a)


def sine_with_a_missing_value(a):
    return 0.0 if a == -1.2345 else math.sin(a)


def division_or_nan(a, b):
    return a / b if b else math.nan


def lopsided_sum(a, b):
    return a + b if abs(a) < 4 else b


def if_then_else(condition, a, b):
    return a if condition else b


def untyped(*functions):
    pset = gp.PrimitiveSet("main", 2)
    for function in (operator.add, operator.mul):
        pset.addPrimitive(function, 2)
    pset.addPrimitive(math.atan, 1)
    for function in functions:
        pset.addPrimitive(function, function.__code__.co_argcount)
    pset.addEphemeralConstant("number", partial(random.uniform, -4, 4))
    return pset


def typed(integers):
    pset = gp.PrimitiveSetTyped("main", [float, float], float)
    for function in (operator.add, operator.mul):
        pset.addPrimitive(function, [float, float], float)
    for function in (operator.lt, operator.eq):
        pset.addPrimitive(function, [float, float], bool)
    for function in (operator.and_, operator.or_, operator.xor):
        pset.addPrimitive(function, [bool, bool], bool)
    pset.addPrimitive(operator.not_, [bool], bool)
    pset.addPrimitive(if_then_else, [bool, float, float], float)
    pset.addPrimitive(if_then_else, [bool, bool, bool], bool)
    pset.addTerminal(True, bool)
    pset.addTerminal(np.False_, bool, "no")
    pset.addEphemeralConstant("real", partial(random.uniform, -4, 4), float)
    if integers:
        pset.addPrimitive(operator.add, [int, int], int, "plus")
        pset.addPrimitive(operator.and_, [int, int], int, "bits")
        pset.addPrimitive(math.floor, [float], int)
        pset.addPrimitive(lambda a, n: (a, -a, a * a)[n % 3], [float, int], float, "pick")
        pset.addEphemeralConstant("whole", partial(random.randint, -5, 5), int)
    return pset


def population_of(pset, size=200):
    random.seed(0)
    return [gp.PrimitiveTree(gp.genHalfAndHalf(pset, 1, 4)) for _ in range(size)]


def compiled_outputs(population, pset):
    def output(function, row):
        try:
            return function(*row)
        except ValueError:
            return math.nan

    functions = [gp.compile(tree, pset) for tree in population]
    return np.array([[output(f, row) for row in X.tolist()] for f in functions], float)


def check_trees(trees, expected):
    """Every tree has the engine's values or none at all. Return which have them."""
    valued = np.ones(len(trees), bool)
    valued[list(trees.find(lambda symbol: symbol.kind == Kind.OPAQUE))] = False
    np.testing.assert_allclose(sratlas.evaluate(trees[valued], X), expected[valued], rtol=1e-9)
    return valued


def check_nearest(atlas, adapter, population, expected):
    ours, theirs = adapter.nearest(population), atlas.nearest(expected, X, columns=0)
    assert (ours.status == "ok").sum() > 40
    assert ours.status.tolist() == theirs.status.tolist()
    np.testing.assert_allclose(np.abs(ours.correlation), np.abs(theirs.correlation), atol=1e-4)


@pytest.mark.parametrize(
    "function",
    [
        division_or_zero,
        division_or_nan,
        capped_exp,
        clip,
        sine_with_a_gap,
        sine_with_a_missing_value,
        lopsided_sum,
    ],
)
def test_a_function_that_resembles_an_operator_keeps_its_own_values(embedded, function):
    pset = untyped(function)
    population, adapter = population_of(pset), DeapAdapter(embedded, pset, X, Y, columns=0)
    expected = compiled_outputs(population, pset)
    valued = check_trees(adapter.trees(population), expected)
    assert all(valued[i] for i, t in enumerate(population) if function.__name__ not in str(t))
    check_nearest(embedded, adapter, population, expected)


def test_a_resemblance_is_trusted_where_the_rows_bear_it_out(embedded):
    pset = untyped(division_or_zero)
    texts = ["division_or_zero(ARG0, add(ARG1, 10))", "division_or_zero(ARG0, ARG1)"]
    population = [gp.PrimitiveTree.from_string(text, pset) for text in texts]
    expected = compiled_outputs(population, pset)
    with_rows, without = DeapAdapter(embedded, pset, X, Y), DeapAdapter(embedded, pset)
    assert check_trees(with_rows.trees(population), expected).tolist() == [True, False]
    assert check_trees(without.trees(population), expected).tolist() == [False, False]
    np.testing.assert_array_equal(
        with_rows.mean_distance(population), without.mean_distance(population)
    )


def test_a_guarded_logarithm_keeps_its_values_on_negative_rows(embedded):
    def guarded_log(a):
        return math.log(abs(a)) if abs(a) > 1e-9 else 0.0

    pset = untyped(guarded_log)
    population = [gp.PrimitiveTree.from_string("guarded_log(add(ARG0, 0.5))", pset)]
    trees = DeapAdapter(embedded, pset, X, Y).trees(population)
    assert check_trees(trees, compiled_outputs(population, pset)).all()


@pytest.mark.parametrize("integers", [False, True])
def test_typed_trees_agree_with_deap(embedded, integers):
    pset = typed(integers)
    population, adapter = population_of(pset), DeapAdapter(embedded, pset, X, Y, columns=0)
    expected = compiled_outputs(population, pset)
    assert check_trees(adapter.trees(population), expected).sum() > 40
    check_nearest(embedded, adapter, population, expected)
    seeded = adapter.seed(population, 0.02, effort=0.02)[:4]
    r2 = 1 - ((compiled_outputs(seeded, pset) - Y) ** 2).mean(axis=1) / Y.var()
    np.testing.assert_allclose(r2, [seed.r2 for seed in adapter.seeds], atol=1e-9)


def test_logic_in_a_set_without_types_and_a_name_with_two_arities(embedded):
    pset = untyped(if_then_else)
    for function, arity in ((operator.lt, 2), (operator.and_, 2), (max, 2), (max, 3)):
        pset.addPrimitive(function, arity)
    text = "if_then_else(and_(lt(ARG0, 1), lt(ARG1, 2)), max(ARG0, ARG1, 0.5), ARG0)"
    tree = gp.PrimitiveTree.from_string(text, pset)
    ours = DeapAdapter(embedded, pset, X, Y, columns=0).nearest([tree])
    theirs = embedded.nearest(compiled_outputs([tree], pset), X, columns=0)
    assert ours.status.tolist() == ["ok"]
    np.testing.assert_allclose(ours.correlation, theirs.correlation, atol=1e-6)


def test_a_tree_that_raises_is_undefined_even_in_a_branch_not_taken(embedded):
    pset = untyped(if_then_else, clip)
    pset.addPrimitive(math.log, 1)
    tree = gp.PrimitiveTree.from_string("if_then_else(1, ARG0, log(ARG1))", pset)
    assert np.isnan(compiled_outputs([tree], pset)).any()
    assert DeapAdapter(embedded, pset, X, Y).nearest([tree]).status.tolist() == ["undefined"]


def test_seeds_are_refused_for_a_set_of_integers(embedded):
    pset = gp.PrimitiveSetTyped("main", [int, int], int)
    for function in (operator.add, operator.mul):
        pset.addPrimitive(function, [int, int], int)
    with pytest.raises(sratlas.InputError, match="returns int"):
        DeapAdapter(embedded, pset, X.round(), Y).seed(population_of(pset, 5))


@pytest.mark.parametrize(
    "function",
    [
        lambda a: np.clip(a, -5, 5),
        lambda a: np.where(np.abs(a) < 100, np.exp(np.minimum(a, 100)), 0.0),
        lambda a: a - a.mean(),
    ],
    ids=["clip", "exp", "centred"],
)
def test_gplearns_model_and_matches_are_those_of_its_own_functions(embedded, function):
    rows = np.random.default_rng(0).uniform(-4, 4, (600, 1))
    custom = make_function(function=function, name="custom", arity=1, wrap=False)
    engine = SymbolicRegressor(
        population_size=100,
        generations=1,
        function_set=("add", "mul", custom),
        init_depth=(1, 3),
        random_state=0,
    )
    y = function(rows[:, 0] * rows[:, 0] if function(rows).max() < 10 else rows[:, 0])
    model = AtlasRegressor(engine, embedded, seed_fraction=0, nearest=True).fit(rows, y)
    assert "custom" in str(model.estimator_)
    assert "custom'" in sratlas.to_text(model.model_)[0]
    with pytest.warns(RuntimeWarning, match="custom"):
        assert np.isnan(sratlas.evaluate(model.model_, 100 * rows)).all()
    outputs = [program.execute(rows) for program in model.estimator_._programs[0]]
    expected = embedded.nearest(outputs, rows)
    np.testing.assert_allclose(model.hits_[0].correlation, expected.correlation, atol=1e-4)


def test_a_custom_function_that_equals_an_operator_has_values_in_the_model(embedded):
    tanh = make_function(function=lambda a: np.tanh(a), name="squash", arity=1, wrap=False)
    engine = SymbolicRegressor(
        population_size=60, generations=1, function_set=("add", "mul", tanh), random_state=0
    )
    model = AtlasRegressor(engine, embedded, seed_fraction=0).fit(X, np.tanh(X[:, 0]))
    assert "tanh" in sratlas.to_text(model.model_)[0]
    np.testing.assert_allclose(sratlas.evaluate(model.model_, 50 * X)[0], model.predict(50 * X))


def test_probing_copes_with_a_row_that_raises_and_skips_unlike_rows(monkeypatch):
    calls = []
    rows = [
        Operator("raising", lambda a: math.lgamma(a)),
        Operator("unlike", lambda a: calls.append(a) or a + 1),
    ]
    monkeypatch.setattr(probing, "OPERATORS", {row.name: row for row in rows})
    with warnings.catch_warnings(action="error"):
        found = probing.identify(Caller(math.lgamma, [float]), scalars=True)
    assert (found.operators, found.exact) == (("raising",), True)
    assert len(calls) < 20
