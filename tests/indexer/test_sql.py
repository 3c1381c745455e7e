import duckdb
import numpy as np
import pytest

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
