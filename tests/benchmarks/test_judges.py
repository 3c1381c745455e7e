"""The judges of known laws, on right and wrong answers."""

import numpy as np
import pytest

from benchmarks.laws import Formula, Problem, solved
from benchmarks.laws.symbolic import by_sympy

X = np.random.default_rng(0).uniform(1, 3, (400, 2))


def judged(name, truth, text, rows=X):
    y = Formula(truth)(rows)
    return solved(Problem(name, "test", truth, rows, y, rows, y), text)


def test_a_formula_is_computed_and_counted():
    formula = Formula("-2.5*x1**2 - square(-x0)/pi + log10(x0)")
    a, b = X.T
    np.testing.assert_allclose(formula(X), -2.5 * b**2 - a**2 / np.pi + np.log10(a))
    assert (formula.constants, formula.length) == ([-2.5, 2], 14)
    assert Formula("arctan(x0)")(np.ones((1, 1))) == pytest.approx(np.pi / 4)
    with pytest.raises(ValueError, match="cannot read"):
        Formula("open(x0)")


@pytest.mark.parametrize(
    ("truth", "text", "on_numbers", "by_srbench"),
    [
        ("x0*x1", "1.0002*x1*x0 + 0.03", True, True),
        ("x0*x1", "1.05*x0*x1", True, True),
        ("x0*x1", "1.002*x0*x1 + 0.03", False, False),
        ("x0*x1", "x0**1.002*x1", False, False),
        ("x0*x1", "x0*x1 + 0.00004*x0", True, True),
        ("x0*x1", "5*x0*x1", False, False),  # The ratio is constant, but R² is too low.
        ("x0*x1/10000", "0.0001*x0*x1 + 1e-6*x0", False, False),  # Rounding leaves 0.
        ("exp(x0/(2*pi))", "exp(0.15921*x0)", True, True),
        ("exp(x0/(2*pi))", "exp(0.161*x0)", False, False),
        ("exp(x0*pi)", "exp(x0/0.318309886184)", True, True),
        ("sqrt(x0*x1)", "sqrt(x0)*sqrt(x1)", True, False),
    ],
)
def test_srbenchs_rule(truth, text, on_numbers, by_srbench):
    y = Formula(truth)(X)
    r2 = 1 - np.mean((Formula(text)(X) - y) ** 2) / y.var()
    assert judged("feynman", truth, text) is on_numbers
    assert by_sympy(text, truth, r2) is by_srbench


def test_sympy_is_stopped():
    text = " + ".join(f"sin({i}.5*x0 + x1)**3/(x1 + {i}.25*x0)" for i in range(12))
    assert by_sympy(text, "x0", 0.9, seconds=0.02) is None


@pytest.mark.parametrize(
    ("name", "truth", "text", "right"),
    [
        ("srsd", "3e-34*x0/x1", "3.000000001e-34/x1*x0", True),
        ("srsd", "3e-34*x0/x1", "3.000001e-34*x0/x1", False),
        ("srsd", "3e-34*x0/x1", "0", False),
        ("seen", "7.3*x0/(0.8 + x0)", "1/(0.14 + 0.11/x0)", True),
        ("seen", "7.3*x0/(0.8 + x0)", "4.1 + 1.5*log(x0)", False),
        ("seen", "7.3*x0/(0.8 + x0)", "7.3*x0/(0.8 + x0) + 0.001*x1", False),  # It is too long.
        ("seen", "2.1*x0**1.97", "2*x0**2", True),
        ("seen", "3e7*exp(-20/x0)", "exp(17.1 - 19.8/x0)", True),
        ("seen", "1.3*(x0 - 2.1)**2", "1.28*(x0 - 2.09)**2", True),
        ("seen", "1.3*(x0 - 2.1)**2", "2.7 - 2.7*cos(x0 - 2.1)", False),
        ("measured", "365.2*x0**1.5", "365*x0*sqrt(x0)", True),
        ("measured", "365.2*x0**1.5", "x0*(247 + 131*x0)", False),
    ],
)
def test_the_other_rules(name, truth, text, right):
    assert judged(name, truth, text, X[:2] if name == "measured" else X) is right
