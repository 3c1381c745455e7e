import numpy as np
import pytest

from sratlas_core.evaluate import evaluate
from sratlas_core.parse import parse
from sratlas_core.printer import to_text
from sratlas_core.trees import Trees
from sratlas_search.laws.description import signature
from sratlas_search.laws.formula import values_of
from sratlas_search.laws.language import Language
from sratlas_search.laws.normal import Normaliser
from sratlas_search.laws.reading import read
from sratlas_search.laws.reshaping import scales_in_roots
from sratlas_search.laws.units import Groups, with_units
from sratlas_search.laws.writing import write

X = np.random.default_rng(0).uniform([0.2, 1, -2], [0.9, 3, 2], (50, 3))
normal = Normaliser(positive=[0, 1])


def formula_of(text):
    return read(parse([text]))[0]


def text_of(prefix):
    return to_text(Trees.from_prefixes([prefix]))[0]


def random_text(random, depth):
    if not depth or random.random() < 0.15:
        return random.choice(["x0", "x1", "x2", "x0", "x1", "2", "0.5", "1.37", "pi"])
    a, b = random_text(random, depth - 1), random_text(random, depth - 1)
    binary = [f"({a} {sign} {b})" for sign in "+-*/+-**"]
    unary = [f"{name}({a})" for name in ("exp", "log", "sin", "cos", "tanh", "sqrt", "-")]
    return random.choice(binary * 2 + unary + [f"({a})**{p}" for p in (2, 3, -1, 1.5, 0.73)])


@np.errstate(all="ignore")
def test_reading_normalising_and_writing_keep_a_trees_values():
    random, checked = np.random.default_rng(1), 0
    for _ in range(400):
        text = str(random_text(random, 4))
        wanted, nearby = (evaluate(parse([text]), X * nudge)[0] for nudge in (1, 1 + 1e-13))
        size = np.abs(wanted).max()
        if not (1e-6 < size < 1e6 and np.abs(wanted - nearby).max() < 1e-9 * size):
            continue
        for cleared in (False, True):
            if formula := normal(formula_of(text), cleared):
                tree = Trees.from_prefixes([write(formula)])
                for values in (values_of(formula, X.T), evaluate(tree, X)[0]):
                    assert np.abs(values - wanted).max() < 1e-6 * size, (text, to_text(tree))
                checked += 1
    assert checked > 400


@pytest.mark.parametrize(
    ("given", "wanted"),
    [
        ("exp(0.5*log(x0))", "sqrt(x0)"),
        ("log(x1**3)", "3.0*log(x1)"),
        ("sin(x2 + pi/2)", "cos(x2)"),
        ("cos(pi - x2)", "-cos(x2)"),
        ("x1*(x0*x1)", "x0*x1**2"),
        ("2/sqrt(4 - 4*x0)", "1/sqrt(1.0 - x0)"),
        ("x1/sqrt(x1**2 - x0**2)", "1/sqrt(1.0 - x0**2/x1**2)"),
        ("x1/sqrt(x1**2/x0**2 - 1)", "x0/sqrt(1.0 - x0**2/x1**2)"),
        ("x1*sqrt(x1**2 - 0.25)", "x1*sqrt(x1**2 - 0.25)"),
        ("0.5*x0*cos(0.5*x1 + 0.25*x2)", "0.5*x0*cos(x1/2.0 + x2/4.0)"),
        ("sin(0.2*x1 + 0.5)", "sin(0.2*x1 + 0.5)"),
        ("exp(x0)*exp(x1)/exp(x0)", "exp(x1)"),
        ("sqrt(x0)*sqrt(x1)", "sqrt(x0*x1)"),
        ("exp(x2*log(x1))", "x1**x2"),
        ("sqrt(x2**2)", "sqrt(x2**2)"),
        ("x2*(x0*x1 + x0)", "x0*x2*(1.0 + x1)"),
        ("(x0*x2/x1 + 2)/(1 + x0/x1)", "(x0*x2 + 2.0*x1)/(x0 + x1)"),
        ("3/(2/x1 + 1)", "3.0*x1/(x1 + 2.0)"),
        ("-log(x0/(8*x1))", "log(8.0*x1/x0)"),
        ("1 + sin(1 + x0)*log(x1 + 1)", "log(1.0 + x1)*sin(x0 + 1.0) + 1.0"),
    ],
)
def test_formulas_are_written_as_people_would(given, wanted):
    assert text_of(write(normal(formula_of(given), cleared=True))) == wanted


def test_two_spellings_of_a_formula_have_one_signature():
    first, second = "x0*x1/(x1 + x0) - sin(-x2)", "sin(x2) + 1/(1/x1 + 1/x0)"
    assert signature(normal(formula_of(first))) == signature(normal(formula_of(second)))


@pytest.mark.parametrize(
    ("operators", "wanted"),
    [
        ("add sub mul div pow cos", "x0**3 - 2.0*cos(x2)"),
        ("add mul cube cos", "x0**3 + -2.0*cos(x2)"),
        ("add sub mul cos", "x0*(x0*x0) - 2.0*cos(x2)"),
    ],
)
def test_a_formula_is_written_with_the_callers_operators(operators, wanted):
    formula = normal(formula_of("x0**3 - 2*cos(x2)"))
    assert text_of(Language(frozenset(operators.split())).written(formula)) == wanted


def test_without_division_a_fraction_is_a_factor():
    formula = normal(formula_of("sin(x0/2) + x1/4"))
    written = Language(frozenset({"add", "mul", "sin"})).written(formula)
    assert text_of(written) == "0.25*x1 + sin(0.5*x0)"


def test_a_fitted_scale_moves_into_a_root_with_the_same_values():
    formula = normal(formula_of("x2 - 1.7321*x0/sqrt(x1 + 3*x0**2)"))
    [moved] = scales_in_roots(formula)
    assert {term.coefficient for term in moved.terms} == {1, -1}
    np.testing.assert_allclose(values_of(moved, X.T), values_of(formula, X.T))


def test_a_formula_past_a_limit_is_not_written():
    formula = normal(formula_of("sin(x0 + sin(x1))"))
    assert Language(max_length=5, nesting={"sin": {"sin": 1}}).written(formula)
    assert not Language(max_length=4).written(formula)
    assert not Language(nesting={"sin": {"sin": 0}}).written(formula)
    assert not Language(frozenset({"add", "mul"})).written(formula)


LENGTH_TIME_LENGTH_SPEED = np.array([[1.0, 0], [0, 1], [1, 0], [1, -1]])


@pytest.mark.parametrize(
    ("text", "count"),
    [("x0/x1*sin(x0/x2)", 0), ("(x0 + x2)/x1", 0), ("x0/(x1 + x2)", 1), ("x0*exp(x1)", 2)],
)
def test_coefficients_that_need_units_are_counted(text, count):
    assert with_units(normal(formula_of(text)), LENGTH_TIME_LENGTH_SPEED)[1] == count


def test_groups_have_no_unit_and_their_scale_has_the_targets():
    dimensions = np.random.default_rng(0).integers(-2, 3, (7, 3)).astype(float)
    groups = Groups.of(dimensions)
    units = [sum(f.power * dimensions[f.base] for f in p) for p in (groups.scale, *groups.pure)]
    assert np.allclose(units, [dimensions[-1], *np.zeros((3, 3))])
