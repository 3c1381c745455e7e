import csv
import io
import json
import socket
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from matplotlib.image import imread

from sratlas.cli import sratlas as command
from tests import processes


def cli(*arguments):
    result = CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def records(*arguments):
    return json.loads(cli(*arguments, "--format", "json"))


@pytest.fixture
def data(table, tmp_path):
    frame = pd.DataFrame(table[0], columns=["a", "flow rate", "c"]).assign(y=table[1])
    frame.to_csv(tmp_path / "data.csv", index=False)
    return tmp_path / "data.csv"


@pytest.fixture(params=["path", "server"])
def where(request, path):
    return path if request.param == "path" else request.getfixturevalue("server").address


def test_importing_loads_nothing_heavy():
    code = (
        "import sys, sratlas.cli; print({'numba', 'umap', 'hdbscan', 'sklearn'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_build_shows_progress_and_info_describes_it(tmp_path):
    built = processes.run("build", tmp_path / "a", "--max-refs", 1, "--range", -1, 2)
    assert built.returncode == 0
    assert "drawing the map" in built.stderr
    [info] = records("info", tmp_path / "a")
    assert (info["expressions"], info["range"]) == (8, [[-1, 2]])


def test_rank(where, data, embedded, table):
    rows = records("rank", where, data, "--target", "Y", "--top", 3)
    assert [row["cluster"] for row in rows] == embedded.rank_clusters(
        *table, top=3
    ).clusters.tolist()
    assert "`flow rate`" in rows[0]["best_expression"]


def test_seed(where, data, embedded, table):
    rows = records("seed", where, data, "--target", "y", "--size", 5, "--effort", 0.05)
    assert [row["text"] for row in rows] == [
        s.text for s in embedded.seed_population(*table, 5, effort=0.05)
    ]
    assert "\\" in cli(
        "seed", where, data, "--target", "y", "--size", 2, "--effort", 0.01, "--dialect", "latex"
    )


def test_seed_takes_weights_from_a_column_and_names_wild_rows(path, tmp_path):
    x, file = np.linspace(1, 3, 40), tmp_path / "weighted.csv"
    weights = np.arange(40) % 2
    y = np.where(np.arange(40) == 5, -999, np.where(weights, 2 * x, x * x))
    np.savetxt(file, np.column_stack([weights, x, y]), delimiter=",", header="w,x,y", comments="")
    options = "--target y --weights w --size 1 --effort 0.02 --names --format csv".split()
    result = CliRunner().invoke(command, ["seed", str(path), str(file), *options])
    assert result.stdout.splitlines()[1].endswith(",2.0*x")
    assert "1 row(s) were not fitted, as y is wild there: row 6 (-999)" in result.stderr


def test_seed_goes_on_from_a_file(where, data, tmp_path):
    file = tmp_path / "population.txt"
    file.write_text("add(X0,\nadd(mul(mul(2.0, X1), sin(X1)), sub(mul(0.3, X0), 1.0))\n")
    options = "--size", 3, "--effort", 1e-6, "--max-length", 5, "--start", file
    for dialect in ((), ("--dialect", "gplearn"), ("--start-dialect", "gplearn")):
        rows = records("seed", where, data, "--target", "y", *options, *dialect)
        assert rows[0]["r2"] == pytest.approx(1)
        assert [row["length"] <= 5 for row in rows] == [False, True, True]


def test_nearest(where, data):
    rows = records("nearest", where, "-x0*sin(x0)", "2", "x0 +")
    assert [row["status"] for row in rows] == ["ok", "constant", "unparsable"]
    assert rows[0]["expression"] == "x0*sin(x0)"
    assert records("nearest", where, "2*log(c)", "--data", data)[0]["expression"] == "log(c)"


def test_queries_on_a_list_of_expressions(tmp_path):
    file = tmp_path / "trees.txt"
    file.write_bytes(b"\xef\xbb\xbfadd(X0, X1)\r\n\r\n# a comment\r\nadd(X1, X0)\r\nX0\r\n")
    options = file, "--dialect", "gplearn"
    assert records("distance", *options)[0] == {"line": 1, "1": 0, "4": 0, "5": 0.5}
    assert [
        row["mean_distance"] for row in records("distance", *options, "--mean")
    ] == pytest.approx([0.25, 0.25, 0.5])
    assert [row["line"] for row in records("duplicates", *options)] == [1, 4]
    assert records("subtrees", *options)[0]["subtree"] == "add(X0, X1)"


def test_a_list_saved_from_a_spreadsheet(path, tmp_path):
    file, options = tmp_path / "trees.csv", ("--dialect", "gplearn")
    file.write_text('expression\n"add(X0, X0)"\n"mul(X0, X0)"\nX0\n')
    cli("distance", file, *options, "-o", tmp_path / "a.npy")
    np.testing.assert_allclose(np.load(tmp_path / "a.npy")[0], [0, 1 / 3, 0.5], atol=1e-6)
    rows = records("nearest", path, "--file", file, *options)
    assert [row["expression"] for row in rows] == ["x0", "x0*x0", "x0"]


def test_csv_is_safe_in_a_spreadsheet(path):
    text = cli("sql", path, "SELECT '=1+1' AS \"@a\", -2 AS b", "--format", "csv")
    assert list(csv.reader(io.StringIO(text))) == [["'@a", "b"], ["'=1+1", "-2"]]


def test_failures_give_one_message_and_an_exit_code(path, data, tmp_path):
    (tmp_path / "flat.csv").write_text("x,y\n1,2\n2,2\n3,2\n")
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        cases = [
            (2, "constant", "rank", path, tmp_path / "flat.csv", "--target", "y"),
            (2, "did you mean 'flow rate'", "seed", path, data, "--target", "flowrate"),
            (2, "read-only", "sql", path, "DROP TABLE terms"),
            (3, "no atlas at", "info", tmp_path / "missing"),
            (3, "--force", "build", path),
            (4, "no sratlas server", "nearest", f"127.0.0.1:{reserved.getsockname()[1]}", "x0"),
        ]
        for code, cause, *arguments in cases:
            result = processes.run(*arguments)
            assert (result.returncode, result.stdout) == (code, "")
            assert cause in result.stderr
            assert result.stderr.count("\n") == 1


def test_climb(where, data, embedded, table):
    rows = records("climb", where, data, "--target", "y", "--starts", 4)
    assert [row["id"] for row in rows] == embedded.climb(*table, starts=4).ids.tolist()


def test_runs(where, embedded, keijzer, run):
    embedded.nearest(["x0", "sin(x0)", "1"], keijzer[0], run=run, y=keijzer[1])
    assert [row["run"] for row in records("runs", "list", where)] == [run]
    [generation] = records("runs", "show", where, run)
    assert (generation["individuals"], generation["clusters_visited"]) == (3, 2)
    clusters = records("runs", "show", where, run, "--clusters")
    missed = [row for row in clusters if row["first_visit"] is None and row["reachable"]]
    assert len(missed) == generation["never_visited"]
    assert records("runs", "compare", where, run, run)[1]["overlap"] == 1
    cli("runs", "delete", where, run)
    assert records("runs", "list", where) == []


@pytest.mark.parametrize(
    "figure", ["map", "clusters", "curves", "ranks", "hierarchy", "run", "course"]
)
def test_pictures(path, data, embedded, table, run, tmp_path, figure):
    embedded.nearest("x1", table[0], 1, run=run, y=table[1])
    cli(
        "map",
        path,
        "-o",
        tmp_path / "a.png",
        "--figure",
        figure,
        "--data",
        data,
        "--target",
        "y",
        *(["--run", run] if figure in ("run", "course") else []),
    )
    picture = imread(tmp_path / "a.png")
    assert min(picture.shape[:2]) > 900
    assert picture[..., :3].std() > 0.02


def test_the_page_and_the_quality_figures(plane_path, data, tmp_path):
    options = "--data", data, "--target", "y"
    cli("map", plane_path, "-o", tmp_path / "a.html", *options)
    assert '"flow rate"' in (tmp_path / "a.html").read_text(encoding="utf-8")
    rows = {row["measure"]: row for row in records("quality", plane_path, *options)}
    assert 0.3 < rows["neighbours_kept"]["phenotypic"] <= 1
    assert rows["clusters"]["genotypic"] >= 1
