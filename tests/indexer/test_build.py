import shutil
import subprocess

import duckdb
import numpy as np
import pytest

import sratlas
from sratlas.maps import Map
from sratlas_indexer import build as stages
from sratlas_indexer.pipeline.plan import make_plan
from sratlas_indexer.settings import Settings
from sratlas_indexer.storage.manifest import read_manifest
from tests import oracles, processes
from tests.oracles import checksums


def build(path, overwrite=False, **settings):
    settings = Settings(**{"max_refs": 1, "library_refs": 1} | settings)
    return stages.build(path, make_plan(path, settings), overwrite)


def test_phenotypes_and_flags_are_those_of_the_texts(stored, embedded):
    outputs = stored.outputs(embedded.inputs)
    expected = oracles.units(outputs) * len(embedded.inputs) ** 0.5
    close = np.isclose(np.stack(stored.rows.phenotype), expected, atol=1e-4).all(axis=1)
    assert close.all()
    assert (stored.rows.is_constant == ~expected.any(axis=1)).all()
    assert (stored.rows.is_partly_undefined == ~np.isfinite(outputs).all(axis=1)).all()
    assert (stored.rows.length == sratlas.parse(stored.texts).lengths).all()
    assert stored.rows.refs.tolist() == [text.count("x0") for text in stored.texts]


@pytest.mark.parametrize("which", ["path", "sharded_path"])
def test_twins_share_the_shortest_ones_place(request, which):
    rows = oracles.Stored(request.getfixturevalue(which)).rows
    varying = rows[~rows.is_constant]
    twins = rows.iloc[varying.twin_id.astype(int)]
    for column in ("x", "y", "cluster_id"):
        assert (varying[column].to_numpy() == twins[column].to_numpy()).all()
    assert (twins.length.to_numpy() <= varying.length.to_numpy()).all()
    assert rows[rows.is_constant].cluster_id.isna().all()


@pytest.mark.parametrize("which", ["path", "sharded_path"])
def test_tables_agree_and_are_commented(request, which):
    with duckdb.connect(
        request.getfixturevalue(which) / "atlas.duckdb", read_only=True
    ) as database:
        checks = [
            """SELECT bool_and(text = joined) FROM expressions JOIN (
                 SELECT expression_id AS id, string_agg(text, ' + ' ORDER BY position) AS joined
                 FROM expression_terms JOIN terms ON id = term_id GROUP BY ALL) USING (id)""",
            """SELECT bool_and(size = (SELECT count(*) FROM expressions WHERE cluster_id = c.id))
               FROM clusters c""",
            """SELECT bool_and(abs(centre[7] - (
                 SELECT avg(phenotype[7]) FROM expressions WHERE cluster_id = c.id)) < 1e-4)
               FROM clusters c""",
            """SELECT bool_and(
                 abs(correlation - array_cosine_similarity(a.phenotype, b.phenotype)) < 1e-4)
               FROM neighbours n JOIN expressions a USING (id)
               JOIN expressions b ON b.id = n.neighbour_id""",
            "SELECT median(coherence) > 0.8 AND count(*) > 20 FROM clusters",
            "SELECT bool_and(comment NOTNULL) FROM duckdb_columns() WHERE NOT internal",
        ]
        for check in checks:
            assert database.sql(check).fetchall() == [(True,)], check


def test_shards_change_only_the_map(path, sharded_path, stored, embedded):
    columns = ["text", "hash", "twin_id", "is_spiky"]
    assert oracles.Stored(sharded_path).rows[columns].equals(stored.rows[columns])
    outputs = np.random.default_rng(0).normal(size=(200, 100)).cumsum(axis=1)
    whole, sharded = (
        atlas.nearest(outputs, atlas.inputs, k=3, impute=True)
        for atlas in (embedded, sratlas.open(sharded_path))
    )
    np.testing.assert_array_equal(whole.ids, sharded.ids)
    assert Map(sharded_path).quality().neighbours_near > Map(path).quality().neighbours_near - 0.2


def test_the_same_settings_give_the_same_atlas(path, tmp_path):
    again = build(tmp_path / "again", max_refs=4, library_refs=4)
    assert again.build_id == read_manifest(path).build_id


def test_an_atlas_is_replaced_only_when_asked(tmp_path):
    first = build(tmp_path / "a")
    with pytest.raises(sratlas.StoreError, match="--force"):
        build(tmp_path / "a", points=20)
    assert read_manifest(tmp_path / "a") == first
    assert build(tmp_path / "a", True, points=20).build_id != first.build_id
    assert [entry.name for entry in tmp_path.iterdir()] == ["a"]


def test_other_files_are_never_replaced(tmp_path):
    build(tmp_path / "a")
    (tmp_path / "b.partial").mkdir()
    for folder, atlas in ((".", "."), ("a", "a"), ("b.partial", "b")):
        (tmp_path / folder / "notes.txt").write_text("mine")
        with pytest.raises(sratlas.StoreError):
            build(tmp_path / atlas, True)
        assert (tmp_path / folder / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("failure", [KeyboardInterrupt, OSError])
def test_a_failed_build_changes_nothing_and_misleads_no_other(tmp_path, monkeypatch, failure):
    first = build(tmp_path / "a")
    before = checksums(tmp_path / "a")

    def fail(*arguments):
        raise failure

    monkeypatch.setattr(stages, "write_database", fail)
    with pytest.raises(failure):
        build(tmp_path / "a", True, points=20)
    monkeypatch.undo()
    assert checksums(tmp_path / "a") == before
    assert build(tmp_path / "a", True).build_id == first.build_id


def test_a_killed_build_changes_nothing_and_resumes(sharded_path, tmp_path):
    build(tmp_path / "a")
    before = checksums(tmp_path / "a")
    arguments = ["build", tmp_path / "a", "--force", *processes.SHARDED]
    with subprocess.Popen(
        [processes.COMMAND, *arguments], stderr=subprocess.PIPE, text=True
    ) as process:
        assert process.stderr.readline().startswith("9,458 expressions: about ")
        next(line for line in process.stderr if "indexing regions: 1 of" in line)
        with pytest.raises(sratlas.StoreError, match="another build"):
            build(tmp_path / "a", True)
        process.kill()
    assert checksums(tmp_path / "a") == before
    log = processes.run(*arguments).stderr
    assert "evaluating shards: 7 of 7 done" in log
    assert "indexing regions: 0 of" not in log
    assert read_manifest(tmp_path / "a").build_id == read_manifest(sharded_path).build_id


@pytest.mark.parametrize("drop_undefined", [False, True])
def test_a_build_that_cannot_fit_is_refused(tmp_path, drop_undefined):
    with pytest.raises(sratlas.LimitError, match=r"need (about )?[\d,.e+]+ GB of"):
        build(tmp_path / "a", variables=5, max_refs=12, drop_undefined=drop_undefined)
    assert not list(tmp_path.iterdir())


def test_a_build_is_refused_for_want_of_disk(tmp_path, monkeypatch):
    usage = shutil.disk_usage(tmp_path)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=10**8))
    with pytest.raises(
        sratlas.LimitError, match=r"730,854 expressions .* disk, and there is 100 MB"
    ):
        build(tmp_path / "a", max_refs=6)


def test_the_estimate_of_disk_is_close(path):
    estimate = make_plan(path, Settings(**read_manifest(path).settings)).cost.disk
    assert 0.6 < sum(file.size for file in read_manifest(path).files.values()) / estimate < 1.2


def test_a_full_disk_loses_nothing_and_the_build_resumes(tmp_path):
    build(tmp_path / "a")
    before, arguments = (
        checksums(tmp_path / "a"),
        ["build", tmp_path / "a", "--max-refs=1", "--force"],
    )
    for most in (10_000, 1_000_000):  # which stop an array, and the database
        result = processes.run_on_full_disk(most, *arguments)
        assert result.returncode == 3
        assert "File too large" in result.stderr
        assert checksums(tmp_path / "a") == before
    assert "going on from" in processes.run(*arguments).stderr
    assert processes.run("verify", tmp_path / "a").returncode == 0
