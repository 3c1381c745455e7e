"""The commands fit, show and predict."""

import csv
import io
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import sympy
from click.testing import CliRunner

from sratlas import FormulaRegressor, InputError
from sratlas.cli import sratlas as command
from sratlas.cli.tables import large
from sratlas.cli.tables.mixed import read_mixed

FORM = "(v + more*`enzyme=wild type`)*`s (mM)`/(k + `s (mM)`)"
LAB = "--target=Rate", "--uncertainty=error", "--drop-missing", "--form", FORM


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*words):
        result = CliRunner().invoke(command, words, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result

    return run


WITHOUT_LARGE_LIBRARIES = """
import sys
from sratlas.cli import sratlas
sratlas(sys.argv[1:], standalone_mode=False)
assert not {"sklearn", "pandas", "sympy", "matplotlib", "pint", "pyarrow"} & {*sys.modules}
"""


def test_a_law_is_found_without_the_large_libraries(tmp_path):
    table = pd.DataFrame(
        np.random.default_rng(0).uniform(1, 3, (200, 2)), columns=["mass", "volume"]
    )
    table.assign(density=2.5 * table["mass"] / table["volume"]).to_csv(tmp_path / "data.csv")
    words = "fit", tmp_path / "data.csv", "--target", "density"
    shown = subprocess.check_output(
        [sys.executable, "-c", WITHOUT_LARGE_LIBRARIES, *words], text=True
    )
    name, text = shown.splitlines()[0].split(" = ")
    assert (name, sympy.sympify(text)) == ("density", sympy.sympify("2.5*mass/volume"))


def test_a_fit_is_saved_shown_drawn_and_used(run, lab, tmp_path):
    lab.to_csv("lab.csv", index=False, sep=";", decimal=",")
    units = "--units-in-names", "--unit", "rate=mM/s"
    shown = run("fit", "lab.csv", *LAB, *units, "--save=m.json", "--plot=fit.svg").stdout
    assert "empty cells, at lines 7 and 32" in shown
    assert "far from all the others, at line 19" in shown
    assert " mM/s, k = " in shown
    assert "<svg" in (tmp_path / "fit.svg").read_text()
    assert run("show", "m.json").stdout == shown

    model = FormulaRegressor(form=FORM, uncertainty="error", missing="drop")
    model.fit(lab.drop(columns="rate"), lab["rate"])
    for format, text in (("text", model.text_), ("sql", model.formula_.to_sql())):
        assert run("show", "m.json", "--format", format).stdout == text + "\n"
    assert (
        sympy.sympify(run("show", "m.json", "--format=sympy").stdout) == model.formula_.to_sympy()
    )
    [row] = json.loads(run("show", "m.json", "--format=json").stdout)
    assert (row["rmse"], row["constants"][2]["unit"]) == (pytest.approx(model.formula_.rmse), "mM")

    lab[["enzyme", "s (mM)"]].assign(day="1 May").to_excel("new.xlsx", index=False)
    result = run("predict", "m.json", "new.xlsx", "--interval=0.9", "--format=csv")
    predicted = pd.read_csv(io.StringIO(result.stdout))
    expected = model.predict(lab), *model.predict_interval(lab, 0.9)
    assert predicted["row"].tolist() == list(range(2, 62))
    assert pytest.approx(np.array(expected), nan_ok=True) == predicted.to_numpy()[:, 1:].T
    assert "no value at rows 7 and 32" in result.stderr


def test_options_reach_the_search_for_several_targets(run, scripted, tmp_path):
    x = np.arange(1.0, 13)
    table = pd.DataFrame({"x": x, "w": x, "code": x % 2, "p": 2 * x, "q": 2 * x + 0.1})
    table.to_parquet("data.parquet")
    table[["q", "p", "code", "x"]].assign(p=2 * x + 3).to_csv("test.csv", index=False)
    (tmp_path / "fit.toml").write_text('target = ["p", "q"]\nnesting = ["exp:exp=0"]')
    calls = scripted("2.0*x0")
    options = "--weights=w --category=code --operators=mul,exp --guess=3*x --test=test.csv"
    result = run("fit", "data.parquet", "--config=fit.toml", *options.split(), "--format=csv")
    p, q = csv.DictReader(io.StringIO(result.stdout))
    assert (p["target"], p["text"], q["target"]) == ("p", "2*x", "q")
    assert float(p["new_rmse"]) == pytest.approx(3)
    seen, known = calls[0], calls[0]["knowledge"]
    assert seen["weights"] == pytest.approx(seen["X"][:, 0] / x.mean())
    assert (known.operators, known.nesting) == ({"mul", "exp"}, {"exp": {"exp": 0}})
    assert (len(calls), len(known.guesses)) == (2, 1)


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        ("1 NA 3", "", r"line 3 of column 'x' is empty.*--drop-missing"),
        ("1 2..5 3", "--drop-missing", r"line 3 of column 'x' holds '2\.\.5'"),
        ("1kg 2kg 1kg", "", "line 2 of column 'x' holds '1kg'"),
        ("1 2 3", "--unit x", "--unit takes COLUMN=UNIT"),
        ("1 2 3", "--save data.csv", "is the table itself"),
        ("1 2 3", "--plot nowhere/fit.png", "there is no folder nowhere"),
    ],
)
def test_bad_input_is_refused_before_the_search(run, tmp_path, cells, options, message):
    rows = (f"{cell},{y}\n" for y, cell in enumerate(cells.split()))
    (tmp_path / "data.csv").write_text("x,y\n" + "".join(rows))
    with pytest.raises(InputError, match=message):
        run("fit", "data.csv", "--target=y", *options.split())


def outcome(file):
    try:
        data = read_mixed(file, ["y"], [], [])
    except InputError as error:
        return str(error)
    return data.names, data.labels, repr(data.numbers.tolist()), data.numbering.tolist()


@pytest.mark.parametrize(
    ("middle", "end", "quick"),
    [
        ("", "", True),
        ("NA,,0.5\n", "\n\n", True),
        ("1.5, b ,TRUE\n", "", False),
        ("\n", "", False),
        ("x,kind,y\n", "", False),
        ("# a comment\n", "", False),
        ('1.5,"a,2\n3,b",4\n', "", False),
        ("1.5,a\n", "", False),
        ("", "3.5,Mean,2.5\n", False),
    ],
)
def test_a_large_file_reads_as_a_small_one_does(tmp_path, monkeypatch, middle, end, quick):
    rows = "".join(f"{row / 8},{'ab'[row % 2]},{row % 7}\n" for row in range(40))
    (file := tmp_path / "data.csv").write_text(f"x,kind,y\n{rows}{middle}{rows}{end}")
    careful = outcome(file)
    monkeypatch.setattr(large, "LARGE", 0)
    monkeypatch.setattr(large, "_END_BYTES", 200)
    assert outcome(file) == careful
    assert bool(large.read_large(file.read_bytes())) == quick
