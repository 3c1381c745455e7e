"""Individuals to time the queries on."""

import random

import numpy as np
from gplearn.genetic import SymbolicRegressor

from benchmarks.problems import keijzer4
from sratlas_core.arrays import F64
from sratlas_core.trees import CONSTANT, Trees, operator, variable

X = np.linspace(0, 10, 200)[:, None]
Y = keijzer4(X[:, 0])
PROTECTED = "sin", "cos", "sqrtabs", "gplearn_log", "add", "sub", "mul", "gplearn_div"


def random_trees(count: int, variables: int = 10, protected: bool = False) -> Trees:
    """Trees of 3 to 100 nodes. They have up to 5,000 shapes, and each draws its own labels."""
    source, chance = random.Random(0), np.random.default_rng(0)

    def arities(size: int) -> list[int]:
        if size == 1:
            return [0]
        if size == 2 or source.random() < 0.2:
            return [1, *arities(size - 1)]
        left = source.randint(1, size - 2)
        return [2, *arities(left), *arities(size - 1 - left)]

    shapes = [arities(source.randint(3, 100)) for _ in range(min(count, 5000))]
    lengths = np.resize([len(shape) for shape in shapes], count)
    nodes = np.resize(np.concatenate(shapes).astype(np.int8), lengths.sum())
    names = PROTECTED if protected else ("sin", "cos", "exp", "log", "add", "sub", "mul", "div")
    symbols = [*map(operator, names), CONSTANT, *map(variable, range(variables))]
    leaves = np.flatnonzero(nodes == 0)
    nodes = 4 * (nodes - 1) + chance.integers(4, size=len(nodes), dtype=np.int8)
    constant = chance.random(len(leaves)) < 0.3
    nodes[leaves] = np.where(constant, 8, 9 + chance.integers(variables, size=len(leaves)))
    values = np.ones(len(nodes))
    values[leaves[constant]] = chance.random(constant.sum())
    return Trees.from_arrays(symbols, nodes, values, lengths)


def gp_outputs(rows: F64) -> F64:
    """Return 1,000 distinct outputs that vary, drawn from ten generations of a gplearn run."""
    functions = ("add", "sub", "mul", "div", "sin", "cos", "log")
    engine = SymbolicRegressor(
        function_set=functions,
        tournament_size=5,
        metric="pearson",
        stopping_criteria=1,
        warm_start=True,
        random_state=0,
    )
    outputs = []
    for generation in range(1, 11):
        programs = engine.set_params(generations=generation).fit(X, Y)._programs[-1]
        outputs += [program.execute(rows) for program in programs]
    distinct = np.unique(outputs, axis=0)
    return np.random.default_rng(0).permutation(distinct[distinct.std(axis=1) > 1e-6])[:1000]
