"""Constants, their digits and errors, intervals, and the estimates for new rows."""

import numpy as np
import pytest
from scipy import optimize, stats

import sratlas
from sratlas import FormulaRegressor
from sratlas.formulas.reading import read_with
from sratlas_search.inference.optimism import cross_validate
from sratlas_search.inference.parametric import Parametric, Rows


def noisy(function, low, high, noise, rows=80, seed=0):
    random = np.random.default_rng(seed)
    x = random.uniform(low, high, rows)
    return x[:, None], function(x) + noise * random.standard_normal(rows)


def test_derivatives_are_those_of_finite_differences_even_for_a_shared_constant():
    model = read_with("a*exp(-x/b) + sqrt(a*x)**b", ["x"], {"a": 2.0, "b": 1.3})
    X = np.linspace(0.5, 3, 9)[:, None]
    [(_, values, jacobian)] = model.blocks(X, model.values[None])
    assert values[0] == pytest.approx(model.predict(X), rel=1e-10)
    for step, derivative in zip(1e-6 * np.eye(2), jacobian[0], strict=True):
        high, low = (model.with_values(model.values + s).predict(X) for s in (step, -step))
        assert derivative == pytest.approx((high - low) / 2e-6, rel=1e-6)


def test_a_form_gets_the_constants_and_errors_of_curve_fit():
    X, y = noisy(lambda x: 7 * x / (2.5 + x), 0.1, 20, 0.2)
    sigma = np.random.default_rng(1).uniform(0.5, 2, len(y))
    best, covariance = optimize.curve_fit(lambda x, v, k: v * x / (k + x), X[:, 0], y, sigma=sigma)
    model = FormulaRegressor(form="v*x0/(k + x0)").fit(X, y, sigma**-2)
    errors = np.sqrt(np.diag(covariance))
    assert [c.name for c in model.formula_.constants] == ["v", "k"]
    assert [c.error for c in model.formula_.constants] == pytest.approx(errors, rel=0.01)
    assert (np.abs([c.value for c in model.formula_.constants] - best) < errors / 4).all()
    assert all(len(repr(c.value)) <= 5 for c in model.formula_.constants)


@pytest.mark.parametrize(
    ("form", "truth", "low", "high"),
    [
        ("a*exp(-E/x0)", [3e9, 6200], 280, 400),
        ("h*exp(-(x0 - m)**2/(2*w**2)) + b", [40, 656.3, 1.5, 3], 640, 680),
        ("a*sin(w*x0) + c", [2, 7.3, 1], 0, 10),
        ("a + b*x0 + e*x0**2", [1, -2, 0.5], -3, 3),
    ],
)
def test_a_form_needs_no_starting_values_and_exact_data_give_exact_constants(
    form, truth, low, high
):
    X = np.random.default_rng(0).uniform(low, high, (120, 1))
    names = dict.fromkeys(c for c in form.replace("exp", "").replace("sin", "") if c in "aEhmwbce")
    y = read_with(form, ["x0"], dict(zip(names, map(float, truth), strict=True))).predict(X)
    found = FormulaRegressor(form=form).fit(X, y).formula_.constants
    assert [constant.value for constant in found] == truth


def test_a_form_without_names_has_its_numbers_fitted_but_not_its_exponents():
    X, y = noisy(lambda x: 3 * np.pi * x**2 - 4, 1, 5, 0)
    assert FormulaRegressor(form="2*pi*x0**2 + 1").fit(X, y).text_ == "3*pi*x0**2 - 4"


def test_a_start_picks_one_of_two_equal_fits():
    X, y = noisy(lambda x: 4 * x, 1, 5, 0)
    fits = [FormulaRegressor(form="a**2*x0", start=s).fit(X, y) for s in (None, {"a": -1})]
    assert [fit.text_ for fit in fits] == ["2**2*x0", "(-2)**2*x0"]


def test_constants_that_nearly_cancel_keep_the_digits_that_the_fit_needs():
    X, y = noisy(lambda x: (x - 2010) ** 3 / 100, 2000, 2020, 0.1)
    formula = FormulaRegressor(form="a + b*x0 + c*x0**2 + d*x0**3").fit(X, y).formula_
    best = np.polynomial.Polynomial.fit(X[:, 0], y, 3)(X[:, 0])
    assert formula.rmse == pytest.approx(np.sqrt(np.mean((best - y) ** 2)), rel=0.005)
    assert np.array_equal(sratlas.evaluate(formula.text, X)[0], formula.predict(X))


def test_rounding_constants_that_are_barely_determined_does_not_widen_the_intervals():
    X, y = noisy(lambda x: 2 * x + 1, 1, 3, 0.1)
    model = FormulaRegressor(form="a*exp(b*x0) + c + d*x0**2").fit(X, y)
    low, high = model.predict_interval(X, noise=False)
    half = stats.t.ppf(0.975, 76) * model.formula_.rmse * np.sqrt(80 / 76)
    assert (((high - low) / 2 / half) ** 2).sum() == pytest.approx(4, rel=0.05)  # the leverages


def test_a_constant_that_the_data_do_not_determine_says_so():
    X, y = noisy(lambda x: 6 * x + 1, 1, 5, 0.1)
    model = FormulaRegressor(form="a*b*x0 + c").fit(X, y)
    assert [np.isinf(c.error) for c in model.formula_.constants] == [True, True, False]
    assert "(not determined)" in str(model.front_)
    assert model.formula_.rmse < 0.12


def test_intervals_and_the_estimate_for_a_line_are_those_of_the_textbook():
    X, y = noisy(lambda x: 2 * x + 1, 0, 5, 0.3, rows=12)
    model, x, new = FormulaRegressor(form="a*x0 + b").fit(X, y), X[:, 0], np.array([2.0, 9.0])
    line = stats.linregress(x, y)
    s = np.sqrt(((y - line.slope * x - line.intercept) ** 2).sum() / 10)
    leverage = 1 / 12 + (new - x.mean()) ** 2 / ((x - x.mean()) ** 2).sum()
    for options, noise in ({}, 1), ({"noise": False}, 0), ({"sample_weight": 0.25}, 4):
        low, high = model.predict_interval(new[:, None], 0.9, **options)
        assert (high - low) / 2 == pytest.approx(
            stats.t.ppf(0.95, 10) * s * np.sqrt(leverage + noise)
        )
    others = [np.polyfit(np.delete(x, i), np.delete(y, i), 1) for i in range(12)]
    errors = [np.polyval(other, x[i]) - y[i] for i, other in enumerate(others)]
    assert model.formula_.new_rmse == pytest.approx(np.sqrt(np.mean(np.square(errors))), rel=0.02)


def test_intervals_follow_relative_errors_beyond_the_data_and_through_a_file(scripted, tmp_path):
    random = np.random.default_rng(0)
    x, new = 10 ** random.uniform(0, 4, 400), 10 ** random.uniform(4, 7, 4000)
    scripted("3.0*x0", relative=True)
    fit = FormulaRegressor().fit(x[:, None], 3 * x * random.normal(1, 0.02, 400))
    fit.save(tmp_path / "model.json")
    low, high = FormulaRegressor.load(tmp_path / "model.json").predict_interval(new[:, None])
    measured = 3 * new * random.normal(1, 0.02, 4000)
    assert np.mean((low < measured) & (measured < high)) == pytest.approx(0.95, abs=0.025)
    assert fit.formula_.relative_error == pytest.approx(0.6745 * 0.02, rel=0.2)
    assert "rel. error" in str(fit.front_)


@pytest.mark.parametrize(("count", "flattery"), [(30, 0.55), (150, 0.93)])
def test_cross_validation_sees_through_a_search_that_picks_the_luckiest_column(count, flattery):
    """Refitting the constant without each row would find no fault with that column."""
    random, ratios = np.random.default_rng(0), []

    def search(which, _):
        slopes = rows.y[which] @ rows.X[which] / (rows.X[which] ** 2).sum(axis=0)
        best = np.argmax(slopes**2 * (rows.X[which] ** 2).sum(axis=0))
        return [Parametric(tuple(sratlas.parse(f"{slopes[best]}*x{best}").prefix(0)))]

    for _ in range(12):
        rows = Rows(
            random.standard_normal((count, 3000)), random.standard_normal(count), np.ones(count)
        )
        [model] = search(np.arange(count), 1)
        fitted = np.mean((model.predict(rows.X) - rows.y) ** 2)
        true = 1 + model.nodes[1][1] ** 2
        ratios.append(
            [
                fitted / true,
                fitted * cross_validate(search, rows, [model], 0).ratios[0] / true,
            ]
        )
    naive, corrected = np.mean(ratios, axis=0)
    assert naive < flattery
    assert corrected == pytest.approx(1, abs=(1 - flattery) / 2)


def test_no_validating_search_sees_all_rows_or_a_copy_of_one_that_it_is_scored_on(scripted):
    X, y = noisy(lambda x: 2 * x, 1, 5, 0.1, rows=20)
    calls = scripted("2.0*x0")
    model = FormulaRegressor().fit(np.vstack([X, X]), np.tile(y, 2))
    main, *folds = (set(call["y"]) for call in calls)
    assert sorted(value for fold in folds for value in main - fold) == sorted(y)
    assert model.formula_.new_rmse > model.formula_.rmse
    assert "5 more searches" in model.front_.estimate


def test_test_rows_are_only_scored(scripted):
    X, y = noisy(lambda x: 2 * x, 1, 5, 0.1, rows=50)
    y[40:] += 1
    calls = scripted("2.0*x0")
    ordered = FormulaRegressor(test_last=0.2).fit(X, y)
    given = FormulaRegressor().fit(X[:40], y[:40], X_test=X[40:], y_test=y[40:])
    assert [set(call["y"]) for call in calls] == [set(y[:40])] * 2
    for model in (ordered, given):
        assert model.formula_.new_rmse == pytest.approx(
            np.sqrt(np.mean((model.predict(X[40:]) - y[40:]) ** 2))
        )
        assert model.formula_.new_r2 == pytest.approx(model.score(X[40:], y[40:]))
        assert model.formula_.r2 == pytest.approx(model.score(X[:40], y[:40]))
        assert "10 rows" in model.front_.estimate
        assert np.ptp(model.predict_interval([[3]])) > 3


def test_a_long_table_gives_the_chosen_formula_the_precision_of_all_its_rows(scripted):
    X, y = noisy(lambda x: 2.34567 * x, 1, 5, 0.1, rows=200_000)
    scripted("2.3*x0")
    [constant] = FormulaRegressor().fit(X, y).formula_.constants
    assert constant.error == pytest.approx(0.1 / np.linalg.norm(X), rel=0.02)
    assert constant.value == pytest.approx(2.34567, abs=3 * constant.error)
