import math
import random

import numpy as np
import pytest

import sratlas
from sratlas_core.binary import as_binary
from sratlas_core.exact_text import decoded, exact_texts
from sratlas_core.operators import OPERATORS
from sratlas_core.trees import CONSTANT, Kind, Symbol, Trees, operator, variable

NUMBERS = [1.0, -1.0, 2.0, -2.5, 0.0, -0.0, 1e-7, 1e22, 0.1 + 0.2, math.inf, -math.inf]
SIGNS = [operator(name) for name in ("add", "sub", "mul", "div", "pow", "neg", "sin", "min")]


def grown(functions, numbers=NUMBERS, weights=(1.0,), count=400):
    draw = random.Random(0)

    def grow(depth):
        if not depth or draw.random() < 0.2:
            leaf = variable(draw.randrange(3)), draw.choice(weights)
            return [draw.choice([leaf, (CONSTANT, draw.choice(numbers))])]
        symbol = draw.choice(functions)
        return [(symbol, 1.0), *(node for _ in range(symbol.arity) for node in grow(depth - 1))]

    return Trees.from_prefixes([grow(4) for _ in range(count)])


def nodes_of(trees):
    return [repr(trees.prefix(i)) for i in range(len(trees))]


def test_texts_are_those_of_to_text():
    trees = grown(SIGNS, [number for number in NUMBERS if math.isfinite(number) and number != 1e-7])
    trees = trees[[i for i in range(len(trees)) if "1e+22" not in sratlas.to_text(trees[i])[0]]]
    assert decoded(exact_texts(trees)) == sratlas.to_text(trees)


@pytest.mark.parametrize(
    "names",
    [
        None,
        ["flow rate", "é`\n", "sin"],
        ["a", "b", "a*b"],
        ["x2", "pi", "-1"],
        ["a", "a + a", "e"],
    ],
)
def test_every_operator_and_name_reads_back_as_the_same_tree(names):
    unknown = [Symbol(Kind.OPAQUE, *own) for own in (("f'", 2), ("add", 1), ("my f", 0))]
    trees = grown([*map(operator, OPERATORS), *SIGNS * 15, *unknown * 3])
    read = sratlas.parse(decoded(exact_texts(trees, names)), variables=names)
    assert nodes_of(read) == nodes_of(trees)


def test_weights_and_chains_are_written_out_with_the_same_values():
    chains = [operator("add", 4), operator("sub", 3), operator("div", 3), operator("max", 3)]
    trees = grown(SIGNS + chains, [1.5, -2.0], [1.0, 2.5, -3.0])
    binary, X = as_binary(trees), np.random.default_rng(0).normal(size=(9, 3))
    np.testing.assert_array_equal(sratlas.evaluate(binary, X), sratlas.evaluate(trees, X))
    assert nodes_of(sratlas.parse(decoded(exact_texts(binary)))) == nodes_of(binary)


def test_deep_and_empty_trees_are_printed():
    trees = sratlas.parse(["sin(" * 50_000 + "x0" + ")" * 50_000, "+", "x0"], strict=False)
    assert list(map(len, decoded(exact_texts(trees)))) == [250_002, 0, 2]
