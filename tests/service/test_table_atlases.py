"""The atlas of a table: through every interface, and as a folder of runs keeps it."""

import json
import pickle
import shutil
import stat
from concurrent.futures import ThreadPoolExecutor

import duckdb
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from deap import gp
from gplearn.genetic import SymbolicRegressor
from scipy.stats import spearmanr

import sratlas
from benchmarks import deap_gp, generations
from sratlas.cli import sratlas as command
from sratlas.engines import AtlasRegressor, DeapAdapter
from sratlas.maps import Map, write_page
from sratlas_service.queries import Queries
from sratlas_service.serving.server import Server
from tests import oracles

SIZE = 3000
_random = np.random.default_rng(0)
FRAME = pd.DataFrame(
    _random.uniform([1, 100, 0.01, -3], [4, 900, 0.05, 3], (80, 4)),
    columns=["mass", "flow rate", "x1", "tilt"],
).assign(fixed=7.0)
X = FRAME.to_numpy()
Y = 3 * X[:, 0] * X[:, 1] / 500 + np.sin(X[:, 3]) + _random.normal(0, 0.1, 80)


def cli(*arguments):
    result = CliRunner().invoke(command, [*map(str, arguments)], catch_exceptions=False)
    return result.stdout


def rows(*arguments):
    return json.loads(cli(*arguments, "--format=json"))


def simple(number):
    """A table that the search fits at once."""
    inputs = np.random.default_rng(number).uniform(1, 2, (20, 2))
    return inputs, inputs[:, 0] + 2 * inputs[:, 1]


@pytest.fixture(scope="module")
def local(atlas):
    return atlas.for_table(FRAME, Y, size=SIZE)


@pytest.fixture(scope="module")
def folder(embedded):
    return embedded.for_table(FRAME, Y, size=SIZE).folder


@pytest.fixture(scope="module")
def models(folder):
    """Each stored text's outputs, by Python's own arithmetic."""
    with duckdb.connect(folder / "atlas.duckdb", read_only=True) as database:
        stored = database.sql("FROM expressions JOIN scores ON id = expression_id ORDER BY id").df()
    texts = stored.text.str.replace("x1", "x2").str.replace("`flow rate`", "x1")
    texts = texts.str.replace("mass", "x0").str.replace("tilt", "x3").str.replace("fixed", "x4")
    return stored, np.array([oracles.numpy_values(text, X) for text in texts])


def test_it_holds_fitted_models_from_poor_to_best(embedded, models):
    stored, outputs = models
    r2 = 1 - ((outputs - Y) ** 2).mean(axis=1) / Y.var()
    assert 0.9 * SIZE < len(stored) <= SIZE
    np.testing.assert_allclose(stored.r2, generations.squared_correlations(outputs, Y), atol=1e-9)
    np.testing.assert_allclose(stored.r2, r2, atol=0.01)  # as they stand, they are nearly scaled
    assert np.histogram(r2.clip(0), 5, (0, 1))[0].min() > 50
    assert r2.max() >= embedded.seed_population(X, Y)[0].r2 - 1e-9


def test_nearest_is_exact_and_clusters_follow_the_fit(local, models):
    stored, outputs = models
    population = np.vstack(generations.of_deap(X, Y, [1, 5], 0))
    hits = local.nearest(population, X)
    ok = hits.status == "ok"
    r = np.abs(oracles.units(population[ok]) @ oracles.units(outputs).T)
    np.testing.assert_allclose(np.abs(hits.correlation[ok, 0]), r.max(axis=1), atol=1e-5)
    assert hits.expressions[ok, 0].tolist() == stored.text[hits.ids[ok, 0]].tolist()
    assert np.median(r.max(axis=1)) > 0.9  # from a thirteenth of the default size
    ranking = local.rank_clusters(X, Y, top=None)
    means = dict(zip(ranking.clusters, ranking.mean_r2, strict=True))
    assert means == pytest.approx(stored.groupby("cluster_id").r2.mean().to_dict(), abs=1e-6)
    fits = generations.squared_correlations(population[ok], Y)
    assert spearmanr(fits, [means[c] for c in hits.clusters[ok, 0]]).statistic > 0.8


def test_columns_are_matched_by_name(local):
    assert local.info.names == tuple(FRAME.columns)
    shuffled = FRAME[FRAME.columns[::-1]].assign(spare=1.0)
    for table in (None, FRAME, shuffled, X):
        hits = local.nearest("5*`flow rate`", table)
        assert "`flow rate`" in hits.expressions[0, 0]
        assert abs(hits.correlation[0, 0]) == 1
    expected = local.rank_clusters(X, Y).mean_r2.tolist()
    assert local.rank_clusters(shuffled, Y).mean_r2.tolist() == expected
    assert local.climb(shuffled, Y, starts=3).r2.tolist() == local.climb(X, Y, starts=3).r2.tolist()
    with pytest.raises(sratlas.InputError, match="unknown column 'mass'"):
        local.nearest("tilt", FRAME.drop(columns="mass"))
    with pytest.raises(sratlas.InputError, match="X has 6 column"):
        local.rank_clusters(shuffled.to_numpy(), Y)


def test_other_rows_and_the_other_queries(local):
    assert abs(local.nearest("mass", FRAME[:30] * 1.1).correlation[0, 0]) == 1
    assert local.seed_population(*simple(0), 1, effort=0.01)[0].r2 > 0.999
    assert local.mean_distance(["x0", "x1"]).tolist() == [1, 1]
    assert local.for_table(FRAME, Y, size=SIZE) is local


def test_it_is_private_and_a_pickle_holds_no_target(local, folder):
    for part in (folder, folder.parent, folder.parents[1]):
        assert stat.S_IMODE(part.stat().st_mode) == 0o700
    data = pickle.dumps(local)
    assert Y[:2].tobytes() not in data
    assert X[0].tobytes() not in data
    assert pickle.loads(data).nearest("mass").ids == local.nearest("mass").ids


@pytest.mark.parametrize(
    ("arguments", "options", "cause"),
    [
        ((X[:3], Y[:3]), {}, "at least 4"),
        ((X, np.ones(80)), {}, "constant"),
        ((np.ones((80, 2)), Y), {}, "constant"),
        ((X, Y), {"variables": ["a", "b"]}, "2 names for the 5 columns"),
        ((X, Y), {"size": 10}, "size"),
        ((np.zeros((5, 10_001)), Y[:5]), {}, "too many columns"),
    ],
)
def test_bad_tables_name_their_cause(atlas, arguments, options, cause):
    with pytest.raises(sratlas.InputError, match=cause):
        atlas.for_table(*arguments, **options)


def test_a_server_builds_once_keeps_a_few_and_restarts(path, tmp_path):
    def serve():
        (server := Server(path, "127.0.0.1:0", tmp_path, tables=2)).warm()
        return server, sratlas.connect(server.address)

    def kept():
        found = (tmp_path / "tables").glob("*/manifest.json")
        return {file.parent.name: file.stat().st_ino for file in found}

    server, atlas = serve()
    try:
        with ThreadPoolExecutor() as pool:
            first, twin = pool.map(lambda _: atlas.for_table(*simple(0), size=1000), range(2))
        with pytest.raises(sratlas.InputError, match="behind a server"):
            first.folder  # noqa: B018
        assert first.info.build_id == twin.info.build_id
        built, (inputs, target) = kept(), simple(0)
        first.nearest(["x0", "x0*x1"], inputs, run="first", y=target)
        atlas.for_table(inputs, target, size=1000)
        assert kept() == built
        second = atlas.for_table(*simple(1), size=1000)
        with pytest.raises(sratlas.InputError, match="recorded on other rows"):
            second.nearest("x0", simple(1)[0], run="first", y=simple(1)[1])
        atlas.for_table(*simple(2), size=1000)
        assert len(kept()) == 2
        assert first.info.table not in kept()
    finally:
        server.stop(0)
    server, atlas = serve()
    try:
        assert atlas.runs().names == ("first",)
        summary = atlas.run_summary("first")
        assert (summary.build_id, summary.matched.tolist()) == (first.info.build_id, [2])
        query = "SELECT text FROM models ORDER BY individual"
        assert rows("sql", path, query, "--runs", tmp_path) == [{"text": "x0"}, {"text": "x0*x1"}]
        again = atlas.for_table(inputs, target, size=1000)
        again.nearest("x1", inputs, run="first", generation=1, y=target)
        assert again.run_summary("first").generations.tolist() == [0, 1]
        shutil.rmtree(tmp_path / "tables" / again.info.table)
        assert again.nearest("x1", inputs).build_id == first.info.build_id
        assert atlas.delete_run("first")
    finally:
        server.stop(0)


@pytest.mark.parametrize("key", ["..", "../" + "0" * 29, "0" * 31])
def test_a_key_names_no_other_file(path, key):
    with pytest.raises(sratlas.InputError, match="key"):
        Queries(path).on_table(key)


def test_adapters_match_on_the_atlas_of_their_table(path, tmp_path, monkeypatch):
    monkeypatch.setitem(sratlas.Atlas.for_table.__kwdefaults__, "size", 1000)
    atlas, (inputs, target) = sratlas.open(path, tmp_path), simple(3)
    frame, engine = pd.DataFrame(inputs, columns=["a", "b"]), SymbolicRegressor(random_state=0)
    engine.set_params(population_size=50, generations=2, stopping_criteria=-1)
    model = AtlasRegressor(engine, atlas, seed_fraction=0, nearest=True, run="gp").fit(
        frame, target
    )
    assert model.atlas_.info.names == ("a", "b")
    assert atlas.run_summary("gp").median_correlation.min() > 0.95
    query = "SELECT count(*) AS n FROM models JOIN expressions e ON e.id = expression_id"
    matched = int(atlas.run_summary("gp").matched.sum())
    assert rows("sql", path, f"{query} WHERE NOT fitted", "--runs", tmp_path) == [{"n": matched}]
    cli("map", path, "--run", "gp", "--runs", tmp_path, "-o", tmp_path / "run.html")
    assert model.atlas_.info.build_id in (tmp_path / "run.html").read_text()

    pset = deap_gp.primitive_set(2)
    adapter = DeapAdapter(model.atlas_, pset, frame[["b", "a"]], target)
    hits = adapter.nearest([gp.PrimitiveTree([pset.mapping["ARG0"]])])
    assert adapter.map is model.atlas_
    assert set(hits.expressions[0, 0]) & set("ab") == {"b"}
    assert DeapAdapter(atlas, deap_gp.primitive_set(1), inputs[:, 0], target).map is atlas
    assert DeapAdapter(atlas, pset, inputs, target, columns=1).map is atlas


def test_the_command_line(tmp_path):
    inputs, target = simple(4)
    frame = pd.DataFrame(inputs, columns=["flow rate", "b"]).assign(y=target)
    frame.to_csv(data := tmp_path / "data.csv", index=False)
    frame[["y", "b", "flow rate"]].to_csv(reordered := tmp_path / "reordered.csv", index=False)
    cli("build", atlas := tmp_path / "a", "--for", data, "--target", "y", "--size", 1000)
    assert stat.S_IMODE(atlas.stat().st_mode) == 0o700
    assert "is whole" in cli("verify", atlas)
    assert rows("sql", atlas, "SELECT name FROM variables") == [{"name": n} for n in frame][:2]
    for table in ([], ["--data", reordered, "--target", "y"]):
        [hit] = rows("nearest", atlas, "flow rate", *table)
        assert (abs(hit["correlation"]), "flow rate" in hit["expression"]) == (1, True)
    clusters = rows("rank", atlas, reordered, "--target", "y", "--top", 1000)
    best = max(clusters, key=lambda cluster: cluster["best_r2"])
    assert (best["best_r2"], best["columns"]) == (pytest.approx(1), "flow rate, b")
    assert max(row["r2"] for row in rows("climb", atlas, reordered, "--target", "y")) > 0.9
    space = Map(atlas, frame[["b", "flow rate"]], target)
    assert space.target.r2.max() == pytest.approx(1)
    write_page(space, tmp_path / "page.html")
    with pytest.raises(sratlas.InputError, match="--max-refs describes a grammar"):
        cli("build", tmp_path / "b", "--for", data, "--target", "y", "--max-refs", 3)
    with pytest.raises(sratlas.InputError, match="--for needs --target"):
        cli("build", tmp_path / "b", "--for", data)
