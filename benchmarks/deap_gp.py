"""An ordinary DEAP set-up for symbolic regression, shared by the benchmarks."""

import operator
import random
from functools import partial
from itertools import count, islice
from typing import Any

import numpy as np
from deap import base, gp

_LONGEST = 50


class Fitness(base.Fitness):
    weights = (1.0,)


class Individual(gp.PrimitiveTree):
    def __init__(self, nodes: Any) -> None:
        super().__init__(nodes)
        self.fitness = Fitness()


def protected_div(a: Any, b: Any) -> Any:
    return np.where(b == 0, 1.0, np.divide(a, b))


def primitive_set(columns: int) -> Any:
    pset = gp.PrimitiveSet("main", columns)
    for function in (operator.add, operator.sub, operator.mul, protected_div):
        pset.addPrimitive(function, 2)
    for function in (np.exp, np.log, np.sin, np.cos, np.square):
        pset.addPrimitive(function, 1)
    for copy in range(max(1, columns // 2)):  # so that a third of the leaves are constants
        pset.addEphemeralConstant(f"constant{copy}", partial(random.uniform, -5, 5))
    return pset


def random_population(pset: Any, size: int, heights: tuple[int, int] = (2, 6)) -> list[Individual]:
    trees = (gp.genHalfAndHalf(pset, *heights) for _ in count())
    return [Individual(tree) for tree in islice((t for t in trees if len(t) <= _LONGEST), size)]


def offspring(parents: list[Individual], pset: Any) -> list[Individual]:
    """Cross pairs over, then mutate a quarter. A child that is too long is its parent's copy."""
    children = [Individual(parent) for parent in parents]
    for first, second in zip(children[::2], children[1::2], strict=False):
        gp.cxOnePointLeafBiased(first, second, 0.1)
    for child in children:
        chance = random.random()
        if chance < 0.08:
            gp.mutUniform(child, partial(gp.genGrow, min_=0, max_=2), pset)
        elif chance < 0.16:
            gp.mutNodeReplacement(child, pset)
        elif chance < 0.25 and (at := [i for i, n in enumerate(child) if "constant" in n.name]):
            index = random.choice(at)
            value, child[index] = child[index].value, type(child[index])()
            child[index].value = value + random.gauss(0, 0.3)
    return [
        child if len(child) <= _LONGEST else Individual(parent)
        for child, parent in zip(children, parents, strict=True)
    ]
