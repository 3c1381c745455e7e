"""Whole answers, from the real search."""

import numpy as np
import pytest

from sratlas import FormulaRegressor


def test_seven_swings_give_a_square_root_and_a_constant_with_its_unit():
    length = np.array([0.2, 0.35, 0.5, 0.75, 1, 1.4, 2])
    period = 2 * np.pi * np.sqrt(length / 9.81) + np.random.default_rng(0).normal(0, 0.01, 7)
    model = FormulaRegressor(units={"L": "m", "y": "s"}).fit({"L": length}, period.round(2))
    [constant] = model.formula_.constants
    assert (model.text_, constant.unit) == (f"{constant.value}*sqrt(L)", "s/m**0.5")
    assert constant.value == pytest.approx(2 * np.pi / 9.81**0.5, abs=3 * constant.error)
    assert model.formula_.rmse < model.formula_.new_rmse < 0.03


def test_a_noisy_law_comes_back_with_its_simple_constants():
    random = np.random.default_rng(0)
    X = random.uniform(-3, 3, (200, 3))
    y = 0.5 * X[:, 0] * X[:, 1] ** 2 - np.cos(X[:, 2]) + random.normal(0, 0.1, 200)
    assert FormulaRegressor(estimate=False).fit(X, y).text_ == "0.5*x0*x1**2 - cos(x2)"


def test_a_table_with_error_bars_a_category_gaps_and_a_wild_row_gives_its_law(lab):
    model = FormulaRegressor(uncertainty="error", missing="drop", estimate=False)
    model.fit(lab.drop(columns="rate"), lab["rate"])
    far = model.predict({"s (mM)": [1e4, 1e4, 2.5], "enzyme": ["mutant", "wild type", "mutant"]})
    assert far == pytest.approx([6, 10, 3], rel=0.03)
    assert (model.front_.wild_rows, len(model.formula_.constants)) == ((17,), 3)
