import ast

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score

import sratlas
from sratlas.engines import pysr_guesses
from sratlas.engines.pysr_limits import ShapeLimits


def test_guesses_use_only_the_models_names_operators_and_size(atlas, table):
    frame = pd.DataFrame(table[0], columns=["a", "flow rate", "c"])
    guesses = pysr_guesses(
        atlas,
        frame,
        table[1],
        10,
        binary_operators=["+", "*"],
        unary_operators=["cos", "f(x) = 1/x"],
        maxsize=20,
        effort=0.05,
    )
    trees = sratlas.parse(guesses, "pysr", ["a", "flow_rate", "c"])
    assert len(set(guesses)) == 10
    assert {symbol.name for symbol in trees.symbols if symbol.arity} == {"add", "mul", "cos"}
    assert trees.lengths.max() <= 20
    assert r2_score(table[1], sratlas.evaluate(trees, table[0])[0]) > 0.9


def test_a_dataframes_names_win_over_variable_names(embedded, table):
    def names(X):
        [guess] = pysr_guesses(embedded, X, table[1], 1, variable_names=list("pqr"), effort=0.02)
        return {node.id for node in ast.walk(ast.parse(guess)) if isinstance(node, ast.Name)}

    assert {"q"} <= names(table[0]) <= set("pqr")
    assert {"b"} <= names(pd.DataFrame(table[0], columns=list("abc"))) <= set("abc")
    assert {"x1"} <= names(pd.DataFrame(table[0])) <= {"x0", "x1", "x2"}


@pytest.mark.filterwarnings("ignore:.*lose their fit at precision=32")
def test_guesses_keep_their_fit_in_float32(embedded):
    X = np.random.default_rng(0).uniform(1, 3, (60, 3)) * [1e30, 1e30, 1e11]
    y = 6.674e-11 * X[:, 0] * X[:, 1] / X[:, 2] ** 2

    def fits(precision):
        guesses = pysr_guesses(embedded, X, y, 10, effort=0.05, precision=precision)
        columns = {f"x{i}": column for i, column in enumerate(X.T.astype(np.float32))}
        with np.errstate(all="ignore"):
            single = [eval(guess, columns).astype(float) for guess in guesses]
        return np.array(single), sratlas.evaluate(sratlas.parse(guesses, "pysr"), X)

    single, double = ([r2_score(y, row) for row in outputs] for outputs in fits(32))
    assert single == pytest.approx(double, abs=1e-4)
    single, double = fits(64)
    assert r2_score(y, double[0]) > 0.9999
    assert not np.isfinite(single).all()


def subtrees(node, sign):
    """Yield the operands of every use of a sign or a function in a parsed guess."""
    for inner in ast.walk(node):
        if isinstance(inner, ast.Call) and inner.func.id == sign:
            yield inner.args
        elif isinstance(inner, ast.BinOp) and type(inner.op).__name__ == sign:
            yield inner.left, inner.right


def size(node):
    """Count nodes as PySR does. A function's name stands for its call."""
    return sum(isinstance(n, ast.Name | ast.Constant | ast.BinOp) for n in ast.walk(node))


def test_guesses_keep_to_pysrs_constraints(embedded, table):
    def broken(**limits):
        options = {"operators": {1: ["sin"], 2: ["+", "*"], 3: ["muladd"]}, "maxsize": 24}
        guesses = pysr_guesses(embedded, *table, 20, effort=0.05, **options, **limits)
        assert len(guesses) == 20
        trees = [ast.parse(guess) for guess in guesses]
        sines = [[a for [a] in subtrees(tree, "sin")] for tree in trees]
        return {
            "argument": any(size(a) > 5 for arguments in sines for a in arguments),
            "nesting": any(list(subtrees(a, "sin")) for arguments in sines for a in arguments),
            "product": any(size(b) > 1 for tree in trees for _, b in subtrees(tree, "Mult")),
            "size": any(size(t) + 4 * len(s) > 24 for t, s in zip(trees, sines, strict=True)),
        }

    assert all(broken().values())
    assert not broken(constraints={"sin": 5})["argument"]
    assert not broken(constraints={"*": (1, -1)})["product"]
    assert not broken(nested_constraints={"sin": {"sin": 0}})["nesting"]
    assert not broken(complexity_of_operators={"sin": 5})["size"]


@pytest.mark.parametrize(
    ("text", "maxdepth", "regrouped"),
    [
        ("((2.0 * x0) * sin(x0))", None, "((sin(x0) * 2.0) * x0)"),
        ("((x0 * x0) * (x0 * x0))", 4, "(((x0 * x0) * x0) * x0)"),
        ("((x0 * x0) * (x0 * x0))", 3, None),
        ("((2.0 * cos(x0)) * sin(x0))", None, None),
    ],
)
def test_a_product_is_bracketed_anew_if_that_meets_the_constraints(text, maxdepth, regrouped):
    limits = ShapeLimits(30, maxdepth, {"mul": [-1, 1]}, {}, {}, 1, [1])
    expected = regrouped and sratlas.parse([regrouped], "pysr").prefix(0)
    assert limits.conforming(sratlas.parse([text], "pysr").prefix(0)) == expected


def test_a_warning_says_when_the_constraints_leave_too_few_guesses(embedded, table):
    with pytest.warns(RuntimeWarning, match="0 of 2 .* break PySR's constraints"):
        assert not pysr_guesses(embedded, *table, 2, effort=0.02, complexity_of_variables=40)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"operators": {2: ["+", "*"]}, "unary_operators": ["sin"]}, "either operators"),
        ({"operators": ["+", "*"]}, "dict by arity"),
        ({"constraints": {"/": 3}}, "takes 2 argument"),
        ({"variable_names": ["a"]}, "X has 3 column"),
        ({"complexity_of_variables": [1, 2]}, "3 of them"),
        ({"precision": 8}, "16, 32 or 64"),
        ({"precision": 16}, "X reaches .* precision=64"),
    ],
)
def test_mistakes_are_named(embedded, table, options, cause):
    with pytest.raises(sratlas.InputError, match=cause):
        pysr_guesses(embedded, 1e5 * table[0], table[1], **options)
