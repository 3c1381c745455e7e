import shutil

import duckdb
import numpy as np
import pytest
from click.testing import CliRunner

from sratlas.cli import sratlas as command
from sratlas_core.errors import InputError
from tests import oracles, processes


@pytest.fixture
def database(path):
    with duckdb.connect(path / "atlas.duckdb", read_only=True) as connection:
        yield connection


def texts(database, query):
    return [text for (text,) in database.sql(f"SELECT text FROM {query}").fetchall()]


def test_neighbours_are_the_nearest(database, embedded):
    nearest = embedded.nearest("x0*sin(x0)", k=6, signed=True).expressions[0, 1:]
    assert texts(database, "neighbours_of('x0 * sin(x0)')")[:5] == nearest.tolist()


def test_terms_and_factors_are_found_in_the_texts_that_hold_them(database, stored):
    assert set(texts(database, "with_term('x0/exp(x0)')")) == {
        text
        for text in stored.texts
        if " + x0/exp(x0) + " in f" + {text} + ".replace("(x0 + x0/", "")
    }
    assert set(texts(database, "with_factor('sin(x0+x0)')")) == {
        text for text in stored.texts if "sin(x0 + x0)" in text
    }


def test_fits_are_squared_correlations(database, stored, embedded):
    y = 1e9 + np.tanh(embedded.inputs[:, 0])
    r2 = database.execute("SELECT r2 FROM fits(?) ORDER BY id", [y.tolist()]).fetchnumpy()["r2"]
    outputs = stored.outputs(embedded.inputs)
    expected = (oracles.units(outputs) @ oracles.units([y])[0]) ** 2 * np.isfinite(outputs).all(
        axis=1
    )
    np.testing.assert_allclose(r2, expected, atol=1e-5)


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("neighbours_of('sin(x0)*x0')", "no expression is spelt"),
        ("with_term('x0 + x0')", "no term is spelt"),
        ("with_factor('cos(x0)')", "no factor is spelt"),
        ("fits([1, 2, 3])", "each of the 100 inputs"),
        ("fits([1 FOR i IN range(100)])", "constant"),
        ("fits([sin(i)**2 + cos(i)**2 FOR i IN range(100)])", "constant"),
        ("fits([nullif(i, 3) FOR i IN range(100)])", "NULL or not finite"),
    ],
)
def test_macros_name_what_is_wrong(database, query, cause):
    with pytest.raises(duckdb.Error, match=cause):
        database.sql(f"FROM {query}").fetchall()


def test_export_writes_parquet_and_replaces_nothing(path, stored, tmp_path):
    file = tmp_path / "it's.parquet"
    assert processes.run("export", path, file).returncode == 0
    rows = duckdb.read_parquet(str(file)).df()
    assert list(rows.text) == stored.texts
    np.testing.assert_array_equal(np.stack(rows.phenotype), np.stack(stored.rows.phenotype))
    assert "--force" in processes.run("export", path, file, "--query", "FROM terms").stderr
    assert processes.run("export", path, file, "--query", "FROM nothing", "--force").returncode == 2
    assert len(duckdb.read_parquet(str(file))) == len(stored.texts)


@pytest.mark.parametrize(
    "query",
    [
        "COPY (SELECT 1) TO 'a/manifest.json'",
        "/* é */ cOpY (SELECT 1) TO 'notes.csv'",
        "WITH c AS (COPY (SELECT 1) TO 'notes.csv') FROM c",
        "EXPLAIN ANALYZE COPY (SELECT 1) TO 'a/index/inputs.npy'",
        "FROM query('WITH c AS (CO' || 'PY (SELECT 1) TO ''notes.csv'') FROM c')",
        "EXPORT DATABASE 'a'",
        "ATTACH 'new.duckdb' (READ_WRITE)",
        "PRAGMA enable_profiling; PRAGMA profiling_output = 'notes.csv'; SELECT 1",
        "SET log_query_path = 'notes.csv'; SELECT 1",
        "FROM enable_logging(storage = 'file', storage_path = 'notes.csv')",
        "SET enable_external_access = true",
        "DROP TABLE terms",
    ],
)
def test_no_query_writes_to_a_file(plane_path, tmp_path, monkeypatch, query):
    shutil.copytree(plane_path, tmp_path / "a")
    (tmp_path / "notes.csv").write_text("mine\n1\n")
    monkeypatch.chdir(tmp_path)
    before = oracles.checksums(tmp_path)
    for arguments in (["sql", "a", query], ["export", "a", "out.parquet", "--query", query]):
        assert isinstance(CliRunner().invoke(command, arguments).exception, InputError)
    assert oracles.checksums(tmp_path) == before


@pytest.mark.parametrize(
    "query",
    [
        "SELECT text FROM expressions JOIN 'ids.csv' USING (id)",
        "SELECT text FROM expressions JOIN read_csv('i*.csv') USING (id)",
        "SET threads = 1; CREATE TEMP TABLE t AS FROM terms; SELECT text FROM t WHERE id = 0",
        "SELECT text AS \"copy\" FROM expressions WHERE id = 0 AND text <> 'copy' -- or attach",
    ],
)
def test_queries_still_read_what_they_name(plane_path, tmp_path, monkeypatch, query):
    (tmp_path / "ids.csv").write_text("id\n0\n")
    monkeypatch.chdir(tmp_path)
    assert CliRunner().invoke(command, ["sql", str(plane_path), query]).stdout.split()[-1] == "x0"
