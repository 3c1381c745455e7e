import numpy as np
import pytest
from scipy.optimize import curve_fit

from sratlas_core.parse import parse
from sratlas_search.laws import implicit, tuning
from sratlas_search.laws.formula import FUNCTIONS, Factor, values_of
from sratlas_search.laws.growing import Grower
from sratlas_search.laws.hints import lowest
from sratlas_search.laws.language import Language
from sratlas_search.laws.reading import read
from sratlas_search.laws.reshaping import reshapings
from sratlas_search.laws.rows import Rows
from sratlas_search.laws.screening import gains, periodograms
from sratlas_search.laws.search import Search
from sratlas_search.laws.sites import sites_of

X = np.random.default_rng(0).uniform([1, 1, -2], [3, 4, 2], (200, 3))
NOISE = np.random.default_rng(1).normal(size=200)
a, b, c = X.T


@pytest.fixture(autouse=True)
def quiet():
    with np.errstate(all="ignore"):
        yield


def best_fit(text, y, loosen=True):
    search = Search(Rows(X, y, np.ones(200)), np.inf, Language(), [0, 1])
    search.fit([search.normal(read(parse([text]))[0])], loosen=loosen)
    return search.archive.best


def test_a_fit_agrees_with_scipy():
    def curve(_, p, q, r, s):
        return p * a**q / (1 + r * np.exp(s * c))

    y = curve(0, 3.37, 1.13, 0.64, 1.71) + 1e-3 * NOISE
    law = best_fit("x0**1.2/(1 + 0.9*exp(1.3*x2))", y, loosen=False)
    wanted = curve(0, *curve_fit(curve, a, y, [3, 1, 1, 1])[0])
    assert law.fitted == 4
    assert values_of(law.formula, X.T) == pytest.approx(wanted, abs=1e-6)


def test_loosened_powers_find_columns_that_the_outline_lacks():
    y = c * b**2 / (1 + 2 * a**2 / b)
    law = best_fit("x2/(1 + x0)", y)
    assert law.fitted == 0
    assert values_of(law.formula, X.T) == pytest.approx(y, rel=1e-13)


@pytest.mark.parametrize(("coefficient", "fitted"), [(0.5, 0), (2 * np.pi, 0), (0.507, 1)])
def test_a_coefficient_is_snapped_only_if_the_data_allow(coefficient, fitted):
    law = best_fit("x0*x1 + 1.1", coefficient * a * b + 0.01 * NOISE)
    [term] = law.formula.terms
    assert (law.fitted, term.factors) == (fitted, (Factor(0), Factor(1)))
    assert term.coefficient == pytest.approx(coefficient, rel=1e-3 * fitted)


def test_a_power_that_is_not_simple_stays():
    [term] = best_fit("x0", 2.3 * a**0.81 + 0.01 * NOISE).formula.terms
    assert term.factors == (Factor(0, pytest.approx(0.81, abs=0.005), True),)


def test_a_sites_response_is_the_formulas_derivative():
    formula = read(parse(["x0*sin(x1*x2 + 0.3)/sqrt(x0 + log(2*x1))"]))[0]
    rows = Rows(X, values_of(formula, X.T), np.ones(200))
    formula = Search(rows, np.inf, Language(), [0, 1]).normal(formula)
    sites = [site for site in sites_of(formula, rows, False) if site.owner]
    assert len(sites) >= 8
    for site in sites:
        up, down = (values_of(site.plus((Factor(1),), step), X.T) for step in (1e-6, -1e-6))
        assert rows.weights * (up - down) / 2e-6 == pytest.approx(site.response * b, abs=1e-6)


def test_a_gain_is_what_least_squares_would_remove():
    random = np.random.default_rng(2)
    design, vectors, site = random.normal(size=(4, 200)), random.normal(size=(9, 200)), a.copy()
    basis = np.linalg.qr(design.T)[0].T
    residual, found = NOISE - NOISE @ basis.T @ basis, np.empty((2, 9))
    gains(vectors, site, np.ascontiguousarray(np.vstack([basis, residual])), 1e-11, found)
    for vector, gain, coefficient in zip(vectors, *found, strict=True):
        solution, [left], *_ = np.linalg.lstsq(np.vstack([design, vector * site]).T, NOISE)
        assert (gain, coefficient) == pytest.approx((residual @ residual - left, solution[-1]))


def test_a_periodogram_finds_the_frequency_and_the_phase():
    found = np.zeros((1, 3))
    periodograms(c[None].copy(), np.array([4.0]), np.cos(22 * c + 0.7) + NOISE / 3, 400, 20, found)
    assert found[0, 1:] == pytest.approx([22, 0.7], abs=0.2)


def test_a_linear_relation_gives_a_rational_function_with_no_fit():
    y = (1.3 * a + 0.4 * c) / (1 + 0.7 * a * b)
    grower = Grower(Rows(X, y, np.ones(200)), frozenset(FUNCTIONS), [])
    *_, last = implicit.relations(grower, implicit.JOBS // 2)
    assert values_of(last, X.T) == pytest.approx(y)


@pytest.mark.parametrize(
    ("given", "wanted"),
    [
        ("x0**2 + 2*x0*x1 + x1**2", "(x0 + x1)**2"),
        ("x0**3 - 7*x0**2 + 14*x0 - 8", "(x0 - 1)*(x0 - 2)*(x0 - 4)"),
        ("x0*x2 + x1*x2 + 3", "x2*(x0 + x1) + 3"),
        ("1 - cos(2*x2)", "2*sin(x2)**2"),
        ("6*x0*sin(x2)*cos(x2)", "3*x0*sin(2*x2)"),
    ],
)
def test_reshaping_finds_a_shorter_spelling(given, wanted):
    y = values_of(read(parse([given]))[0], X.T)
    search = Search(Rows(X, y, np.ones(200)), np.inf, Language(), [0, 1])
    search.fit(reshapings(search.normal(read(parse([given]))[0])))
    assert search.is_exact
    assert search.archive.best.cost <= best_fit(wanted, y).cost + tuning.Costs.exact


def test_a_fitted_product_is_reduced_to_whole_powers():
    product = Factor(0, 0.61, True), Factor(1, 0.02, True), Factor(2, -1.19, True)
    assert lowest(product) == (Factor(0), Factor(2, -2.0))


def test_a_logarithm_that_only_imitates_a_line_is_dropped():
    search = Search(Rows(X, 1.37 * X[:, 0] - 2.7, np.ones(200)), np.inf, Language(), [0, 1])
    search.fit(reshapings(search.normal(read(parse(["1e6*log(0.9999973 + 1.37e-6*x0)"]))[0])))
    assert search.is_exact
    assert "log" not in search.archive.best.signature
