import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

import sratlas
from sratlas_core.dialects import DIALECTS
from sratlas_core.operators import OPERATORS
from tests import oracles

X = np.random.default_rng(0).uniform(0.1, 0.9, (20, 3))
FORMS = [(name, form) for name, row in OPERATORS.items() for form in row.forms.split(";") if form]


@pytest.mark.parametrize("dialect", DIALECTS)
@given(text=oracles.texts(("sin", "cos", "square", "abs", "neg"), leaves=6))
def test_printed_trees_read_back_with_their_values(dialect, text):
    trees = sratlas.parse(text.replace("/", "*"))
    again = sratlas.parse(sratlas.to_text(trees, dialect), dialect)
    np.testing.assert_allclose(sratlas.evaluate(again, X), sratlas.evaluate(trees, X), atol=1e-12)


@given(oracles.texts(), st.floats(allow_nan=False))
def test_infix_keeps_the_tree_and_every_digit(text, constant):
    trees = sratlas.parse(text.replace("1.5", f"({constant!r})"))
    assert sratlas.parse(sratlas.to_text(trees)).prefix(0) == trees.prefix(0)


@pytest.mark.parametrize("name", OPERATORS)
def test_every_operator_prints_as_numpy(name):
    rows = np.random.default_rng(1).uniform(-2, 2, (50, 3))
    trees = sratlas.parse(f"{name}({', '.join(['x0', 'x1', 'x2'][: OPERATORS[name].arity])})")
    ours, theirs = (
        sratlas.evaluate(trees, rows)[0],
        oracles.numpy_values(*sratlas.to_text(trees), rows),
    )
    assert np.isfinite(ours).any()
    np.testing.assert_allclose(ours[np.isfinite(ours)], theirs[np.isfinite(ours)])


@pytest.mark.parametrize(("name", "form"), FORMS)
def test_other_forms_have_the_operators_values(name, form):
    rows = np.random.default_rng(1).uniform(-2, 2, (50, 3))
    call = f"{name}({', '.join('abc'[: OPERATORS[name].arity])})"
    own, other = sratlas.evaluate(sratlas.parse([call, form], variables=list("abc")), rows)
    np.testing.assert_allclose(other[np.isfinite(own)], own[np.isfinite(own)], atol=1e-12)


def test_sympy_reads_what_is_printed_for_it():
    names = ["N", "E", "flow rate"]
    trees = sratlas.parse("x0**2*abs(x1) - exp(x2)/3")
    expression = sympy.sympify(sratlas.to_text(trees, "sympy", names)[0])
    function = sympy.lambdify(list(map(sympy.Symbol, names)), expression, dummify=True)
    np.testing.assert_allclose(function(*X.T), sratlas.evaluate(trees, X)[0])


def test_an_operator_that_a_dialect_cannot_write_is_named():
    with pytest.raises(sratlas.InputError, match="exp cannot be written"):
        sratlas.to_text(sratlas.parse("exp(x0)"), "gplearn")


def test_latex_keeps_names_as_text():
    [text] = sratlas.to_text(sratlas.parse("sqrt(x0)/x1"), "latex", ["temp_%", r"\input{a}"])
    assert text.startswith(r"\frac{\sqrt{")
    assert r"\_\%" in text
    assert r"\input" not in text
