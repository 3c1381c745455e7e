import duckdb
import numpy as np
import pandas as pd
import pytest

import sratlas
from sratlas_core import threads
from sratlas_search.seeding import tuning
from tests import oracles


def test_seeds_are_distinct_scaled_finite_and_sorted(atlas, keijzer):
    X, y = keijzer
    seeds = atlas.seed_population(X, y, size=100, effort=0.2)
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
    seeds = atlas.seed_population(*table, 10, length, depth, operators, effort=0.05)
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
    seeds = embedded.seed_population(X, y, 30, 20, effort=0.05, dialect=dialect)
    trees = sratlas.parse(sratlas.to_text(seeds.trees, dialect), dialect)
    r2 = 1 - ((sratlas.evaluate(trees, X) - y) ** 2).mean(axis=1) / y.var()
    np.testing.assert_allclose(r2, [seed.r2 for seed in seeds], atol=1e-9)
    assert trees.lengths.max() <= 20


def test_the_random_state_decides(embedded, remote, table):
    def texts(atlas, state):
        return [
            seed.text for seed in atlas.seed_population(*table, 60, random_state=state, effort=0.05)
        ]

    assert texts(embedded, 1) == texts(remote, 1) != texts(embedded, 2)


def test_a_shortfall_is_explained(atlas, table):
    seeds = atlas.seed_population(*table, 50, max_length=5, effort=0.01)
    assert 0 < len(seeds) < 50
    assert f"only {len(seeds)} of the 50" in seeds.shortfall


def test_an_unknown_operator_gets_a_suggestion(atlas, table):
    with pytest.raises(sratlas.InputError, match="did you mean 'sin'"):
        atlas.seed_population(*table, operators=["add", "mul", "sine"])


def test_the_number_of_threads_changes_nothing(embedded, keijzer, monkeypatch):
    both = [seed.text for seed in embedded.seed_population(*keijzer, 40, effort=0.1)]
    monkeypatch.setattr(threads, "THREADS", 1)
    assert [seed.text for seed in embedded.seed_population(*keijzer, 40, effort=0.1)] == both


def test_inner_constants_are_found_among_many_raw_columns(atlas):
    def formula(X):
        return 40 * np.sin(0.013 * X[:, 31] + 1) + 3e4 * X[:, 7] * np.exp(-X[:, 52] / 900)

    random = np.random.default_rng(0)
    X, fresh = random.uniform(1, 5, (2, 400, 60)) * np.where(np.arange(60) == 7, 1e-3, 200)
    seeds = atlas.seed_population(X, formula(X) + random.normal(size=400), 20, effort=0.5)
    assert np.mean((oracles.numpy_values(seeds[0].text, fresh) - formula(fresh)) ** 2) < 0.5


def test_no_seed_has_a_pole_between_the_rows(embedded):
    x = np.linspace(-2, 2, 40)
    seeds = embedded.seed_population(x, 1 / x, 200, effort=0.2)
    dense = np.linspace(-2, 2, 20_001)
    assert np.isfinite(sratlas.evaluate(seeds.trees, dense)).all()
    for tree in range(len(seeds)):
        for divisor in oracles.divisors(seeds[tree].text):
            assert len(set(np.sign(oracles.numpy_values(divisor, dense[:, None])))) == 1


def test_noise_is_not_fitted(embedded):
    random = np.random.default_rng(0)
    X = random.normal(size=(300, 8))
    best = embedded.seed_population(X, X[:, 2] + random.normal(size=300), 5, effort=0.3)[0]
    assert np.mean((oracles.numpy_values(best.text, X) - X[:, 2]) ** 2) < 0.05


def test_seeds_mark_the_front_and_name_their_library_terms(atlas, path, table):
    seeds = atlas.seed_population(*table, 80, effort=0.1)
    for seed in seeds:
        beaten = any(other.length <= seed.length and other.r2 > seed.r2 for other in seeds)
        assert seed.front != beaten
    assert sum(seed.front for seed in seeds) >= 4
    with duckdb.connect(path / "atlas.duckdb", read_only=True) as database:
        library = dict(database.sql("SELECT id, text FROM library").fetchall())
    assert len(library) == atlas.info.library == 103_015
    assert all(set(seed.entries) <= library.keys() for seed in seeds)
    assert sum(bool(seed.entries) for seed in seeds) > 60


def test_many_rows_and_more_seeds_than_the_search_made(embedded):
    X = np.random.default_rng(0).uniform(1, 3, (100_000, 2))
    assert embedded.seed_population(X, X[:, 0] / X[:, 1], 5, effort=0.1)[0].r2 == pytest.approx(1)
    assert len(embedded.seed_population(X[:50], X[:50, 0] ** 2, 1500, effort=0.01)) == 1500


@pytest.mark.parametrize("dialect", ["infix", "operon"])
def test_a_crowd_of_seeds_keeps_every_promise(embedded, table, dialect, monkeypatch):
    X, y = table
    monkeypatch.setattr(tuning.Choosing, "crowd", 100)
    seeds = embedded.seed_population(X, y, 1200, 20, effort=0.02, dialect=dialect)
    r2 = 1 - ((sratlas.evaluate(seeds.trees, X) - y) ** 2).mean(axis=1) / y.var()
    np.testing.assert_allclose(r2, [seed.r2 for seed in seeds], atol=1e-9)
    assert len(set(r2)) == 1200
    assert seeds.trees.lengths.max() <= 20
    monkeypatch.setattr(threads, "THREADS", 1)
    assert list(embedded.seed_population(X, y, 1200, 20, effort=0.02, dialect=dialect)) == [*seeds]


@pytest.mark.parametrize(("inputs", "target"), [(1e200, 1), (1e-12, 1), (1, 1e200), (1e30, 1e-200)])
def test_extreme_units(embedded, table, inputs, target):
    X, y = table
    assert embedded.seed_population(X * inputs, y * target, 20, effort=0.1)[0].r2 > 0.8


def test_the_deadline_bounds_any_effort(atlas, table):
    with pytest.raises(sratlas.DeadlineError):
        atlas.seed_population(table[0], np.sin(np.arange(120.0) ** 2), effort=1000, timeout=0.2)


def test_columns_named_from_x1_keep_their_names(atlas, table):
    frame = pd.DataFrame(table[0], columns=["x1", "x2", "x3"])
    [seed] = atlas.seed_population(frame, frame.x1 / frame.x2, 1, effort=0.05)
    assert seed.text == "x1/x2"
