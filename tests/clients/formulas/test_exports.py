"""A formula outside sratlas: each export is run by the program that it is for."""

import io
import json
import pickle
import sqlite3

import duckdb
import numpy as np
import pandas as pd
import pytest
import sympy
from matplotlib.mathtext import MathTextParser

import sratlas
from sratlas import FormulaRegressor, InputError

NAME, LEVEL = 'flow "$x$"); --', "it's $2"
RANDOM = np.random.default_rng(0)
X = pd.DataFrame(
    {
        NAME: RANDOM.uniform(1, 3, 30),
        "lambda": RANDOM.integers(1, 9, 30),
        "S": RANDOM.integers(1, 9, 30),
        "kind": RANDOM.choice([LEVEL, "b", "c"], 30),
    }
)
FORMS = [
    f"k*sin(2*pi*`{NAME}`)**2 - `lambda`/S + m*`kind={LEVEL}`",
    "k - -S*exp(-`lambda`/m) + sqrt(S)*log(S) + `lambda`**-2",
    f"k*((S > 4) - (S < 2)) + max(S, `lambda`)*tanh(`{NAME}`) + cbrt(S)",
]


@pytest.fixture(scope="module", params=FORMS)
def formula(request):
    return FormulaRegressor(form=request.param).fit(X, np.linspace(-3, 1, 30)).formula_


def variables(formula):
    return X.assign(**{f"kind={level}": X["kind"] == level for level in X["kind"]}).drop(
        columns="kind"
    )


def test_the_text_is_the_model_exactly(formula):
    assert np.array_equal(sratlas.evaluate(formula.text, variables(formula))[0], formula.predict(X))


def test_sympy_computes_the_same(formula):
    expression = formula.to_sympy()
    for row, expected in list(enumerate(formula.predict(X)))[:5]:
        values = {sympy.Symbol(name): float(own[row]) for name, own in variables(formula).items()}
        assert float(expression.subs(values)) == pytest.approx(expected)


def test_numpy_and_python_compute_the_same(formula):
    columns, namespace = [X[name] for name in formula.columns], {}
    exec(formula.to_python("law"), namespace)
    assert namespace["law"](*columns) == pytest.approx(formula.predict(X))
    function = pickle.loads(pickle.dumps(formula.to_numpy()))
    assert np.array_equal(function(*columns), formula.predict(X))
    assert function(**X.loc[0, list(formula.columns)]) == formula.predict(X)[0]


def test_two_databases_compute_the_same(formula):
    query = f"SELECT {formula.to_sql()} FROM data"
    duck, lite = duckdb.connect(), sqlite3.connect(":memory:")
    duck.register("data", X)
    X.to_sql("data", lite)
    for database in (duck, lite):
        assert np.ravel(database.execute(query).fetchall()) == pytest.approx(formula.predict(X))
        database.close()


def test_sql_refuses_a_function_that_it_lacks():
    with pytest.raises(InputError, match="no form in SQL: gamma"):
        FormulaRegressor(form="k*gamma(S)").fit(X, X["S"].to_numpy()).formula_.to_sql()


@pytest.fixture
def fitted(scripted):
    scripted("4.0", "0.5*x2", "0.5*x2 + 6.283185307179586*x0", exact=[2 * np.pi])
    y = 0.5 * X["S"] + 2 * np.pi * X[NAME] + np.random.default_rng(1).normal(0, 0.1, 30)
    return FormulaRegressor().fit(X, y.rename("50% of $y")), y


def test_latex_can_be_typeset(fitted):
    table = fitted[0].front_.to_latex().splitlines()
    assert r"2 \cdot \pi" in fitted[0].formula_.to_latex()
    rows = [line.removesuffix(r" \\").split(" & ") for line in table if " & " in line]
    assert {len(row) for row in rows} == {7}
    assert len(rows) == 1 + len(fitted[0].front_)
    for cell in (cell for row in rows for cell in row if cell.startswith("$")):
        MathTextParser("path").parse(cell.replace('"', "").replace(r"\$", ""))


def test_a_saved_model_answers_as_the_fitted_one_did(fitted, tmp_path):
    model, file = fitted[0], tmp_path / "model.json"
    model.save(file)
    json.loads(file.read_text("utf-8"), parse_constant=pytest.fail)
    loaded = FormulaRegressor.load(file)
    assert str(loaded.front_) == str(model.front_)
    for row in range(len(model.front_)):
        assert np.array_equal(loaded.predict(X, row), model.front_[row].predict(X))
        assert np.array_equal(
            loaded.predict_interval(X, row=row), model.predict_interval(X, row=row)
        )
    with pytest.raises(InputError, match="has rows 0 to"):
        loaded.predict(X, 7)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"text": "0.5', '"text": "0.7', "is not its form with its constants"),
        ('"form": "', '"form": "__import__(1) + ', "damaged"),
        ('"format": 1', '"format": 2', "upgrade sratlas"),
        ('"freedom"', '"fredom"', "lacks 'freedom'"),
        ("{", "", "is not a file of formulas"),
    ],
)
def test_a_changed_file_is_refused(fitted, tmp_path, old, new, message):
    fitted[0].save(file := tmp_path / "model.json")
    file.write_text(file.read_text("utf-8").replace(old, new), "utf-8")
    with pytest.raises(InputError, match=message):
        FormulaRegressor.load(file)


def test_a_long_front_fits_one_screen_unless_it_is_asked_for_whole(scripted):
    x = np.linspace(0, 3, 50)
    sums = [" + ".join(f"{0.5**k}*x0**{k}.0" for k in range(1, n)) for n in range(2, 18)]
    scripted(*sums, chosen=3, exact=range(20))
    y = sum((x / 2) ** k for k in range(1, 17))
    front = FormulaRegressor(max_length=200, estimate=False).fit(x[:, None], y).front_
    lines = str(front).splitlines()
    assert (len(front), lines[0]) == (16, f"y = {front[3].text}")
    assert len(lines) <= 24
    assert max(map(len, lines)) <= 100
    assert all(formula.text in front.summary(whole=True) for formula in front)


def test_the_plot_has_the_rows_the_residuals_and_the_front(fitted):
    model, y = fitted
    figure = model.front_.plot(X, y)
    fit, residuals, front = figure.axes
    predicted = model.predict(X)
    assert np.array_equal(fit.collections[0].get_offsets(), np.column_stack([predicted, y]))
    assert np.array_equal(residuals.collections[0].get_offsets()[:, 1], y - predicted)
    assert list(front.lines[0].get_ydata()) == [formula.rmse for formula in model.front_]
    figure.savefig(io.BytesIO(), format="svg")
