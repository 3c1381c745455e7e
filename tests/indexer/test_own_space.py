"""Atlases on the user's own functions, inputs and expressions, built as users build them."""

import duckdb
import numpy as np
import pytest
from click.testing import CliRunner

import sratlas
from sratlas.cli import sratlas as command
from sratlas_indexer.settings import Settings
from sratlas_indexer.storage.manifest import read_manifest
from tests import oracles

PAST = [
    "add(mul(sin(mul(speed, 3.7)), log(add(mass, 0.4))), div(cos(mass), add(speed, 2.5)))",
    "mul(mass, speed)",
    "mul(speed, mass)",
    "max(speed, mul(mass, 1.3))",
    "add(speed,",
    "wobble(speed)",
]
X = np.random.default_rng(0).uniform(1, 3, (60, 2))


def build(path, *arguments):
    quick = "--max-refs=2", "--library-refs=2"
    result = CliRunner().invoke(
        command, ["build", str(path), *quick, *map(str, arguments)], catch_exceptions=False
    )
    assert result.exit_code == 0, result.output
    return result


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    folder = tmp_path_factory.mktemp("own")
    np.savetxt(
        folder / "data.csv", np.c_[X, X[:, 0]], "%.17g", ",", header="speed,mass,y", comments=""
    )
    (folder / "past.txt").write_text("\n".join(PAST))
    (folder / "atlas.toml").write_text(
        'inputs = "data.csv"\ntarget = "y"\nexpressions = "past.txt"\ndialect = "gplearn"\n'
        'functions = ["cos", "sqrt", "tanh"]\npowers = [3]\nmax-refs = 9\n'
    )
    return folder / "a", build(folder / "a", "--config", folder / "atlas.toml").stderr


def test_the_grammar_and_inputs_are_the_users(own):
    stored, atlas = oracles.Stored(own[0]), sratlas.open(own[0])
    np.testing.assert_array_equal(atlas.inputs, X)
    assert {"cos(x0 + x1)", "sqrt(x0)/tanh(x1)", "(x0*x1)**3"} <= set(stored.texts)
    assert not any("exp" in text for text in stored.texts)
    expected = oracles.units(stored.outputs(X)) * len(X) ** 0.5
    np.testing.assert_allclose(np.stack(stored.rows.phenotype), expected, atol=1e-4)
    assert own[1].splitlines()[2].startswith(f"{len(stored.texts):,} expressions: ")


def test_own_expressions_are_mapped_once(own):
    rows = oracles.Stored(own[0]).rows
    assert [line[:7] for line in own[1].splitlines()[:2]] == ["line 5:", "line 6:"]
    assert rows.is_own.sum() == 3
    assert (rows.text == "x0*x1").sum() == rows.is_own[rows.text == "x0*x1"].sum() == 1
    assert rows[rows.is_own].cluster_id.notna().all()


def test_own_expressions_are_found_ranked_and_seeded_from(own):
    atlas, tree = sratlas.open(own[0]), sratlas.parse(PAST[0], "gplearn", ["speed", "mass"])
    rows = np.random.default_rng(1).uniform(1, 6, (80, 2))
    [y] = 5 * sratlas.evaluate(tree, rows) + 2
    for hits in (atlas.nearest(tree), atlas.nearest(y, rows)):
        assert hits.expressions[0, 0] == sratlas.to_text(tree)[0]
    ranking = atlas.rank_clusters(rows, y, top=None)
    assert ranking.best_ids[ranking.best_r2.argmax(), 0] == hits.ids[0, 0]
    for table in (rows, np.c_[rows[::-1, 0], rows[:, ::-1]]):
        best = atlas.seed_population(table, y, size=20, effort=1e-6)[0]
        assert best.r2 > 1 - 1e-9
        with duckdb.connect(own[0] / "atlas.duckdb", read_only=True) as database:
            origin = database.execute(
                "SELECT text FROM library WHERE id IN ?", [list(best.entries)]
            )
            assert origin.fetchall() == [(hits.expressions[0, 0],)]


def test_each_variable_has_its_range_and_breaks_are_dropped(tmp_path):
    log = build(tmp_path / "a", "--range", -1, 1, "--range", 2, 3, "--drop-undefined").stderr
    stored, inputs = oracles.Stored(tmp_path / "a"), sratlas.open(tmp_path / "a").inputs
    np.testing.assert_allclose(
        [inputs.min(axis=0), inputs.max(axis=0)], [[-1, 2], [1, 3]], atol=0.05
    )
    assert {"x0/x1", "log(x0 + x1)", "1/exp(x0)"} <= set(stored.texts)
    assert not {"1/x0", "log(x0)", "1/(x0*x0)", "1/sin(x0 + x1)"} & set(stored.texts)
    assert log.startswith(f"{len(stored.texts)} expressions: ")


def test_settings_as_people_save_them(tmp_path):
    text = '\ufeffRange = [[0, 1], [2, 3]]\r\nfunctions = "Sin, cos"\r\ndrop_undefined = true\r\n'
    (tmp_path / "s.toml").write_bytes(text.encode())
    build(tmp_path / "a", "--config", tmp_path / "s.toml")
    settings = Settings(**read_manifest(tmp_path / "a").settings)
    assert (settings.range, settings.functions) == (((0, 1), (2, 3)), ("sin", "cos"))
    assert settings.drop_undefined


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("max_ref = 3", "did you mean 'max_refs'"),
        ("points = 20.5", "points: '20.5' is not a valid integer"),
        ("range = [0,5, 1,5]", "range: "),
        ("[build]\npoints = 20", "not in a table"),
        ("functions = [“sin”]", "not TOML.*line 1"),
        ('functions = ["sine"]', "did you mean 'sin'"),
        ('functions = ["square"]', "use powers"),
        ("", "no settings"),
        ('drop-undefined = ""', "is empty"),
        ("powers = [1]", "not 0 or 1"),
        ("variables = 3\nrange = [[0, 1], [0, 2]]", "2 ranges for 3"),
        ('inputs = "missing.csv"', "does not exist"),
    ],
)
def test_bad_settings_name_their_cause(tmp_path, text, cause):
    (tmp_path / "s.toml").write_text(text, encoding="utf-8")
    with pytest.raises(sratlas.InputError, match=cause):
        build(tmp_path / "a", "--config", tmp_path / "s.toml")


def test_typed_inputs_win_and_names_must_follow_them(own, tmp_path):
    (tmp_path / "s.toml").write_text("range = [0, 1]")
    options = "--config", tmp_path / "s.toml", "--inputs", own[0].parent / "data.csv", "--dry-run"
    assert build(tmp_path / "a", *options).stdout.startswith("762 expressions")
    with pytest.raises(sratlas.InputError, match="must follow"):
        build(tmp_path / "a", *options, "--names", "mass,speed,y")


def test_a_dry_run_only_states_the_cost(tmp_path):
    output = build(tmp_path / "a", "--max-refs=6", "--dry-run").stdout
    assert output.startswith("730,854 expressions: about ")
    assert not list(tmp_path.iterdir())
