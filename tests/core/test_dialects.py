"""Each dialect against what its engine prints, and against the engine itself where it runs here."""

import math
import operator
import random

import numpy as np
import pyoperon
import pytest
import scipy.special
import sympy
from deap import gp
from gplearn.genetic import SymbolicRegressor
from pyoperon.sklearn import _KNOWN_SYMBOLS

import sratlas
from sratlas_core.dialects import JULIA

X = np.vstack(
    [np.random.default_rng(0).uniform(-2, 2, (30, 3)), [[0, 0, 1], [1, 1, 0], [2, -1, 3]]]
)
a, b, c = X.T
SYMBOLS = x0, x1, x2 = sympy.symbols("x0 x1 x2")


def values(text, dialect="infix", variables=None, rows=X):
    return sratlas.evaluate(sratlas.parse(text, dialect, variables), rows)[0]


def sympy_values(expression, rows=X):
    function = sympy.lambdify(SYMBOLS, expression, ["scipy", "numpy"])
    with np.errstate(all="ignore"):
        return np.broadcast_to(function(*rows.T), len(rows)).astype(float)


def signed(truth):
    return np.where(truth, 1, -1)


@pytest.mark.parametrize(
    ("dialect", "text", "at_two"),
    [
        ("pysr", "(-1.5 ^ x0)", 2.25),
        ("pysr", "1 - -1.5 ^ x0", -1.25),
        ("pysr", "-(x0 + 1.0) ^ 2.0", 9),
        ("pysr", "-(1.5 ^ x0)", -2.25),
        ("pysr", "-x0 ^ 2", -4),
        ("pysr", "-pi ^ x0", -(math.pi**2)),
        ("pysr", "x0 ^ -2.0f0 * 8", 2),
        (JULIA, "-1.5 ^ x1", 2.25),
        ("eggp", "(-1.5 ^ x0)", 2.25),
        ("eggp", "(x0 ^ (-1.5e0 ^ x0))", 2**2.25),
        ("heuristiclab", "-1.5 ^ 'x1'", 2.25),
        ("heuristiclab", "-(1.5 ^ 'x1')", -2.25),
        ("heuristiclab", "(3 / 1/'x1')", 6),
        ("operon", "((-1.50) ^ (1.00 * X1))", 2.25),
        ("infix", "-1.5**x0", -2.25),
        ("sympy", "-1.5**x0", -2.25),
    ],
)
def test_precedence_is_that_of_the_engines_printer(dialect, text, at_two):
    assert values(text, dialect, rows=[2.0]) == pytest.approx([at_two])


PYSR = {
    "(x0 > 0.5) * x1": (a > 0.5) * b,
    "(x0 <= x1) + (x0 >= x1) + less(x0, x2)": 1.0 * (a <= b) + (a >= b) + (a < c),
    "y = x₀ * 1.5": a * 1.5,
    "y₂ = {x₁} + {x₁}": 2 * b,
    "y[m s⁻²] = (x₀[m] * 2.5[?]) - x₁[kg]": a * 2.5 - b,
    "f = #1 * #3": a * c,
    "logical_or(x0, x1) + 2*logical_and(x0, x1)": ((a > 0) | (b > 0)) + 2 * ((a > 0) & (b > 0)),
    "log_abs(x0) + log2_abs(x1)": np.log(abs(a) + 1e-8) + np.log2(abs(b) + 1e-8),
    "log10_abs(x0) + log1p_abs(x1)": np.log10(abs(a) + 1e-8) + np.log(abs(b) + 1),
    "sqrt_abs(x0) + acosh_abs(x1)": abs(a) ** 0.5 + np.arccosh(abs(b) + 1),
    "erf(x0) + 2*erfc(x1)": scipy.special.erf(a) + 2 * scipy.special.erfc(b),
    "gamma(x1)": np.where(np.isin(b, (0, -1)), np.nan, scipy.special.gamma(b)),
    "atanh_clip(x0 + 0.25)": np.arctanh((a + 1.25) % 2 - 1),
    "clamp(x0, -0.5, 1.0) + muladd(x0, x1, x2)": a.clip(-0.5, 1) + a * b + c,
}
HEURISTICLAB = {
    "IF(GT('x1', 'x2'), 'x3', (-1))": np.where(a > b, c, -1),
    "IF('x1', LT('x1', 'x2'), 5)": np.where(a > 0, signed(a < b), 5),
    "MEAN('x1', (2*'x2'), 'x3') + MEAN('x1')": (a + 2 * b + c) / 3 + a,
    "('x1' AND ('x2' + 1) AND 'x3')": signed((a > 0) & (b > -1) & (c > 0)),
    "'x1' OR 'x2' AND NOT'x3'": signed((a > 0) | ((b > 0) & (c <= 0))),
    "((NOT('x1')) XOR 'x2' XOR 'x3')": signed((a <= 0) ^ (b > 0) ^ (c > 0)),
    "NORM('x1') * 1.5E-05": scipy.special.ndtr(a) * 1.5e-5,
}


@pytest.mark.parametrize(
    ("dialect", "text"),
    [*(("pysr", t) for t in PYSR), *(("heuristiclab", t) for t in HEURISTICLAB)],
)
def test_what_the_text_only_engines_print_has_their_values(dialect, text):
    expected, trees = (PYSR | HEURISTICLAB)[text], sratlas.parse(text, dialect)
    np.testing.assert_allclose(sratlas.evaluate(trees, X)[0], expected, atol=1e-12)
    for written in (dialect, "infix", "sympy"):
        again = values(sratlas.to_text(trees, written), written)
        np.testing.assert_allclose(again, expected, atol=1e-12)


@pytest.mark.parametrize(
    "expression",
    [
        sympy.Piecewise((x0, x0 > 0), (0, True)),
        sympy.Piecewise(
            (x0, (x0 > 0) & ~((x1 < 1) | (x2 >= 1))), (x1, sympy.Eq(x0, x1)), (7, True)
        ),
        sympy.Piecewise((1, sympy.Xor(x0 > 0, x1 <= 0)), (x2, sympy.Ne(x0, 1) & (x2 > 0))),
        sympy.Piecewise((1, sympy.Piecewise((x0, x0 > 0), (x2, True)) > x1), (0, True)),
        sympy.Heaviside(x0) + 2 * sympy.Heaviside(x1, 1),
        sympy.erf(x0) * sympy.gamma(x1 + 3) + sympy.erfc(x2),
        sympy.sinc(x0) + sympy.sech(x1) + sympy.coth(x2 + 5) + sympy.acot(x0 + 5),
        sympy.Max(x0, x1, 0.5) - sympy.Mod(x0, 3) / 2 + sympy.factorial(x2 + 2),
        sympy.log(x0 + 3, 10) + sympy.frac(x1) + sympy.EulerGamma,
    ],
    ids=str,
)
def test_what_sympy_prints_has_its_values(expression):
    np.testing.assert_allclose(values(str(expression), "sympy"), sympy_values(expression))


def test_gplearns_protected_operators_can_be_written_for_sympy():
    functions = ("add", "sub", "mul", "div", "log", "inv", "sqrt")
    model = SymbolicRegressor(
        population_size=25, generations=1, init_depth=(1, 2), function_set=functions,
        const_range=None, random_state=0,
    ).fit(X, a)  # fmt: skip
    programs = model._programs[0]
    texts = sratlas.to_text(sratlas.parse(map(str, programs), "gplearn"), "sympy")
    assert sum("Piecewise" in text for text in texts) > 5
    for program, text in zip(programs, texts, strict=True):
        np.testing.assert_allclose(sympy_values(sympy.sympify(text)), program.execute(X), atol=1e-9)
        np.testing.assert_allclose(values(text, "sympy"), program.execute(X), atol=1e-9)


@pytest.mark.parametrize(
    ("dialect", "text"),
    [
        ("gplearn", "inv(inv(div(div(0.584, X0), X0)))"),
        ("gplearn", "div(X1, log(div(X2, log(X0))))"),
        ("deap", "protectedDiv(1, protectedDiv(2, sub(protectedDiv(ARG1, ARG0), 1)))"),
    ],
)
def test_sympy_can_evaluate_one_protection_within_another(dialect, text):
    [written] = sratlas.to_text(sratlas.parse(text, dialect), "sympy")
    np.testing.assert_allclose(sympy_values(sympy.sympify(written)), values(text, dialect))


def test_deaps_typed_trees_have_its_values():
    def if_then_else(condition, then, otherwise):
        return then if condition else otherwise

    primitives = gp.PrimitiveSetTyped("main", [float] * 3, float)
    primitives.addPrimitive(if_then_else, [bool, float, float], float)
    primitives.addPrimitive(operator.sub, [float, float], float)
    primitives.addPrimitive(operator.not_, [bool], bool)
    primitives.addTerminal(True, bool)
    primitives.addTerminal(False, bool)
    for name in ("lt", "le", "gt", "ge", "eq", "ne"):
        primitives.addPrimitive(getattr(operator, name), [float, float], bool)
    for name in ("and_", "or_", "xor"):
        primitives.addPrimitive(getattr(operator, name), [bool, bool], bool)
    random.seed(0)
    for _ in range(60):
        tree = gp.PrimitiveTree(gp.genFull(primitives, 2, 4))
        function = gp.compile(tree, primitives)
        assert values(str(tree), "deap").tolist() == [function(*row) for row in X.tolist()]


def test_operons_texts_keep_its_nodes():
    rows, choose = np.asfortranarray(X[:30] / 5 + 0.5), random.Random(0).choice
    dataset = pyoperon.Dataset(rows)
    hashes = [v.Hash for v in sorted(dataset.Variables, key=lambda v: v.Index)]
    # Operon prints log(abs(a)) alike whether it is one node or two, so abs is left out.
    kinds = [k for name, k in _KNOWN_SYMBOLS.items() if name not in ("abs", "constant", "variable")]

    def grown(depth):
        if depth:
            node = pyoperon.Node(choose(kinds))
            return [part for _ in range(node.Arity) for part in grown(depth - 1)] + [node]
        leaf = pyoperon.Node(pyoperon.NodeType.Variable, choose(hashes))
        leaf.Value = choose([1.0, 2.0, -0.5])
        return [choose([leaf, leaf, pyoperon.Node.Constant(leaf.Value)])]

    meanings = {"+": "add", "-": "sub", "*": "mul", "/": "div"}
    meanings |= {"fmin": "ordered_min", "fmax": "ordered_max"}
    for _ in range(300):
        nodes = grown(choose([1, 2, 3]))
        text = pyoperon.InfixFormatter.Format(pyoperon.Tree(nodes).UpdateNodes(), dataset, 6)
        trees = sratlas.parse(text, "operon")
        theirs = [meanings.get(n.Name, n.Name) if n.Arity else n.Value for n in reversed(nodes)]
        assert [s.name or value for s, value in trees.prefix(0)] == theirs, text
        again = sratlas.parse(sratlas.to_text(trees, "operon"), "operon")
        assert again.lengths <= trees.lengths


def test_both_of_eggps_spellings_have_the_same_values():
    plain = values("(Cbrt(x1) - (Abs(x0) ^ 4.675e-2))", "eggp")
    np.testing.assert_allclose(plain, np.cbrt(b) - abs(a) ** 0.04675)
    numpy = values("(np.cbrt(x[:, 1]) - np.abs(x[:, 0]) ** 4.675e-2)", "eggp")
    np.testing.assert_array_equal(numpy, plain)
    assert sratlas.parse("(t[0] * x[:, 1])", "eggp", ["a", "b"]).lengths == [3]


def test_symbolic_regression_jl_counts_from_one():
    np.testing.assert_array_equal(values("x1 - x₃", JULIA), a - c)
    with pytest.raises(sratlas.ParseError, match="pysr counts from 0"):
        sratlas.parse("x0 + x1", JULIA)
    with pytest.raises(sratlas.ParseError, match=f"{JULIA} counts from 1"):
        sratlas.parse("x1 + x3", "pysr", ["a", "b", "c"])


@pytest.mark.parametrize(
    ("dialect", "text", "cause"),
    [
        ("infix", "0 < x0 < 1", "cannot be chained"),
        ("infix", "x0 + 1 = x1", "unexpected '='"),
        ("infix", "sin()", "no argument"),
        ("sympy", "Piecewise(x0, x1)", "takes pairs"),
        ("sympy", "Piecewise((x0, x1) + 1)", "takes pairs"),
        ("sympy", "sin((x0, x1))", "unexpected ','"),
        ("pysr", "f = #1; g = #2", "one expression at a time"),
        ("heuristiclab", "'colour' = 'red'", "factor variable"),
    ],
)
def test_what_has_no_one_meaning_is_refused_alone(dialect, text, cause):
    trees = sratlas.parse(["1", text, "Piecewise((2, True))"], dialect, strict=False)
    assert trees.lengths.tolist() == [1, 0, 1]
    assert cause in trees.errors[1]
