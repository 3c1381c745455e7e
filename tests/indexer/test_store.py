"""Opening what is on disk: whole, damaged, or written in an earlier format."""

import json
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest

import sratlas
from sratlas_indexer.storage import manifest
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
    manifest.check_files(tmp_path, known)
    with pytest.raises(sratlas.StoreError, match="large does not match"):
        manifest.check_files(tmp_path, known, whole=True)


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
