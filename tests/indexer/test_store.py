"""Opening what is on disk: whole, damaged, or written in an earlier format."""

import json
import shutil
import tarfile
from dataclasses import field, make_dataclass
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest

import sratlas
from sratlas_indexer.storage import changes, layout, manifest, store
from tests import oracles, processes

FORMATS = sorted((Path(__file__).parents[1] / "data").glob("format-*.tar.xz"))


def truncate(atlas, other):
    with (atlas / "index" / "cells.units.npy").open("r+b") as file:
        file.truncate(200)


def flip(atlas, other, name="index/expressions.clusters.npy"):
    data = bytearray((atlas / name).read_bytes())
    data[len(data) // 3] ^= 1
    (atlas / name).write_bytes(data)


def edit(**changes):
    def change(atlas, other):
        stored = json.loads((atlas / "manifest.json").read_text())
        (atlas / "manifest.json").write_text(json.dumps(stored | changes))

    return change


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (truncate, r"cells\.units\.npy has 200 bytes"),
        (flip, r"expressions\.clusters\.npy does not match"),
        (lambda atlas, _: (atlas / "index" / "inputs.npy").unlink(), r"inputs\.npy is missing"),
        (lambda atlas, other: shutil.copy(other / "atlas.duckdb", atlas), r"atlas\.duckdb"),
        (lambda atlas, other: shutil.copy(other / "manifest.json", atlas), "is damaged"),
        (
            lambda atlas, _: (atlas / "manifest.json").write_text('{"build'),
            r"manifest\.json is damaged",
        ),
        (edit(build_id="0" * 16), "its build id"),
        (edit(format_version=99), "format version 99"),
    ],
)
def test_a_damaged_or_newer_atlas_is_refused_by_name(plane_path, path, tmp_path, damage, cause):
    damage(atlas := shutil.copytree(plane_path, tmp_path / "a"), path)
    with pytest.raises(sratlas.StoreError, match=cause):
        sratlas.open(atlas)


def test_no_command_answers_from_a_damaged_atlas(plane_path, tmp_path):
    flip(atlas := shutil.copytree(plane_path, tmp_path / "a"), None, "atlas.duckdb")
    for command, *rest in (["verify"], ["serve", "--listen=127.0.0.1:0"], ["sql", "FROM build"]):
        result = processes.run(command, atlas, *rest)
        assert (result.returncode, result.stdout) == (3, "")
        assert "atlas.duckdb does not match its checksum" in result.stderr


def test_verifying_reads_what_opening_only_samples(tmp_path):
    (tmp_path / "large").write_bytes(bytes(40_000_001))
    known = manifest.Manifest("", None, {"large": manifest.digest(tmp_path / "large")})
    with (tmp_path / "large").open("r+b") as file:
        file.seek(100_000)
        file.write(b"1")
    changes.check_files(tmp_path, known)
    with pytest.raises(sratlas.StoreError, match="large does not match"):
        changes.check_files(tmp_path, known, whole=True)


def test_a_view_made_by_a_writer_costs_nothing(plane_path, tmp_path):
    atlas = shutil.copytree(plane_path, tmp_path / "a")
    with duckdb.connect(atlas / "atlas.duckdb") as writer:
        writer.execute("CREATE VIEW short AS FROM expressions WHERE refs = 1; CHECKPOINT")
        assert sratlas.open(atlas).nearest("2*x1").expressions[0, 0] == "x1"
    assert sratlas.open(atlas).nearest("2*x1").expressions[0, 0] == "x1"
    assert processes.run("sql", atlas, "SELECT count(*) FROM short").stdout.split()[-1] == "16"
    assert "A SQL client has written" in processes.run("verify", atlas).stdout

    with duckdb.connect(atlas / "atlas.duckdb") as writer:
        writer.execute("DROP TABLE neighbours")
    assert sratlas.open(atlas).nearest("2*x1").expressions[0, 0] == "x1"
    assert "has lost its table neighbours" in processes.run("verify", atlas).stderr


@pytest.mark.parametrize("change", [{"a_later_setting": 3}, {"seed": None}])
def test_an_atlas_opens_whatever_settings_it_was_built_with(plane_path, tmp_path, change):
    old = manifest.read_manifest(atlas := shutil.copytree(plane_path, tmp_path / "a"))
    settings = {name: value for name, value in (old.settings | change).items() if value is not None}
    index = {name: digest for name, digest in old.files.items() if name != manifest.DATABASE}
    manifest.Manifest(manifest.build_id(settings, index), settings, old.files).write(atlas)
    assert sratlas.open(atlas).info.max_refs == 2


def test_a_new_field_changes_no_stored_file(plane_path, monkeypatch):
    grown = make_dataclass(
        "Index", [("later", int, field(default=7))], bases=(store.Index,), frozen=True
    )
    monkeypatch.setitem(layout.STORED_PARTS, grown, layout.STORED_PARTS[store.Index])
    monkeypatch.setattr(store, "Index", grown)
    index = store.open_store(plane_path).index
    assert (index.later, len(index.space)) == (7, 354)


def test_every_format_so_far_has_a_fixture():
    assert len(FORMATS) == manifest.FORMAT_VERSION


@pytest.mark.parametrize("archive", FORMATS, ids=lambda archive: archive.name)
def test_a_stored_atlas_and_its_run_open_whole(archive, tmp_path):
    with tarfile.open(archive) as files:
        files.extractall(tmp_path, filter="data")
    path = tmp_path / "tiny.atlas"
    assert processes.run("verify", path).returncode == 0
    atlas, stored = sratlas.open(path), oracles.Stored(path)
    assert len(stored.texts) == atlas.info.expressions == 101
    distinct = stored.rows[stored.rows.id == stored.rows.twin_id]
    hits = atlas.nearest(list(distinct.text), signed=True)
    assert hits.expressions[:, 0].tolist() == distinct.text.tolist()
    assert hits.clusters[:, 0].tolist() == distinct.cluster_id.tolist()
    assert atlas.duplicates(stored.texts).hashes.tolist() == stored.rows.hash.tolist()
    X = np.linspace(0.5, 3, 20)
    assert atlas.rank_clusters(X, np.tanh(2 * X), top=None).best_r2.max() > 1 - 1e-12
    assert atlas.climb(X, X, starts=[0]).r2[0] > 1 - 1e-12
    assert atlas.seed_population(X, 2 * X * X, 1, effort=0.01)[0].r2 > 0.999
    run = atlas.run_summary("a run")
    assert (run.individuals.tolist(), run.matched.tolist()) == ([3, 2], [2, 2])
    atlas.nearest("x0", X, run="a run", generation=2, y=X * X)
    query = """SELECT string_agg(text, ', ' ORDER BY generation, individual) AS texts
               FROM visits JOIN expressions ON id = expression_id"""
    [row] = json.loads(processes.run("sql", path, query, "--format=json").stdout)
    assert row["texts"] == "x0, exp(x0), sin(x0), x0*x0, x0"


@pytest.mark.parametrize("archive", FORMATS[1:], ids=lambda archive: archive.name)
def test_a_stored_atlas_of_a_table_and_its_run_open_whole(archive, tmp_path):
    with tarfile.open(archive) as files:
        files.extractall(tmp_path, filter="data")
    path, runs = tmp_path / "tiny.atlas", tmp_path / "table.runs"
    [folder] = [file.parent for file in runs.glob("tables/*/manifest.json")]
    assert processes.run("verify", folder).returncode == 0
    X = pd.DataFrame({"flow rate": [3, 9, 4, 1, 7, 8, 2, 6], "b": [5, 2, 8, 3, 9, 1, 7, 4]})
    y, stored = X.to_numpy() @ [1, 2], sratlas.open(folder).info
    atlas = sratlas.open(path, runs).for_table(X, y, size=1000)
    assert (atlas.info.build_id, atlas.info.table) == (stored.build_id, folder.name)
    hits = atlas.nearest("`flow rate`")
    assert (abs(hits.correlation[0, 0]), "`flow rate`" in hits.expressions[0, 0]) == (1, True)
    assert atlas.rank_clusters(X, y).best_r2.max() > 1 - 1e-9
    query = """SELECT text, round(s.r2 - scaled_r2, 3) AS gap
               FROM models JOIN scores s USING (expression_id) ORDER BY individual"""
    rows = json.loads(processes.run("sql", path, query, "--runs", runs, "--format=json").stdout)
    assert rows == [{"text": "b", "gap": 0}, {"text": "`flow rate`", "gap": 0}]
