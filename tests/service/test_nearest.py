import random
from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest

import sratlas
from sratlas_search.nearest import views
from tests import oracles

KEIJZER = "x0**3*exp(-x0)*cos(x0)*sin(x0)*(sin(x0)**2*cos(x0) - 1)"
_random = random.Random(0)
QUERIES = [f"x0*{oracles.random_text(_random, _random.randint(3, 25))}" for _ in range(300)]


def correlations(stored, queries, X, finite_only):
    outputs = stored.outputs(X)
    eligible = np.isfinite(outputs).all(axis=1) | (not finite_only)
    ours = oracles.units([oracles.numpy_values(query, X) for query in queries])
    return ours @ oracles.units(outputs).T * eligible


@pytest.mark.parametrize("signed", [False, True])
@pytest.mark.parametrize("own_rows", [False, True])
def test_matches_are_those_of_an_exhaustive_search(atlas, stored, keijzer, own_rows, signed):
    X = keijzer[0] if own_rows else atlas.inputs
    hits = atlas.nearest(QUERIES, X if own_rows else None, k=4, signed=signed)
    ok = hits.status == "ok"
    assert ok.sum() > 150
    r = correlations(stored, QUERIES, X, own_rows)[ok]
    score, ids = r if signed else np.abs(r), hits.ids[ok]
    np.testing.assert_allclose(hits.correlation[ok], np.take_along_axis(r, ids, 1), atol=1e-5)
    found = np.take_along_axis(score, ids, 1)
    np.testing.assert_allclose(found[:, 0], score.max(axis=1), atol=1e-5)
    for query in range(len(ids)):  # whatever beats the last match is a match, or a match's twin
        better = score[query][score[query] > found[query, -1] + 1e-5]
        assert (np.abs(better[:, None] - found[query]).min(axis=1) < 1e-5).all()
    assert (hits.clusters[ok] == stored.clusters[ids]).all()
    assert hits.expressions[ok].tolist() == np.array(stored.texts)[ids].tolist()
    np.testing.assert_array_equal(hits.coordinates[ok], stored.rows[["x", "y"]].to_numpy()[ids])


def test_the_true_formula_matches_what_fits_its_rows_best(atlas, keijzer):
    X, y = keijzer
    hits, ranking = atlas.nearest(KEIJZER, X), atlas.rank_clusters(X, y, top=None)
    assert hits.correlation[0, 0] ** 2 == pytest.approx(ranking.best_r2.max(), abs=1e-5)
    assert hits.ids[0, 0] != atlas.nearest(KEIJZER).ids[0, 0]


def test_texts_trees_and_outputs_agree(atlas, keijzer):
    X, trees = keijzer[0], sratlas.parse(QUERIES[:20])
    results = [atlas.nearest(q, X) for q in (QUERIES[:20], trees, sratlas.evaluate(trees, X))]
    assert results[0].ids.tolist() == results[1].ids.tolist() == results[2].ids.tolist()
    assert results[0].build_id == atlas.info.build_id


def test_bad_individuals_get_a_status_and_no_match(atlas, keijzer):
    expected = {
        "sin(x0)": "ok",
        "1e-20*x0": "ok",
        "1e200*x0": "ok",
        "x0*1.0000001 - x0": "ok",
        "3.5": "constant",
        "sin(x0)**2 + cos(x0)**2": "constant",
        "(x0 + 0.1) - x0 - 0.1": "constant",
        "x0*0.1*3 - 0.3*x0": "constant",
        "(x0 + 1)*(x0 - 1) - x0*x0 + 1": "constant",
        "log(x0 - 5)": "undefined",
        "x0 +": "unparsable",
        "x7": "unknown_variable",
        "wobble(x0)": "unknown_operator",
    }
    hits = atlas.nearest(list(expected), keijzer[0])
    assert dict(zip(expected, hits.status, strict=True)) == expected
    bad = hits.status != "ok"
    assert (hits.ids[bad] == -1).all()
    assert (hits.expressions[bad] == "").all()
    assert np.isnan(hits.correlation[bad]).all()
    assert list(hits.errors) == [10, 11, 12]


def test_columns_choose_what_feeds_the_atlas(atlas, table):
    frame = pd.DataFrame(table[0], columns=["a", "flow rate", "c"])
    with pytest.raises(sratlas.InputError, match="columns"):
        atlas.nearest("a", frame)
    hits = atlas.nearest("3 - flow rate*sin(flow rate)", frame, "flow rate")
    assert hits.expressions[0, 0] == "x0*sin(x0)"
    assert hits.correlation[0, 0] == pytest.approx(-1, abs=1e-6)


def test_long_tables_are_thinned(atlas):
    X = np.random.default_rng(0).uniform(1, 4, (20_000, 1))
    hits = atlas.nearest(np.log(X.T) * X.T, X)
    assert (hits.expressions[0, 0], hits.rows) == ("x0*log(x0)", 512)


@pytest.mark.parametrize("rows", [12_242, 12_240, 24 * 510 + 3, 48 * 510])
def test_thinning_does_not_alias_a_periodic_function(atlas, rows):
    X = 1 + np.arange(rows)[:, None] * 2 * np.pi / 24
    hits = atlas.nearest("x0 + 5000*sin(x0)", X)
    ours, theirs = sratlas.evaluate(["x0 + 5000*sin(x0)", hits.expressions[0, 0]], X)
    assert hits.correlation[0, 0] == pytest.approx(np.corrcoef(ours, theirs)[0, 1], abs=0.02)


def test_undefined_means_the_same_on_any_rows(atlas):
    for X in (atlas.inputs, atlas.inputs[::-1], atlas.inputs[1:]):
        for query in ("log(x0)", sratlas.evaluate("log(x0)", X)):
            assert atlas.nearest(query, X).status[0] == "undefined"
            assert atlas.nearest(query, X, impute=True).expressions[0, 0] == "log(x0)"
    assert atlas.nearest("log(x0)").expressions[0, 0] == "log(x0)"
    assert atlas.nearest("log(x0)", impute=False).status[0] == "undefined"


@pytest.mark.parametrize(
    ("text", "constant"),
    [
        ("sin(x0*x0*x0*x0)", False),
        ("1e-9*sin(x0*x0*x0*x0*x0)", False),
        ("1e11 + sin(x0)", False),
        ("1e13 + sin(x0)", True),
        ("sin(x0)**2 + cos(x0)**2", True),
    ],
)
def test_constant_means_the_same_for_texts_outputs_and_targets(atlas, text, constant):
    X = np.linspace(1000, 5000, 200)[:, None]
    outputs = sratlas.evaluate(text, X)
    for query in (text, outputs):
        assert atlas.nearest(query, X).status[0] == ("constant" if constant else "ok")
    with pytest.raises(sratlas.InputError, match="constant") if constant else nullcontext():
        atlas.rank_clusters(X, outputs[0])


def test_terms_cancel_at_any_scale(atlas):
    noise = ["(x0 + 0.1) - x0 - 0.1", "x0*x0*x0/x0 - x0*x0", "3*sin(x0*0.1*3 - 0.3*x0)*x0"]
    for scale in (1e-3, 1, 1e6):
        assert set(atlas.nearest(noise, np.linspace(1, 2, 400) * scale).status) == {"constant"}


def test_a_run_misses_only_clusters_that_it_could_visit(atlas, stored, run):
    X = np.linspace(100, 1000, 100)
    atlas.nearest("x0", X, run=run, y=np.sin(X / 100))
    summary, hits = atlas.run_summary(run), atlas.nearest(stored.texts, X)
    assert set(np.flatnonzero(summary.reachable)) == set(hits.clusters[:, 0]) - {-1}
    assert summary.reachable.sum() < (summary.defined > 0).sum()
    atlas.nearest(stored.texts, X, run=run, generation=1)
    assert not len(atlas.run_summary(run).never_visited())


def test_two_variables(plane_path):
    with sratlas.open(plane_path) as atlas:
        assert atlas.nearest("2*x1/x0 + 1").expressions[0, 0] == "x1/x0"


def test_no_queries_give_no_hits(atlas):
    assert atlas.nearest([], k=2).ids.shape == (0, 2)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((np.ones((2, 100)),), "outputs need X"),
        ((np.ones((2, 9)), np.arange(8.0)), "8 rows"),
        (("x0", [1.0, np.nan, 2.0]), "NaN at row 1"),
        (("x0", np.ones(9)), "constant"),
        (("x0", None, None, 0), "k must be"),
    ],
)
def test_bad_requests_name_their_cause(atlas, arguments, cause):
    with pytest.raises(sratlas.InputError, match=cause):
        atlas.nearest(*arguments)


@pytest.mark.parametrize("signed", [False, True])
@pytest.mark.parametrize("span", [(0, 10), (1, 3), (100, 101)])
def test_a_view_too_large_to_index_gives_the_same_matches(
    path, embedded, monkeypatch, span, signed
):
    X = np.linspace(*span, 77)[:, None]
    indexed = embedded.nearest(QUERIES, X, k=3, signed=signed)
    monkeypatch.setattr(views, "_INDEXED_BYTES", 0)
    scanned = sratlas.open(path).nearest(QUERIES, X, k=3, signed=signed)
    np.testing.assert_allclose(abs(scanned.correlation), abs(indexed.correlation), atol=5e-6)
    ok = scanned.status == "ok"
    ours, theirs = (
        oracles.units(sratlas.evaluate(t, X)[ok])
        for t in (QUERIES, np.where(ok, scanned.expressions[:, 0], "1"))
    )
    np.testing.assert_allclose((ours * theirs).sum(axis=1), scanned.correlation[ok, 0], atol=5e-6)


def test_less_effort_gives_true_correlations_and_mostly_the_nearest(atlas, stored):
    exact, quick, hasty = (atlas.nearest(QUERIES, effort=effort) for effort in (1, 0.8, 0.01))
    ok = exact.status == "ok"
    assert (hasty.ids == exact.ids)[ok].mean() < 0.95 < (quick.ids == exact.ids)[ok].mean()
    r = correlations(stored, QUERIES, atlas.inputs, False)[ok]
    np.testing.assert_allclose(
        hasty.correlation[ok], np.take_along_axis(r, hasty.ids[ok], 1), atol=1e-5
    )
    with pytest.raises(sratlas.InputError, match="effort"):
        atlas.nearest(QUERIES, effort=2)
