import json
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sratlas
from sratlas_core.dialects import DIALECTS
from tests import oracles

DATA = Path(__file__).parents[1] / "data" / "engines"
X = np.random.default_rng(0).uniform(-2, 2, (30, 3))
ALPHABET = "x01.e+-*/^(), '`sin<=&~#[]"
PIECES = st.sampled_from(
    [
        "y = -2 ^ x1[m] >= #1",
        "Piecewise((x1, ~(x1 < 2)), (t'(), True))",
        "(log(X1+1) / (sqrt(1 + abs(X2) ^ 2)))",
        "MEAN('x1' AND (NOT'x2'), `a``b`(1))",
    ]
)


def values(text, dialect="infix", variables=None, rows=X):
    return sratlas.evaluate(sratlas.parse(text, dialect, variables), rows)[0]


@pytest.mark.parametrize(
    ("dialect", "tolerance", "share"),
    [("deap", 1e-9, 1), ("gplearn", 1e-9, 1), ("sympy", 1e-9, 1), ("operon", 1e-3, 0.925)],
)
def test_engines_expressions_have_the_engines_values(dialect, tolerance, share):
    rows = np.loadtxt(DATA / "inputs.csv", delimiter=",", skiprows=1)
    agreeing = []
    for case in map(json.loads, (DATA / f"{dialect}.jsonl").read_text().splitlines()):
        ours = values(case["text"], dialect, case["variables"], rows)
        ours[~np.isfinite(ours)] = np.nan
        theirs = np.array(case["values"], float)
        agreeing.append(np.allclose(ours, theirs, tolerance, tolerance, equal_nan=True))
    assert np.mean(agreeing) >= share


@given(oracles.texts())
def test_infix_means_what_python_and_numpy_mean(text):
    np.testing.assert_allclose(values(text), oracles.numpy_values(text, X), rtol=1e-6, atol=1e-12)


@pytest.mark.parametrize(
    "text", ["-x0**2", "2**-x0", "-2**2*x1", "2**3**x0", "x0 - -x1", "x0/x1/x2", "1e-3*x0 - .5"]
)
def test_precedence_is_pythons(text):
    np.testing.assert_allclose(values(text), oracles.numpy_values(text, X))


@pytest.mark.parametrize(
    ("dialect", "text", "infix"),
    [
        ("pysr", "((x₀ * x₁) + -0.28)", "x0*x1 - 0.28"),
        ("pysr", "square(x0) ^ 1.5 + cube(inv(x2))", "(x0*x0)**1.5 + (1/x2)**3"),
        ("eggp", "((Abs(x1) ^ -0.14) * Recip(Square(x0)))", "abs(x1)**-0.14/x0**2"),
        ("operon", "((2.5 * X1) + (X3 ^ 2))", "2.5*x0 + x2**2"),
        ("heuristiclab", "(SQR((2.5*'x1')) + 'x2' + 1)", "(2.5*x0)**2 + x1 + 1"),
        ("heuristiclab", "AQ('x2', 'x3')", "x1/sqrt(1 + x2*x2)"),
        ("heuristiclab", "('x1' ^ 2.4)", "x0**2"),
        ("gplearn", "add(div(X0, 0.001), log(neg(abs(3))))", "1 + log(3)"),
        ("deap", "add(ARG0, np.float64(-0.5))", "x0 - 0.5"),
        ("sympy", "exp(re(x0)) - cot(x1) + im(x2)", "exp(x0) - 1/tan(x1)"),
        ("deap", "protectedDiv(ARG1, sub(ARG0, ARG0))", "1"),
    ],
)  # fmt: skip
def test_each_dialect_has_its_own_meanings(dialect, text, infix):
    np.testing.assert_allclose(values(text, dialect), oracles.numpy_values(infix, X))


def test_pysr_has_no_infinite_logarithm():
    assert np.isnan(values("log(x0 - x0)", "pysr")).all()


@pytest.mark.parametrize(
    "names",
    [["N", "E", "flow rate"], ["temp_%", "sin", "a-b"], ["x2", "pi", "1st"], ["0", "1", "2.5"]],
)
@pytest.mark.parametrize("dialect", DIALECTS)
def test_awkward_column_names_round_trip(names, dialect):
    tree = sratlas.parse("x0*sin(x1) - 2.5*x2")
    [text] = sratlas.to_text(tree, dialect, names)
    np.testing.assert_allclose(values(text, dialect, names), sratlas.evaluate(tree, X)[0])


def test_a_number_stays_one_beside_columns_named_by_numbers():
    ours = values("1/x0**2 + `1`", variables=["0", "1", "2"])
    np.testing.assert_allclose(ours, 1 / X[:, 0] ** 2 + X[:, 1])


def test_pythons_modules_and_remainder():
    ours = values("np.sin(np.pi*x0) + math.e*x1 % 2")
    np.testing.assert_allclose(ours, np.sin(np.pi * X[:, 0]) + np.e * X[:, 1] % 2)


def test_names_need_no_quotes():
    ours = values("flow rate*E + temp_%", variables=["E", "flow rate", "temp_%"])
    np.testing.assert_allclose(ours, X[:, 1] * X[:, 0] + X[:, 2])


@pytest.mark.parametrize(
    ("text", "position", "cause"),
    [
        ("x0 + * x1", 5, "expected a number"),
        ("sin(x0", 0, "never closed"),
        ("x0 x1", 3, "expected an operator"),
        ("x0)", 2, "unexpected"),
        ("1 + sin(x0, x1)", 4, "takes 1 argument"),
        ("x0 $ 1", 3, "unexpected character"),
        ("", 0, "empty"),
    ],
)
def test_errors_give_position_and_cause(text, position, cause):
    with pytest.raises(sratlas.ParseError, match=cause) as error:
        sratlas.parse(text)
    assert error.value.position == position


def test_a_misspelt_name_gets_a_suggestion():
    with pytest.raises(sratlas.ParseError, match="did you mean 'speed'"):
        sratlas.parse("sped + 1", variables=["speed", "mass"])


@given(st.text(ALPHABET, max_size=25), st.sampled_from(list(DIALECTS)))
def test_any_text_is_a_whole_tree_or_an_error(text, dialect):
    trees = sratlas.parse([text, "1"], dialect, strict=False)
    checked = sratlas.Trees.from_arrays(trees.symbols, trees.nodes, trees.values, trees.lengths)
    assert checked.errors.keys() == trees.errors.keys() <= {0}


@pytest.mark.parametrize(
    "text",
    ["sin(" * 20_000 + "x0" + ")" * 20_000, "(x0+" * 20_000 + "1" + ")" * 20_000],
    ids=["calls", "sums"],
)
def test_depth_meets_no_recursion_limit(text):
    trees = sratlas.parse(text)
    assert sratlas.measure(trees, "depth")[0] == 20_001
    np.testing.assert_array_equal(values(sratlas.to_text(trees)[0]), values(text))


@given(
    st.lists(st.text(ALPHABET + "−₁", max_size=25) | oracles.texts() | PIECES, max_size=5),
    st.sampled_from(list(DIALECTS)),
)
def test_compiled_and_plain_parsing_agree(texts, dialect):
    results = []
    for quick in (False, True):
        with mock.patch("sratlas_core.parse.worth_compiling", return_value=quick):
            trees = sratlas.parse(texts, dialect, strict=False)
        results.append((trees.errors, repr([trees.prefix(i) for i in range(len(trees))])))
    assert results[0] == results[1]


def test_a_long_batch_keeps_its_order_and_its_errors():
    texts = [f"x0*{i} + sin(x1)" if i % 9973 else "x0 +" for i in range(60_000)]
    trees = sratlas.parse(texts, strict=False)
    assert list(trees.errors) == list(range(0, 60_000, 9973))
    assert trees.values[trees.offsets[:-1][trees.lengths > 0] + 3].tolist() == [
        i for i in range(60_000) if i % 9973
    ]
