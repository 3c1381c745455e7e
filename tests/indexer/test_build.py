import json
import shutil
import signal
import subprocess

import duckdb
import numpy as np
import pytest

import sratlas
from sratlas_indexer import build as stages
from sratlas_indexer.manifest import checksums, read_manifest
from sratlas_indexer.settings import Settings
from tests import oracles, processes


def build(path, overwrite=False, **settings):
    return stages.build(
        path,
        Settings(**{"max_refs": 1, "library_refs": 1} | settings),
        overwrite,
        lambda stage: None,
    )


def test_phenotypes_and_flags_are_those_of_the_texts(stored, embedded):
    outputs = stored.outputs(embedded.inputs)
    expected = oracles.units(outputs) * len(embedded.inputs) ** 0.5
    close = np.isclose(np.stack(stored.rows.phenotype), expected, atol=1e-4).all(axis=1)
    assert close.all()
    assert (stored.rows.is_constant == ~expected.any(axis=1)).all()
    assert (stored.rows.is_partly_undefined == ~np.isfinite(outputs).all(axis=1)).all()
    assert (stored.rows.length == sratlas.parse(stored.texts).lengths).all()


def test_twins_share_the_shortest_ones_place(stored):
    varying = stored.rows[~stored.rows.is_constant]
    twins = stored.rows.iloc[varying.twin_id.astype(int)]
    for column in ("x", "y", "cluster_id"):
        assert (varying[column].to_numpy() == twins[column].to_numpy()).all()
    assert (twins.length.to_numpy() <= varying.length.to_numpy()).all()
    assert stored.rows[stored.rows.is_constant].cluster_id.isna().all()


def test_tables_agree_and_are_commented(path):
    with duckdb.connect(path / "atlas.duckdb", read_only=True) as database:
        checks = [
            """SELECT bool_and(text = joined) FROM expressions JOIN (
                 SELECT expression_id AS id, string_agg(text, ' + ' ORDER BY position) AS joined
                 FROM expression_terms JOIN terms ON id = term_id GROUP BY ALL) USING (id)""",
            """SELECT bool_and(size = (SELECT count(*) FROM expressions WHERE cluster_id = c.id))
               FROM clusters c""",
            """SELECT bool_and(
                 abs(correlation - array_cosine_similarity(a.phenotype, b.phenotype)) < 1e-4)
               FROM neighbours n JOIN expressions a USING (id)
               JOIN expressions b ON b.id = n.neighbour_id""",
            "SELECT median(coherence) > 0.9 AND count(*) > 50 FROM clusters",
            "SELECT bool_and(comment NOTNULL) FROM duckdb_columns() WHERE NOT internal",
        ]
        for check in checks:
            assert database.sql(check).fetchall() == [(True,)], check


def test_the_same_settings_give_the_same_atlas(path, tmp_path):
    assert (
        build(tmp_path / "again", max_refs=4, library_refs=4).build_id
        == read_manifest(path).build_id
    )


def test_an_atlas_is_replaced_only_when_asked(tmp_path):
    first = build(tmp_path / "a")
    with pytest.raises(sratlas.StoreError, match="--force"):
        build(tmp_path / "a", points=20)
    assert read_manifest(tmp_path / "a") == first
    assert build(tmp_path / "a", True, points=20).build_id != first.build_id


def test_other_files_are_never_replaced(tmp_path):
    build(tmp_path / "a")
    for folder in (tmp_path, tmp_path / "a"):
        (folder / "notes.txt").write_text("mine")
        with pytest.raises(sratlas.StoreError):
            build(folder, True)
        assert (folder / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("failure", [KeyboardInterrupt, OSError])
def test_a_failed_build_changes_nothing(tmp_path, monkeypatch, failure):
    build(tmp_path / "a")
    before = checksums(tmp_path)

    def fail(*arguments):
        raise failure

    monkeypatch.setattr(stages, "write_database", fail)
    with pytest.raises(failure):
        build(tmp_path / "a", True, points=20)
    assert checksums(tmp_path) == before


def test_a_killed_build_changes_nothing(tmp_path):
    build(tmp_path / "a")
    before = checksums(tmp_path)
    command = [processes.COMMAND, "build", tmp_path / "a", "--force"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert "enumerating 84,693" in process.stderr.readline()
        process.send_signal(signal.SIGKILL)
    assert checksums(tmp_path) == before


def test_a_build_that_cannot_fit_is_refused(tmp_path):
    with pytest.raises(sratlas.LimitError, match="GB of memory"):
        build(tmp_path / "a", variables=5, max_refs=9)


def test_a_damaged_or_newer_atlas_is_refused(plane_path, tmp_path):
    damaged, newer = (shutil.copytree(plane_path, tmp_path / name) for name in "ab")
    with (damaged / "index" / "cells.units.npy").open("r+b") as file:
        file.truncate(200)
    with pytest.raises(sratlas.StoreError, match=r"cells\.units\.npy"):
        sratlas.open(damaged)
    (newer / "manifest.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(sratlas.StoreError, match="format version 99"):
        sratlas.open(newer)
