import numpy as np
import pytest

import sratlas
from tests import oracles


def test_seeds_are_distinct_scaled_finite_and_sorted(atlas, keijzer):
    X, y = keijzer
    seeds = atlas.seed_population(X, y, size=100)
    outputs = np.array([oracles.numpy_values(seed.text, X) for seed in seeds])
    r2 = np.array([seed.r2 for seed in seeds])
    assert (len(seeds), seeds.shortfall) == (100, "")
    np.testing.assert_allclose(1 - ((outputs - y) ** 2).mean(axis=1) / y.var(), r2, atol=1e-9)
    np.testing.assert_allclose((oracles.units(outputs) @ oracles.units([y])[0]) ** 2, r2, atol=1e-6)
    assert (np.diff(r2) <= 0).all()
    assert not atlas.duplicates(seeds.trees).groups
    assert len(np.unique(outputs.round(9), axis=0)) == 100
    assert r2[0] >= atlas.rank_clusters(X, y, top=None).best_r2.max() - 1e-9
    assert atlas.mean_distance(seeds.trees).mean() > 0.4


@pytest.mark.parametrize(
    ("operators", "length", "depth"),
    [
        (["add", "mul"], 15, None),
        (["+", "-", "*", "/", "cos"], 30, 6),
        (["sub", "div", "exp"], 25, 9),
    ],
)
def test_seeds_obey_the_callers_limits(atlas, table, operators, length, depth):
    seeds = atlas.seed_population(*table, 10, length, depth, operators)
    trees = sratlas.parse([seed.text for seed in seeds])
    allowed = {{"+": "add", "-": "sub", "*": "mul", "/": "div"}.get(o, o) for o in operators}
    assert len(seeds) == 10
    assert {s.name for s in trees.symbols if s.arity} <= allowed
    assert trees.lengths.tolist() == [seed.length for seed in seeds]
    assert sratlas.measure(trees, "depth").tolist() == [seed.depth for seed in seeds]
    assert all(seed.length <= length and seed.depth <= (depth or length) for seed in seeds)


@pytest.mark.parametrize("dialect", ["gplearn", "deap", "operon", "pysr", "heuristiclab"])
def test_an_engines_meanings_and_node_count_apply(embedded, keijzer, dialect):
    X, y = keijzer
    seeds = embedded.seed_population(X, y, 30, 20, dialect=dialect)
    trees = sratlas.parse(sratlas.to_text(seeds.trees, dialect), dialect)
    r2 = 1 - ((sratlas.evaluate(trees, X) - y) ** 2).mean(axis=1) / y.var()
    np.testing.assert_allclose(r2, [seed.r2 for seed in seeds], atol=1e-9)
    assert trees.lengths.max() <= 20


def test_the_random_state_decides(embedded, remote, table):
    def texts(atlas, state):
        return [seed.text for seed in atlas.seed_population(*table, 60, random_state=state)]

    assert texts(embedded, 1) == texts(remote, 1) != texts(embedded, 2)


def test_a_shortfall_is_explained(atlas, table):
    seeds = atlas.seed_population(*table, 50, max_length=5)
    assert 0 < len(seeds) < 50
    assert f"only {len(seeds)} of the 50" in seeds.shortfall


def test_an_unknown_operator_gets_a_suggestion(atlas, table):
    with pytest.raises(sratlas.InputError, match="did you mean 'sin'"):
        atlas.seed_population(*table, operators=["add", "mul", "sine"])
