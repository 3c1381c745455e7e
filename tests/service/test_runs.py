import json
import os
import resource
import shutil
import stat
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb
import numpy as np
import pytest

import sratlas
from sratlas_service.runs.sql import create_views
from tests import processes
from tests.oracles import checksums

GENERATIONS = [
    ["x0", "sin(x0)", "2*sin(x0)", "1", "x0 +"],
    ["sin(x0 + x0)", "sin(2*x0)", "x0*x0"],
    ["3"],
]


def recorded(atlas, run, keijzer, generations=GENERATIONS):
    X, y = keijzer
    return [atlas.nearest(g, X, run=run, generation=i, y=y) for i, g in enumerate(generations)]


def test_the_summary_is_that_of_the_replies(atlas, run, keijzer):
    clusters = [hits.clusters[hits.clusters >= 0] for hits in recorded(atlas, run, keijzer)]
    summary, ranking = atlas.run_summary(run), atlas.rank_clusters(*keijzer, top=None)
    means = dict(zip(ranking.clusters, ranking.mean_r2, strict=True))
    ranks = [[1 + (ranking.mean_r2 > means[c]).sum() for c in visited] for visited in clusters]
    assert (summary.individuals.tolist(), summary.matched.tolist()) == ([5, 3, 1], [3, 3, 0])
    assert summary.clusters_visited.tolist() == [len(set(visited)) for visited in clusters]
    np.testing.assert_array_equal(summary.median_rank, [*map(np.median, ranks[:2]), np.nan])
    np.testing.assert_allclose(summary.median_correlation, [1, 1, np.nan], atol=1e-5)
    assert summary.density(0)[clusters[0][1]] == pytest.approx(2 / 3)
    assert summary.density().sum() == pytest.approx(1)
    reachable = set(np.flatnonzero(summary.reachable))
    assert set(summary.never_visited(0)) == reachable - set(clusters[0])
    assert set(summary.never_visited()) == reachable - set(np.concatenate(clusters))
    assert summary.visited_so_far[-1] + len(summary.never_visited()) == len(reachable)


def test_a_retry_counts_once_and_another_run_cannot_overwrite(atlas, run, keijzer):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: recorded(atlas, run, keijzer), range(4)))
    with pytest.raises(sratlas.InputError, match="another generation 0"):
        recorded(atlas, run, keijzer, [["exp(x0)"]])
    with pytest.raises(sratlas.InputError, match="another target"):
        atlas.nearest("x0", keijzer[0], run=run, generation=3, y=-keijzer[1])
    with pytest.raises(sratlas.InputError, match="other rows"):
        atlas.nearest("x0", keijzer[0] + 1, run=run, generation=3)
    assert atlas.run_summary(run).individuals.tolist() == [5, 3, 1]


def test_runs_are_listed_compared_and_deleted_whatever_their_names(path, keijzer, tmp_path):
    atlas, names = sratlas.open(path, tmp_path / "it's [runs]"), ["../../up", "a'b\"*"]
    before = checksums(path)
    recorded(atlas, names[0], keijzer)
    recorded(atlas, names[1], keijzer, GENERATIONS[:1])
    listed = atlas.runs()
    assert dict(zip(listed.names, listed.generations, strict=True)) == {names[0]: 3, names[1]: 1}
    assert atlas.run_summary(names[0]).overlap(atlas.run_summary(names[1])) == pytest.approx(0.5)
    assert [atlas.delete_run(names[0]) for _ in range(2)] == [True, False]
    assert atlas.runs().names == (names[1],)
    assert [file.name for file in tmp_path.iterdir()] == ["it's [runs]"]
    assert checksums(path) == before
    query = "SELECT run FROM runs JOIN visits USING (run) JOIN run_clusters USING (run, cluster_id)"
    result = processes.run(
        "sql", path, query, "--runs", tmp_path / "it's [runs]", "--format", "json"
    )
    assert json.loads(result.stdout) == [{"run": names[1]}] * 3


def test_a_run_is_tied_to_its_build(path, plane_path, keijzer, tmp_path):
    recorded(sratlas.open(path, tmp_path), "old", keijzer)
    rebuilt = sratlas.open(plane_path, tmp_path)
    assert rebuilt.runs().names == ()
    with pytest.raises(sratlas.InputError, match="belongs to build"):
        rebuilt.run_summary("old")


def test_acknowledged_generations_survive_kill_9(path, keijzer, tmp_path):
    copy, acknowledged = shutil.copytree(path, tmp_path / "a"), []
    with processes.serving(copy) as (process, address), sratlas.connect(address, wait=0) as atlas:

        def record():
            while True:
                if len(acknowledged) == 5:
                    files = f"{copy}.runs/*/*/generation-*.parquet"
                    assert duckdb.read_parquet(files).count("*").fetchall() == [(10,)]
                    threading.Timer(0.05, process.kill).start()
                atlas.nearest(
                    ["x0", "sin(x0)"],
                    keijzer[0],
                    run="r",
                    generation=len(acknowledged),
                    y=keijzer[1],
                )
                acknowledged.append(2)

        with pytest.raises(sratlas.UnavailableError):
            record()
    survived = sratlas.open(copy).run_summary("r").individuals.tolist()
    assert survived in (acknowledged, [*acknowledged, 2])
    with duckdb.connect() as database:
        create_views(database, Path(f"{copy}.runs"), atlas.info.build_id)
        texts = database.sql("SELECT text FROM models ORDER BY generation, individual").fetchall()
    assert texts == [("x0",), ("sin(x0)",)] * len(survived)


def test_a_full_disk_loses_no_generation(path, keijzer, tmp_path):
    X, y = keijzer
    with processes.serving(path, "--runs", tmp_path) as (process, address):
        atlas, many = sratlas.connect(address), [f"sin({i}*x0/99)" for i in range(2000)]
        atlas.nearest("x0", X, run="r", y=y)
        before = checksums(tmp_path)
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (2000, resource.RLIM_INFINITY))
        with pytest.raises(sratlas.StoreError, match="cannot change the runs"):
            atlas.nearest(many, X, run="r", generation=1)
        assert checksums(tmp_path) == before
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        atlas.nearest(many, X, run="r", generation=1)
        assert atlas.run_summary("r").individuals.tolist() == [1, 2000]


def test_mistakes_are_named(atlas, path, keijzer, tmp_path):
    X, y = keijzer
    for cause, options in [
        ("needs X", {"run": "a", "y": y}),
        ("needs y", {"run": "a", "X": X}),
        ("a name", {"X": X, "generation": 2}),
        ("one line", {"run": "a\nb", "X": X}),
    ]:
        with pytest.raises(sratlas.InputError, match=cause):
            atlas.nearest("x0", **options)
    (tmp_path / "file").touch()
    with pytest.raises(sratlas.StoreError, match="cannot change the runs"):
        recorded(sratlas.open(path, tmp_path / "file"), "a", keijzer)


def test_folders_named_like_columns_change_no_value(path, keijzer, tmp_path):
    def read(folder):
        atlas = sratlas.open(path, folder)
        for _ in range(2):  # the second time, each generation is compared with the stored one
            recorded(atlas, "r", keijzer)
        summary = atlas.run_summary("r")
        with duckdb.connect() as database:
            create_views(database, folder, summary.build_id)
            tables = "visits", "models", "run_clusters", "(SELECT * EXCLUDE started FROM runs)"
            rows = [database.sql(f"FROM {table} ORDER BY ALL").fetchall() for table in tables]
        return summary.visits.tolist(), summary.rank.tolist(), repr(rows)

    assert read(tmp_path / "generation=50/rank=0/run=a/batch=7") == read(tmp_path / "plain")


def modes(folder):
    """Return the permissions that occur in a folder, on folders and on files."""
    found = [folder, *folder.rglob("*")]
    return [
        {stat.S_IMODE(path.stat().st_mode) for path in found if path.is_dir() == wanted}
        for wanted in (True, False)
    ]


def open_to_all(folder):
    for path in (folder, *folder.rglob("*")):
        path.chmod(0o755 if path.is_dir() else 0o644)


def test_runs_are_private_whatever_the_umask_and_older_ones_become_so(path, keijzer, tmp_path):
    copy, before = shutil.copytree(path, tmp_path / "a"), os.umask(0)
    try:
        recorded(sratlas.open(copy), "r", keijzer)
    finally:
        os.umask(before)
    runs = tmp_path / "a.runs"
    assert modes(runs) == [{0o700}, {0o600}]
    open_to_all(runs)
    assert sratlas.open(copy).runs().names == ("r",)
    assert modes(runs) == [{0o700}, {0o600}]


def test_only_the_runs_are_made_private_in_a_folder_of_the_users(path, keijzer, tmp_path):
    [hits] = recorded(sratlas.open(path, tmp_path), "r", keijzer, GENERATIONS[:1])
    (other := tmp_path / "0123456789abcdef").mkdir()
    (other / "notes").touch()
    open_to_all(tmp_path)
    (link := tmp_path / hits.build_id / "link").symlink_to(other)
    sratlas.open(path, tmp_path)
    link.unlink()
    assert modes(tmp_path / hits.build_id) == [{0o700}, {0o600}]
    assert modes(other) == [{0o755}, {0o644}]
    assert stat.S_IMODE(tmp_path.stat().st_mode) == 0o755


def test_a_group_shares_a_folder_only_if_it_is_given(path, keijzer, tmp_path):
    copy = shutil.copytree(path, tmp_path / "a")
    for name in ("team", "a.runs"):
        (tmp_path / name).mkdir()
        (tmp_path / name).chmod(0o2770)
    for runs in (tmp_path / "team", None):
        recorded(sratlas.open(copy, runs), "r", keijzer)
        sratlas.open(copy, runs)
    assert modes(tmp_path / "team") == [{0o2770}, {0o660}]
    assert modes(tmp_path / "a.runs") == [{0o2700}, {0o600}]
