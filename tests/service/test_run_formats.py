"""Runs that earlier releases stored open whole, beside new ones."""

import hashlib
import json
import tarfile
from pathlib import Path

import numpy as np
import pytest

import sratlas
from tests.service.test_models import sql

X = np.linspace(1, 2, 20)
Y = X * np.sin(X)


@pytest.fixture
def tiny(tmp_path):
    """An atlas with "a run" of format 1, and "with models" of format 2."""
    for name in ("format-1", "runs-format-2"):
        with tarfile.open(Path(__file__).parents[1] / "data" / f"{name}.tar.xz") as archive:
            archive.extractall(tmp_path)
    return tmp_path / "tiny.atlas"


def rows(tiny, query):
    return [tuple(row.values()) for row in sql(tiny, f"{tiny}.runs", query)]


def give_our_table(tiny):
    """Make the old run one of X and Y, by the digests that format 1 took of a short table."""
    for file in tiny.parent.glob("*.runs/*/*/run.json"):
        if (about := json.loads(file.read_text()))["format_version"] == 1:
            digests = (hashlib.sha256(values.tobytes()).hexdigest() for values in (X, Y))
            about["rows_digest"], about["target_digest"] = digests
            file.write_text(json.dumps(about))


def test_format_1_opens_whole(tiny):
    atlas = sratlas.open(tiny)
    old = atlas.run_summary("a run")
    assert (old.individuals.tolist(), old.matched.tolist()) == ([3, 2], [2, 2])
    assert old.visits.tolist() == [[0, 0, 2], [1, 0, 1], [1, 1, 1]]
    assert np.isnan([old.best_r2, old.median_r2]).all()
    assert rows(tiny, "SELECT run, format_version FROM runs ORDER BY run") == [
        ("a run", 1),
        ("with models", 2),
    ]
    visits = rows(tiny, "SELECT expression_id FROM visits WHERE run = 'a run' ORDER BY ALL")
    assert visits == [(0,), (1,), (3,), (5,), (None,)]
    assert rows(tiny, "SELECT reachable FROM run_clusters WHERE run = 'a run'") == [(True,)] * 2
    with pytest.raises(sratlas.InputError, match="format 1, which kept no models"):
        atlas.best_models(runs="a run")
    atlas.delete_run("with models")
    assert rows(tiny, "SELECT count(*) FROM models UNION ALL SELECT count(*) FROM visits") == [
        (0,),
        (5,),
    ]


def test_format_2_opens_whole_and_is_continued(tiny):
    atlas = sratlas.open(tiny)
    query = "SELECT generation, text, length, fitted FROM models ORDER BY generation, individual"
    assert rows(tiny, query) == [
        (0, "t", 1, False),
        (0, "sin(t)", 2, False),
        (0, None, None, False),
        (1, "sin(t)", 2, False),
        (1, "0.5*t*sin(t)", 6, False),
        (None, "t*sin(t)", 4, True),
    ]
    found = atlas.best_models(pattern="0.5*?")
    assert found.r2 == pytest.approx([1 - np.mean((Y / 2) ** 2) / Y.var()])
    assert found.hashes.tolist() == atlas.duplicates("0.5*x0*sin(x0)").hashes.tolist()
    atlas.nearest(["sin(x0)"], X, run="with models", generation=2, y=Y)
    assert rows(tiny, "SELECT text FROM recorded_rows WHERE generation = 2") == [(None,)]
    assert rows(tiny, "SELECT text FROM models WHERE generation = 2") == [("sin(t)",)]
    atlas.nearest(["x0"], X, run="new", y=Y)
    assert len(set(atlas.runs().data) - {""}) == 1


def test_format_1_is_continued_with_models(tiny):
    give_our_table(tiny)
    atlas = sratlas.open(tiny)
    for cause, table, y in (("other rows", X + 1, Y), ("another target", X, -Y)):
        with pytest.raises(sratlas.InputError, match=cause):
            atlas.nearest("x0", table, run="a run", generation=2, y=y)
    with pytest.raises(sratlas.InputError, match="another generation 1"):
        atlas.nearest("x0", X, run="a run", generation=1)
    atlas.nearest("2*x0", X, run="a run", generation=2)
    atlas.nearest("sin(x0)*x0", X, run="a run", generation=3, y=Y)
    np.testing.assert_allclose(atlas.run_summary("a run").best_r2, [np.nan] * 3 + [1])
    query = (
        "SELECT generation, text FROM visits LEFT JOIN models USING (run, generation, individual)"
    )
    found = rows(tiny, f"{query} WHERE run = 'a run' AND generation > 0 ORDER BY ALL")
    assert found == [(1, None), (1, None), (2, "2.0*x0"), (3, "sin(x0)*x0")]
    assert atlas.best_models().total == 5


def test_a_long_table_cannot_continue_format_1_and_is_told_why(tiny):
    long = np.linspace(1, 2, 600)
    with pytest.raises(sratlas.InputError, match="format 1, which thinned a table of over 512"):
        sratlas.open(tiny).nearest("x0", long, run="a run", generation=2, y=long)


def test_a_later_format_asks_for_an_upgrade(tiny):
    next(tiny.parent.glob("*.runs/*/*/run.json")).write_text('{"format_version": 3}')
    with pytest.raises(sratlas.StoreError, match="upgrade sratlas"):
        sratlas.open(tiny).runs()
