"""Real tables, and what the user knows."""

import math
import os
import signal
import time

import numpy as np
import pandas as pd
import pint
import pytest

import sratlas
from sratlas import FormulaRegressor, InputError

LAB = {"uncertainty": "error", "missing": "drop"}
SATURATING = "(v + more*`enzyme=wild type`)*`s (mM)`/(k + `s (mM)`)"
X = pd.DataFrame(np.random.default_rng(0).uniform(1, 4, (40, 3)), columns=["a", "b", "length"])
Y = (2 * X["a"] / X["b"]).rename("y")


def test_a_form_copes_with_error_bars_a_category_gaps_and_a_wild_row(lab):
    table = lab.drop(columns="rate")
    model = FormulaRegressor(form=SATURATING, **LAB).fit(table, lab["rate"])
    for constant, truth in zip(model.formula_.constants, [6, 4, 2.5], strict=True):
        assert abs(constant.value - truth) < 3 * constant.error < 0.3
    assert (model.front_.missing_rows, model.front_.wild_rows) == ((5, 30), (17,))
    assert model.variables_ == ["s (mM)", "enzyme=wild type"]
    assert "Fitted on 57 rows" in str(model.front_)
    predicted = model.predict(table[["enzyme", "s (mM)"]].assign(note="anything"))
    assert np.flatnonzero(np.isnan(predicted)).tolist() == [5, 30]
    assert np.array_equal(model.predict(table.to_numpy()), predicted, equal_nan=True)
    assert model.score(table.drop(index=17), lab["rate"].drop(index=17)) > 0.9
    with pytest.raises(InputError, match="unknown level 'wildtype'; did you mean 'wild type'"):
        model.predict({"s (mM)": [1.0], "enzyme": ["wildtype"]})
    with pytest.raises(InputError, match=r"missing: unknown column 'enzyme'"):
        model.predict(table[["s (mM)"]])


def test_no_row_is_wild_for_noise_that_grows_or_for_a_narrow_peak():
    random = np.random.default_rng(0)
    x = np.geomspace(1, 1e4, 200)[:, None]
    growing = FormulaRegressor(form="a*x0").fit(x, 3 * x[:, 0] * random.normal(1, 0.05, 200))
    x = np.linspace(0, 20, 200)
    y = 50 * np.exp(-((x - 7) ** 2) / 0.2) + random.normal(0, 0.1, 200)
    peak = FormulaRegressor(form="h*exp(-(x0 - m)**2/w)").fit(x[:, None], y)
    assert growing.front_.wild_rows == peak.front_.wild_rows == ()
    assert peak.formula_.r2 > 0.999


def test_the_search_gets_indicators_and_weights_and_its_wild_rows_are_traced_back(lab, scripted):
    calls = scripted("(6.0 + 4.0*x1)*x0/(2.5 + x0)", wild=400)
    table = lab.drop(columns="rate").assign(
        batch=np.arange(60) % 3, id=[f"r{i}" for i in range(60)]
    )
    with pytest.warns(RuntimeWarning, match="Left out the column 'id'"):
        model = FormulaRegressor(categories=["batch"], **LAB).fit(table, lab["rate"])
    assert model.variables_[2:] == ["batch=0", "batch=1", "batch=2"]
    seen, rows = calls[0], pd.Index(lab["rate"]).get_indexer(calls[0]["y"])
    assert np.array_equal(seen["X"][:, 1], lab["enzyme"][rows] == "wild type")
    assert np.array_equal(seen["X"][:, 2:].argmax(axis=1), rows % 3)
    assert np.ptp(seen["weights"] * lab["error"][rows] ** 2) < 1e-12
    assert model.front_.wild_rows == (17,)
    assert model.formula_.r2 > 0.99


@pytest.mark.parametrize(("rates", "constants"), [([0.5] * 3, 4), ([0.3, 0.9, 0.55], 6)])
def test_levels_get_their_own_constants_only_where_they_differ(scripted, rates, constants):
    random = np.random.default_rng(0)
    t, kind, heights = random.uniform(0, 5, 90), np.arange(90) % 3, np.array([5, 8, 3])
    y = heights[kind] * np.exp(-np.array(rates)[kind] * t) + random.normal(0, 0.05, 90)
    table = {"t": t, "kind": np.array(["a", "b", "c"])[kind], "idle": random.choice(["p", "q"], 90)}
    scripted("5.0*exp(-0.5*x0)")
    formula = FormulaRegressor(estimate=False).fit(table, y).formula_
    values = [constant.value for constant in formula.constants]
    assert values == pytest.approx([*heights, *-np.array(rates)][:constants], rel=0.03)
    assert formula.columns == ("t", "kind")
    short = FormulaRegressor(estimate=False, max_length=10).fit(table, y).formula_
    assert short.size <= 10


def test_remarks_cost_no_rows_and_levels_that_look_alike_are_pointed_out():
    kinds = ["é", "e\u0301", "É", "b"] * 10
    table = X.assign(kind=kinds, remark=["redone", "spilt"] + [None] * 38)
    with pytest.warns(RuntimeWarning) as caught:
        model = FormulaRegressor(form="k*a", missing="drop").fit(table, Y)
    assert [str(warning.message) for warning in caught] == [
        "Check the column 'kind': 'É' and 'é' count as two levels.",
        "Left out the column 'remark', which is mostly empty.",
    ]
    assert (model.variables_[3:], model.front_.missing_rows) == (["kind=b", "kind=É", "kind=é"], ())


def test_a_few_copies_do_not_pass_for_error_bars(scripted):
    calls, rows = scripted("2.0*x0/x1", wild=400), [*range(40), 7, 7]
    y = Y.mask(Y.index == 7, 400)
    model = FormulaRegressor(estimate=False).fit(X.iloc[rows], y.iloc[rows])
    assert (len(calls[0]["y"]), calls[0]["weights"]) == (42, None)
    assert model.front_.wild_rows == (7, 40, 41)


def test_equal_rows_stay_where_equal_inputs_also_disagree(scripted):
    calls = scripted("1.0*x0")
    FormulaRegressor(estimate=False).fit([[1], [1], [1], [2], [2]], [1, 1, 2, 2, 2])
    assert (len(calls[0]["y"]), calls[0]["weights"]) == (5, None)


def test_knowledge_reaches_the_search_in_the_operator_tables_names(scripted):
    calls = scripted("2.0*x0/x1")
    FormulaRegressor(
        operators=["+", "*", "/", "ln"], nesting={"ln": {"^": 0}}, max_length=9,
        guesses=["k*a/b", "length + 1"],
    ).fit(X, Y)  # fmt: skip
    known = calls[0]["knowledge"]
    assert (known.operators, known.max_length) == ({"add", "mul", "div", "log"}, 9)
    assert known.nesting == {"log": {"pow": 0}}
    assert sratlas.evaluate(known.guesses, X.to_numpy()) == pytest.approx(
        np.array([Y, X["length"] + 1])
    )


@pytest.mark.parametrize(
    ("value", "options", "text"),
    [
        (2 * math.pi, {}, "2*pi*a"),
        (-1 / 3, {}, "-1/3*a"),
        (1 / math.sqrt(2 * math.pi), {}, "sqrt(1/(2*pi))*a"),
        (2 * math.pi, {"max_length": 3}, "6.283185307179586*a"),
        (1 / 3, {"operators": ["mul"]}, "0.3333333333333333*a"),
    ],
)
def test_exact_constants_are_spelt_out_within_the_users_limits(scripted, value, options, text):
    scripted(f"{value}*x0", exact=[value])
    formula = FormulaRegressor(**options).fit(X, value * X["a"]).formula_
    tree = sratlas.parse(formula.text, variables=list(X))
    assert (formula.text, formula.size, formula.constants) == (text, len(tree.nodes), ())


def test_units_give_dimensions_and_only_sound_formulas_come_back(scripted):
    calls = scripted("x0", "x0 + x1", "2.0*x0/x1", "2.0*x0/x1 + sin(x2)", chosen=3)
    units = {"a": "km", "b": pint.UnitRegistry().hour, "length": "km", "y": "km/h/kg"}
    model = FormulaRegressor(units=units).fit(X, Y)
    assert calls[0]["knowledge"].dimensions.tolist() == [
        [1, 0, 0],
        [0, 0, 1],
        [1, 0, 0],
        [1, -1, -1],
    ]
    assert [formula.text for formula in model.front_] == ["2*a/b"]
    assert model.formula_.constants[0].unit == "1/kg"


@pytest.mark.parametrize(
    ("units", "law", "found", "text", "constant_units"),
    [
        ("m km m m", "a + 1000*b", "x0 + x1", "a + 1000*b", ["m/km"]),
        ("m km m m**2", "2500*a*b", "2.5*x0*x1", "2500*a*b", ["m/km"]),
        ("m deg m m", "a*sin(pi/180*b)", "x0*sin(x1)", "a*sin(0.0174532925199*b)", ["1/deg"]),
        ("degC L m Pa", "8*(a + 273.15)/b", "8.0*x0/x1", "8*(a + 273.15)/b", None),
        ("degC degC m W", "3*(a - b)", "3.0*(x0 - x1)", "3*(a - b)", ["W/Δ°C"]),
        ("degC m m degF", "1.8*a + 32", "x0", "1.8*(a + 273.15) - 459.67", None),
        ("1 m m degC", "60*exp(-a) + 20", "60.0*exp(-x0) + 293.15", "60*exp(-a) + 20", None),
        ("degC m m degC", "a + 2*b", "x0 + 2.0*x1", "a + 2*b", ["Δ°C/m"]),
    ],
)
def test_the_search_works_in_coherent_units_and_the_text_in_the_users(
    scripted, units, law, found, text, constant_units
):
    calls = scripted(found)
    units, y = dict(zip([*X, "y"], units.split(), strict=True)), sratlas.evaluate(law, X)[0]
    model = FormulaRegressor(units=units, guesses=[law]).fit(X, y)
    seen = calls[0]
    assert sratlas.evaluate(found, seen["X"])[0] == pytest.approx(seen["y"], rel=1e-10)
    assert sratlas.evaluate(seen["knowledge"].guesses, seen["X"])[0] == pytest.approx(seen["y"])
    assert model.text_ == text
    assert model.predict(X) == pytest.approx(y, rel=1e-10)
    assert constant_units in (None, [c.unit for c in model.formula_.constants])


def test_several_targets_get_a_front_each():
    targets = pd.DataFrame({"twice": 2 * X["a"], "thrice": 3 * X["a"]})
    targets.loc[3, "thrice"] = np.nan
    model = FormulaRegressor(form="k*a", missing="drop").fit(X, targets)
    assert model.text_ == ("2*a", "3*a")
    assert [front.missing_rows for front in model.front_] == [(), (3,)]
    assert model.predict({"a": [1.0]}).tolist() == [[2, 3]]


def test_ctrl_c_returns_the_best_so_far_and_a_second_one_raises(scripted):
    def pressing(times):
        def during(go_on):
            assert go_on(0.1)
            for _ in range(times):
                os.kill(os.getpid(), signal.SIGINT)
                assert not go_on(0.2)

        return during

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        calls = scripted("2.0*x0/x1", during=pressing(1))
        with pytest.warns(RuntimeWarning, match="cut short by Ctrl-C"):
            model = FormulaRegressor().fit(X, Y)
        assert (model.text_, len(calls)) == ("2*a/b", 1)
        assert math.isnan(model.formula_.new_rmse)
        scripted("2.0*x0/x1", during=pressing(2))
        with pytest.raises(KeyboardInterrupt):
            FormulaRegressor().fit(X, Y)
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, before)


def test_a_time_budget_covers_all_searches_and_progress_shows_the_best(
    scripted, monkeypatch, capsys
):
    now = [0.0]

    def endless(go_on):
        while go_on(0.0):
            now[0] += 1

    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    monkeypatch.setattr("tqdm.std.time", lambda: now[0])
    calls = scripted("2.00001*x0/x1", during=endless)
    model = FormulaRegressor(max_time=100, verbose=True).fit(X, Y)
    assert (now[0], len(calls)) == (100, 6)
    assert "cut short by the time limit" in str(model.front_)
    assert " 50%|" in (shown := capsys.readouterr().err)
    assert "2*a/b" in shown


UNITS = {"a": "m", "b": "s", "length": "m", "y": "m"}


@pytest.mark.parametrize(
    ("options", "change", "message"),
    [
        ({"effort": 0}, {}, "effort must be a number above 0"),
        ({"max_length": 2.5}, {}, "max_length must be a whole number"),
        ({"missing": "dorp"}, {}, "did you mean 'drop'"),
        ({"operators": ["sine"]}, {}, "unknown operator 'sine'"),
        ({"nesting": {"sin": 1}}, {}, "dict of dicts"),
        ({"form": "k*lenght + a"}, {}, "did you mean 'length'"),
        ({"form": "k*(a + "}, {}, "ends too early"),
        ({"form": "k*sine(a)"}, {}, "unknown function 'sine'"),
        ({"form": ""}, {}, "form must be the text of one formula"),
        ({"form": "k*x"}, {}, "uses none of the inputs: a, b, length"),
        ({"form": "k*log(-a)"}, {}, "undefined on some row"),
        ({"form": "k*a", "start": {"kk": 1}}, {}, "unknown constant 'kk'"),
        ({"form": "k*a", "guesses": ["a"]}, {}, "takes no guesses"),
        ({"form": "k*(a + b)", "units": UNITS}, {}, "not dimensionally sound"),
        ({"units": {"a": "m"}}, {}, "no unit is given for 'b', 'length', 'y'"),
        ({"units": UNITS | {"b": "blips"}}, {}, "'blips' as the unit of 'b'"),
        ({"units": UNITS | {"b": "dB"}}, {}, "logarithmic"),
        ({"units": UNITS | {"b": "s**9**9**9"}}, {}, "not a product of powers"),
        ({"uncertainty": "lenght"}, {}, "did you mean 'length'"),
        ({"uncertainty": "b"}, {"b": 0.0}, "uncertainties in 'b' must be above 0"),
        ({"test_last": 39}, {}, "leaves 1 of 40 rows"),
        ({}, {"b": [1.0] * 39 + [np.nan]}, r"row 39 .* of column 'b' is empty.*missing="),
        ({"missing": "drop"}, {"b": np.inf}, "is infinite"),
        ({"missing": "drop"}, {"b": np.nan}, "most often in the column 'b'"),
        ({}, {"b": ["1.5"] * 39 + ["1..5"]}, r"also '1\.\.5' at row 39"),
        ({}, {"b": pd.Timestamp(2020, 1, 1)}, "column 'b' holds datetime"),
        ({}, {"y": Y}, "'y' is also among the inputs"),
    ],
)
def test_bad_input_names_its_cause(options, change, message):
    with pytest.raises(InputError, match=message):
        FormulaRegressor(**options).fit(X.assign(**change), Y)
