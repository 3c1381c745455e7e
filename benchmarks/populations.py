"""Individuals to time the queries on."""

import random

import numpy as np
from gplearn.genetic import SymbolicRegressor

from benchmarks.problems import keijzer4
from sratlas_core.arrays import F64
from sratlas_core.trees import CONSTANT, Node, Trees, operator, variable

X = np.linspace(0, 10, 200)[:, None]
Y = keijzer4(X[:, 0])


def random_trees(count: int) -> Trees:
    """Trees of 3 to 100 nodes over ten variables."""
    source = random.Random(0)

    def grown(size: int) -> list[Node]:
        if size == 1:
            leaf = (variable(source.randrange(10)), 1.0)
            return [(CONSTANT, source.random()) if source.random() < 0.3 else leaf]
        if size == 2 or source.random() < 0.2:
            return [(operator(source.choice(["sin", "cos", "exp", "log"])), 1.0), *grown(size - 1)]
        left, name = source.randint(1, size - 2), source.choice(["add", "sub", "mul", "div"])
        return [(operator(name), 1.0), *grown(left), *grown(size - 1 - left)]

    return Trees.from_prefixes(grown(source.randint(3, 100)) for _ in range(count))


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
