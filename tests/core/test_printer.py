import math
import re
from contextlib import suppress
from itertools import chain
from unittest import mock

import numpy as np
import pytest
import scipy.special
import sympy
from hypothesis import example, given, settings
from hypothesis import strategies as st

import sratlas
from sratlas_core.dialects import DIALECTS
from sratlas_core.operators import OPERATORS
from sratlas_core.rewrite import rewrite
from sratlas_core.trees import CONSTANT, Kind, Symbol, operator, variable
from tests import oracles

X = np.random.default_rng(0).uniform(0.1, 0.9, (20, 3))
FORMS = [(name, form) for name, row in OPERATORS.items() for form in row.forms.split(";") if form]
SPECIAL = {name: getattr(scipy.special, name) for name in ("erf", "erfc", "gamma")}
AWKWARD = (
    "x0|x1|X2|x|ARG0|pi|e|E|inf|nan|oo|True|sin|div|mean|Symbol|Function|Piecewise|NOT|AND|lambda|"
    "lt'|lt''|flow rate|flow_rate| a|a |a|b|a*b|a - b|(a|sin(a)|sin(|-|-a|1|-1|1e|2.0|2.0*|`a`|"
    "it's|'a'|\"'|a\\b|\\'\"|a.b|np.pi|x[0]|a[m]|#1|a()|é|x₀|²|a\nb|y =|1/"
).split("|")
NAMES = st.sampled_from(AWKWARD) | st.text("ab1 .*-('\"`\\", min_size=1, max_size=4).filter(
    str.strip
)


def prefixes():
    def opaque(name, children):
        return [(Symbol(Kind.OPAQUE, name, len(children)), 1.0), *chain(*children)]

    def known(name, left, right):
        return [(operator(name), 1.0), *left, *right]

    numbers = st.sampled_from([1.0, 2.0, -1.0, 1e-05, math.inf, -math.inf])
    leaves = st.one_of(
        st.integers(0, 2).map(lambda column: [(variable(column), 1.0)]),
        numbers.map(lambda number: [(CONSTANT, number)]),
        st.builds(opaque, NAMES, st.just([])),
    )
    return st.recursive(
        leaves,
        lambda trees: (
            st.builds(known, st.sampled_from(["add", "sub", "mul"]), trees, trees)
            | st.builds(opaque, NAMES, st.lists(trees, min_size=1, max_size=2))
        ),
        max_leaves=6,
    )


@pytest.mark.parametrize("dialect", DIALECTS)
@settings(max_examples=100)
@given(prefix=prefixes(), names=st.none() | st.lists(NAMES, min_size=3, max_size=3, unique=True))
@example(prefix=sratlas.parse("x1 - x0*x1").prefix(0), names=["a", "b", "a*b"])
@example(prefix=sratlas.parse("lt'(x0, x1) + t'").prefix(0), names=["a ", "a", "`"])
def test_what_is_written_reads_back_with_any_names(dialect, prefix, names):
    trees, weighted = sratlas.Trees.from_prefixes([prefix]), DIALECTS[dialect].weighted
    again = sratlas.parse(sratlas.to_text(trees, dialect, names), dialect, names)
    # Engines with weights fold a constant into its variable, so compare with the same done.
    assert again.prefix(0) == rewrite(trees, frozenset(OPERATORS), weighted).prefix(0)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_operator_that_a_dialect_can_write_reads_back(dialect):
    rows, written = np.vstack([X, X + 1, X.round(), -X]), set()
    if dialect == "gplearn":  # its protected operators stand in for the plain ones, except near 0
        rows = rows[rows.all(axis=1)]
    for name, row in OPERATORS.items():
        trees = sratlas.parse(f"{name}({', '.join(['x0', 'x1', 'x2'][: row.arity])})")
        with suppress(sratlas.InputError):
            texts = sratlas.to_text(trees, dialect)
            written.add(name)
        if name in written:
            ours, again = sratlas.evaluate([trees, sratlas.parse(texts, dialect)], rows)
            plain = np.isfinite(ours)
            np.testing.assert_allclose(again[plain], ours[plain], atol=1e-12, err_msg=name)
    assert written >= set(DIALECTS[dialect].printed)
    assert dialect not in ("infix", "sympy") or written == set(OPERATORS)


def test_pysr_has_underscores_for_spaces():
    names = ["flow rate", "b"]
    assert sratlas.to_text(sratlas.parse("x0*x1"), "pysr", names) == ["(flow_rate * b)"]
    assert sratlas.to_text(sratlas.parse("flow_rate", variables=names)) == ["x0"]


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_latex_keeps_every_digit(constant):
    [text] = sratlas.to_text(sratlas.parse(repr(constant)), "latex")
    assert float(re.sub(r" \\cdot 10\^\{(.*)\}", r"e\1", text)) == constant


@pytest.mark.parametrize(
    ("infix", "latex"),
    [
        ("2*(x0 > 1)", r"2 \cdot \left[a > 1\right]"),
        ("where(x0, 1, 2)", r"\begin{cases} 1 & a \neq 0 \\ 2 & \text{otherwise} \end{cases}"),
        ("x1*x2", r"\langle \mathrm{a-b}\rangle \cdot \langle \mathrm{2}\rangle"),
    ],
)
def test_latex_denotes_the_same_model(infix, latex):
    assert sratlas.to_text(sratlas.parse(infix), "latex", ["a", "a-b", "2"]) == [latex]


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
    with mock.patch.multiple(np, create=True, **SPECIAL):
        theirs = oracles.numpy_values(*sratlas.to_text(trees), rows)
    ours = sratlas.evaluate(trees, rows)[0]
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
