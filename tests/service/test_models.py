"""The model database: what a run stores, and the queries on it from Python, SQL and commands."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from random import Random

import duckdb
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.metrics import r2_score

import sratlas
from sratlas.cli import sratlas as command
from sratlas_core.trees import Kind, Symbol, Trees, variable
from tests import oracles

NAMES = ["flow rate", "load"]
_ROWS = np.random.default_rng(0).uniform(0.5, 3, (700, 2))
X = pd.DataFrame(_ROWS, columns=NAMES)
Y = _ROWS[:, 0] * np.sin(_ROWS[:, 1]) + 2
GENERATIONS = [
    ["load", "2", "sin(load)", "sin(load)", "log(load - 1)", "load +", "f(load)"],
    ["sin(load)", "`flow rate`*sin(load)", "sin(load)*`flow rate`", "2 + 0.5*sin(load)"],
    ["`flow rate`*sin(load) + 2", "load", "load*sin(load) + 2"],
]


def record(atlas, run, generations=GENERATIONS, rows=X, y=Y):
    for number, population in enumerate(generations):
        atlas.nearest(population, rows, [1], run=run, generation=number, y=y)


def invoke(*arguments):
    result = CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout) if "json" in arguments else result.stderr


def sql(path, runs, query):
    return invoke("sql", path, query, "--runs", runs, "--format", "json")


def fits(text):
    values = sratlas.evaluate(text, X)[0]
    return r2_score(Y, values), np.corrcoef(values, Y)[0, 1] ** 2 if np.ptp(values) else 0.0


@pytest.fixture(scope="module")
def folder(path, tmp_path_factory):
    """Two runs on one table."""
    atlas = sratlas.open(path, runs := tmp_path_factory.mktemp("runs"))
    record(atlas, "first")
    record(atlas, "second", [["x1", "exp(x1)", "x0*sin(x1) + 1.9"]], _ROWS)
    return runs


def test_every_individual_has_its_text_hash_length_and_true_fit(path, folder):
    query = """FROM models JOIN visits USING (run, generation, individual, cluster_id)
               JOIN clusters c ON c.id = cluster_id"""
    assert len(sql(path, folder, query)) == 13
    rows = sql(path, folder, "FROM models WHERE run = 'first' ORDER BY generation, individual")
    texts = [text for population in GENERATIONS for text in population]
    trees = sratlas.parse(texts, variables=NAMES, strict=False)
    hashes = sratlas.open(path).duplicates(trees).hashes.tolist()
    for row, tree, hash in zip(rows, trees, hashes, strict=True):
        if tree.errors:
            assert (row["text"], row["r2"], row["status"]) == (None, None, "unparsable")
            continue
        assert sratlas.parse(row["text"], variables=NAMES).prefix(0) == tree.prefix(0)
        assert (row["hash"], row["length"]) == (hash, len(tree.nodes))
        defined = row["status"] in ("ok", "constant")
        expected = fits(tree) if defined else (None, None)
        assert (row["r2"], row["scaled_r2"]) == pytest.approx(expected)


def test_the_summary_has_the_best_and_the_median_fit(atlas, run, path):
    record(atlas, run)
    summary = atlas.run_summary(run)
    each = [np.array(list(map(fits, population[:4]))) for population in GENERATIONS]
    found = summary.best_r2, summary.best_scaled_r2, summary.median_r2, summary.median_scaled_r2
    expected = [[*values.max(axis=0), *np.median(values, axis=0)] for values in each]
    np.testing.assert_allclose(np.transpose(found), expected, atol=1e-12)
    shown = invoke("runs", "show", path, run, "--format", "json")
    assert [row["median_r2"] for row in shown] == summary.median_r2.tolist()


def test_a_short_table_gives_true_fits_too(atlas, run):
    texts, rows, y = ["x0*x1", "x0 + 1", "(x0 + 0.1) - x0 - 0.1", "log(-x0)"], _ROWS[:30], Y[:30]
    record(atlas, run, [texts], rows, y)
    found, outputs = atlas.best_models(runs=run), sratlas.evaluate(texts[:3], rows)
    order = np.argsort(found.individuals)
    np.testing.assert_allclose(found.r2[order], [*(r2_score(y, row) for row in outputs), np.nan])
    scaled = np.corrcoef(y, outputs[:2])[0, 1:] ** 2
    np.testing.assert_allclose(found.scaled_r2[order], [*scaled, 0, np.nan])


def stored_texts(folder):
    files = f"{folder}/*/*/generation-*.parquet"
    return sorted(text for (text,) in duckdb.sql(f"SELECT text FROM '{files}'").fetchall() if text)


def test_a_model_is_stored_once_whoever_writes(path, tmp_path):
    writers = [sratlas.open(path, tmp_path) for _ in range(3)]
    for generation, writer in enumerate([0, 1, 0, 0, 2]):
        population = ["x0", "sin(x0)", "x0", f"x0 + {generation // 2}"]
        writers[writer].nearest(population, _ROWS, [0], run="r", generation=generation, y=Y)
    assert stored_texts(tmp_path) == ["sin(x0)", "x0", "x0 + 0.0", "x0 + 1.0", "x0 + 2.0"]
    assert sql(path, tmp_path, "SELECT count(text) AS n FROM models") == [{"n": 20}]
    writers[1].delete_run("r")  # what the others remember of it must not be used again
    writers[1].nearest("x1", _ROWS, [0], run="r", y=Y)
    writers[0].nearest("sin(x0)", _ROWS, [0], run="r", generation=1, y=Y)
    assert stored_texts(tmp_path) == ["sin(x0)", "x1"]


def test_rivals_leave_each_individual_one_model(path, tmp_path):
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: record(sratlas.open(path, tmp_path), "r"), range(3)))
    assert sql(path, tmp_path, "SELECT count(*) AS n, count(text) AS t FROM models") == [
        {"n": 14, "t": 13}
    ]


def test_other_models_with_the_same_matches_are_another_generation(atlas, run):
    atlas.nearest("2*x0", _ROWS, [0], run=run, y=Y)
    with pytest.raises(sratlas.InputError, match="another generation 0"):
        atlas.nearest("3*x0", _ROWS, [0], run=run, y=Y)
    changed = _ROWS.copy()
    changed[5, 1] += 1  # in a column that is not compared
    with pytest.raises(sratlas.InputError, match="other rows"):
        atlas.nearest("x0", changed, [0], run=run, generation=1, y=Y)


def test_a_call_without_y_has_a_fit_while_the_target_is_remembered(path, tmp_path):
    atlas = sratlas.open(path, tmp_path)
    atlas.nearest("x0", _ROWS, [0], run="r", y=Y)
    atlas.nearest("x1", _ROWS, [0], run="r", generation=1)
    restarted = sratlas.open(path, tmp_path)
    restarted.nearest("x0 + 1", _ROWS, [0], run="r", generation=2)
    restarted.nearest("x0 + 1", _ROWS, [0], run="r", generation=3, y=Y)
    expected = [fits("x0")[0], fits("x1")[0], np.nan, fits("x0 + 1")[0]]
    np.testing.assert_allclose(atlas.run_summary("r").best_r2, expected)
    assert atlas.best_models(runs="r", pattern="#").r2 == pytest.approx([expected[3]])


def test_outputs_give_the_fit_of_individuals_with_unknown_functions(atlas, run):
    outputs = np.array([Y + 0.1, _ROWS[:, 0]])
    atlas.nearest(outputs, X, [0], run=run, y=Y, individuals=["mine(load)", "load +"])
    atlas.nearest(outputs[1:], X, [0], run=run, generation=1, y=Y)
    found = atlas.best_models(runs=run)
    assert (found.texts, found.r2[0]) == (("mine(load)",), pytest.approx(r2_score(Y, Y + 0.1)))
    assert atlas.run_summary(run).best_r2[1] == pytest.approx(fits("x0")[0])
    with pytest.raises(sratlas.InputError, match="1 individuals, but outputs for 2"):
        atlas.nearest(outputs, X, [0], run=run, generation=2, individuals="load")
    with pytest.raises(sratlas.InputError, match="give fits too"):
        atlas.nearest(outputs[:, :9], X, [0], run=run, generation=2, output_rows=range(9))


def test_no_individual_fails_a_generation(atlas, run):
    odd = [Symbol(Kind.OPAQUE, name, 1) for name in ("", "a\nb", "\udc80", "`" * 9000)]
    odd += [Symbol(Kind.OPERATOR, "add", 1), Symbol(Kind.OPERATOR, "nonesuch", 1)]
    prefixes = [[(symbol, 1.0), (variable(1), np.nan)] for symbol in odd]
    trees = Trees.from_prefixes([*prefixes, [(variable(9), 1.0)], [(odd[0], 1.0)], []])
    deep = "sin(" * 20_000 + "load" + ")" * 20_000
    record(atlas, run, [[trees, deep, "exp(exp(1.8*load))*1e200", "1e999"], ["+"]])
    found = atlas.best_models(99, runs=run)
    assert (found.total, found.texts[0], found.r2[1]) == (10, deep, -1e300)
    assert sratlas.parse(found.texts, variables=NAMES).lengths.tolist() == found.lengths.tolist()


def test_queries_agree_with_scoring_every_text(atlas, run):
    random = Random(0)
    texts = [oracles.random_text(random, random.randrange(1, 8), 2) for _ in range(300)]
    record(atlas, run, [texts[:200], texts[100:]], _ROWS)
    trees = sratlas.parse(texts)
    with np.errstate(all="ignore"):
        r2 = 1 - ((sratlas.evaluate(trees, _ROWS) - Y) ** 2).mean(axis=1) / Y.var()
    table = pd.DataFrame({"r2": r2, "size": trees.lengths, "hash": atlas.duplicates(trees).hashes})
    table = table.sort_values("size").drop_duplicates("hash")
    best = atlas.best_models(15, runs=run, max_length=6)
    small = table[table["size"] <= 6]
    assert (best.r2, best.total) == (pytest.approx(small.r2.nlargest(15).values), len(small))
    assert [r2_score(Y, row) for row in sratlas.evaluate(best.trees, _ROWS)] == pytest.approx(
        best.r2
    )
    for text, generation, at in zip(best.texts, best.generations, best.individuals, strict=True):
        assert sratlas.to_text(trees[100 * generation + at]) == [text]
    records = table.dropna().groupby("size").r2.max().cummax().drop_duplicates()
    front = atlas.model_front(runs=[run])
    assert (front.lengths.tolist(), front.r2) == (
        list(records.index),
        pytest.approx(records.values),
    )


def test_conditions_choose_among_the_models_of_all_runs(path, folder):
    atlas = sratlas.open(path, folder)

    def texts(**conditions):
        return list(atlas.best_models(**conditions).texts)

    assert texts(top=2) == ["`flow rate`*sin(load) + 2.0", "`flow rate`*sin(load) + 1.9"]
    assert texts(top=1, scaled=True) == texts(top=1, pattern="?*?", max_constants=0)
    assert texts(pattern="sin(?a)*?a") == ["load*sin(load) + 2.0"]
    assert texts(pattern="# + ?", without="flow rate", max_length=6, runs="first") == [
        "load*sin(load) + 2.0",
        "2.0 + 0.5*sin(load)",
    ]
    assert texts(runs="second", pattern="exp(?)") == ["exp(x1)"]
    assert texts(pattern="cos(?)") == []
    best = atlas.best_models(1)
    np.testing.assert_allclose(sratlas.evaluate(best.trees, X[NAMES[::-1]])[0], Y)


def test_blocks_have_their_frequency_and_mean_fit(atlas, run):
    record(atlas, run)
    blocks = atlas.building_blocks(runs=run)
    holders = ["sin(load)", *GENERATIONS[1][2:], *GENERATIONS[2][::2]]
    assert blocks.texts == ("sin(load)", "`flow rate`*sin(load)")
    assert (blocks.models.tolist(), blocks.total) == ([5, 2], 9)
    means = np.maximum(list(map(fits, holders)), 0).mean(axis=0)
    assert [blocks.mean_r2[0], blocks.mean_scaled_r2[0]] == pytest.approx(means)
    assert atlas.best_models(runs=run, pattern=blocks.texts[1]).total == 2
    assert atlas.building_blocks(1, runs=run, by_fit=True).texts == blocks.texts[1:]
    found = atlas.building_blocks(1, runs=run, among_best=1, min_models=1, depth=2)
    assert found.texts == ("?*? + #",)
    assert not atlas.building_blocks(runs=run, max_length=1)


@pytest.mark.parametrize(
    ("method", "given", "macro", "options"),
    [
        ("best_models", {"max_length": 4}, "best_models(max_length := 4)", "best --max-length 4"),
        (
            "best_models",
            {"pattern": "#+?", "runs": ["first"]},
            "models_with('#+?', runs := ['first']) ORDER BY r2 DESC",
            "best --pattern #+? --run first",
        ),
        ("model_front", {"scaled": True}, "model_front(scaled := true)", "front --scaled"),
        ("building_blocks", {"depth": 1}, "building_blocks(depth := 1)", "blocks --depth 1"),
    ],
)
def test_python_sql_and_commands_agree(path, folder, method, given, macro, options):
    found = getattr(sratlas.open(path, folder), method)(**given)
    rows = sql(path, folder, f"FROM {macro}")
    assert [row["text"] for row in rows] == list(found.texts) != []
    name, *words = options.split()
    assert invoke("models", name, path, *words, "--runs", folder, "--format", "json") == rows


def test_runs_on_other_data_are_mixed_only_on_request(path, tmp_path):
    atlas = sratlas.open(path, tmp_path)
    assert (len(atlas.best_models(pattern="?")), len(atlas.building_blocks())) == (0, 0)
    assert sql(path, tmp_path, "FROM models") == sql(path, tmp_path, "FROM model_front()") == []
    record(atlas, "a", [["load"]])
    record(atlas, "a, read from a file", [["x0"]], np.nextafter(_ROWS, 9))
    assert atlas.best_models().total == 2
    record(atlas, "b", [["2"]], X[:50], Y[:50])
    for query in (atlas.best_models, atlas.model_front, atlas.building_blocks):
        with pytest.raises(sratlas.InputError, match=r"different data.*\['b'\]"):
            query()
    with pytest.raises(sratlas.InputError, match="different data"):
        sql(path, tmp_path, "FROM models_with('?')")
    assert atlas.best_models(mix_data=True).total == 3
    assert len(set(atlas.runs().data)) == 2
    record(atlas, "c", [["2"]], X.assign(more=1.0))
    with pytest.raises(sratlas.InputError, match="different columns"):
        atlas.best_models(mix_data=True)


def test_a_damaged_file_is_named(path, folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "runs")
    next(copy.glob("*/*/generation-1.parquet")).write_bytes(b"PAR1")
    with pytest.raises(sratlas.StoreError, match=r"generation-1\.parquet"):
        sratlas.open(path, copy).best_models()


SAVED = {
    "pysr": 'Complexity,Loss,Equation\n1,0.9,"load"\n6,0.0,"(flow_rate * sin(load)) + 2.0"\n',
    "operon": "(1.0 * X2)\n(2.000 + ((1.500 * X1) * sin((1.000 * X2))))\n",
    "eggp": (
        "id,Expression,Numpy,theta,size\n"
        '0,x1,"x[:, 1]",,1\n'
        '1,((x0 * Sin(x1)) + 2.25),"((x[:, 0] * np.sin(x[:, 1])) + t[0])",2.25,6\n'
    ),
}


def test_saved_results_of_three_engines_become_comparable_runs(plane_path, tmp_path):
    atlas = sratlas.open(plane_path, tmp_path)
    expected = ["x0*sin(x1) + 2", "2 + 1.5*x0*sin(x1)", "x0*sin(x1) + 2.25"]
    for engine, text in SAVED.items():
        (file := tmp_path / f"{engine}.csv").write_text(text)
        assert atlas.import_run(engine, file, X, Y).status.tolist() == ["ok", "ok"]
    best = [atlas.best_models(1, runs=engine).r2[0] for engine in SAVED]
    assert best == pytest.approx([fits(text)[0] for text in expected])
    assert atlas.model_front(runs=list(SAVED)).texts == ("load", "`flow rate`*sin(load) + 2.0")
    assert atlas.run_summary("pysr").overlap(atlas.run_summary("eggp")) == 1


def test_the_command_imports_and_a_file_of_no_use_leaves_no_run(plane_path, tmp_path):
    X.assign(out=Y).to_csv(data := tmp_path / "data.csv", index=False)
    (file := tmp_path / "hall_of_fame.csv").write_text(SAVED["pysr"] + '7,0.1,"speed"\n')
    options = "--data", data, "--target", "out", "--runs", tmp_path
    said = invoke("runs", "import", plane_path, "r", file, *options)
    assert ("line 4" in said, "imported 2 of 3" in said) == (True, True)
    atlas = sratlas.open(plane_path, tmp_path)
    with pytest.warns(RuntimeWarning, match="speed"):
        atlas.import_run("again", file, X, Y)
    assert atlas.best_models().r2[0] == pytest.approx(1)
    file.write_text("sin(speed)")
    with pytest.raises(sratlas.InputError, match="no expression that can be used"):
        atlas.import_run("none", file, X, Y)
    assert sorted(atlas.runs().names) == ["again", "r"]


def test_runs_on_the_atlas_of_a_table_are_searched_with_the_others(path, tmp_path):
    atlas, rows, y = sratlas.open(path, tmp_path), X[:40], Y[:40]
    local = atlas.for_table(rows, y, size=1000)
    local.nearest(["load", "2*sin(load)"], rows, run="local", y=y)
    assert atlas.best_models().build_id == local.info.build_id
    record(atlas, "plain", [["exp(load)"]], rows, y)
    assert (atlas.best_models().total, local.best_models().total) == (3, 2)
    for source in ("models", "best_models()", "models_with('?')"):
        query = f"SELECT run, count(*) n, count(cluster_id) placed FROM {source} GROUP BY run"
        assert sql(path, tmp_path, f"{query} ORDER BY run") == [
            {"run": "local", "n": 2, "placed": 0},
            {"run": "plain", "n": 1, "placed": 1},
        ]
    assert sql(path, tmp_path, "SELECT run FROM visits") == [{"run": "plain"}]
