"""pyoperon: seeds enter as the population of a warm start."""

import math
import time
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from sklearn.base import clone

from sratlas.engines import selection
from sratlas.engines.guide import Guide
from sratlas.engines.run import Plan, Run
from sratlas_core.arrays import F64
from sratlas_core.dialects import DIALECTS
from sratlas_core.errors import InputError
from sratlas_core.trees import CONSTANT, Kind, Node, Symbol, Trees, operator, variable
from sratlas_service.results import Hits, Seeds

PACKAGE, VERSIONS = "pyoperon", ">=0.6.2,<0.7"

_MEANING = DIALECTS["operon"].meaning


def fit(estimator: Any, guide: Guide, plan: Plan, sample_weight: Any = None) -> Run:
    if plan.diversity:
        raise InputError(
            "pyoperon cannot take the distance penalty: it scores each individual once, alone, "
            "while a mean distance changes with every generation; leave diversity out, or use "
            "its own sampled estimate with objectives=['r2', 'diversity']"
        )
    if sample_weight is not None:
        raise InputError("pyoperon takes no sample_weight")
    size = selection.seed_count(plan.seed_fraction, estimator.population_size)
    own, hits = estimator.get_params(), list[Hits]()
    seeds = _seed(estimator, guide, plan, size) if size else None
    if plan.nearest or guide.run is not None:
        for _ in _generations(estimator, guide, plan.random_state):
            genotypes = [one.Genotype for one in estimator.individuals_[: own["population_size"]]]
            hits += guide.watch(trees_of(genotypes, estimator), None)[: plan.nearest]
    else:
        estimator.fit(guide.X, guide.y)
    estimator.set_params(**own)
    return Run(trees_of([estimator.model_], estimator), seeds, hits)


def _generations(estimator: Any, guide: Guide, random_state: int) -> Iterator[None]:
    """Run by warm starts of one generation each, within the estimator's own limits."""
    generations, budget, seconds = (
        estimator.generations,
        estimator.max_evaluations,
        estimator.max_time,
    )
    deadline, random = time.monotonic() + (seconds or math.inf), np.random.default_rng(random_state)
    for generation in range(generations + 1):
        again = estimator.population_size * bool(generation)  # each start evaluates it anew
        estimator.set_params(
            generations=min(generation, 1),
            max_evaluations=budget + again,
            random_state=random,
            warm_start=True,
        )
        stats = estimator.fit(guide.X, guide.y).stats_
        stats["generations"] = generation
        budget -= stats["residual_evaluations"] + stats["jacobian_evaluations"] - again
        yield
        if budget <= 0 or time.monotonic() > deadline:
            return


def trees_of(genotypes: Sequence[Any], estimator: Any) -> Trees:
    """Read a fitted estimator's trees, whose nodes are in reversed prefix order."""
    columns = {key: column for column, key in enumerate(estimator.variables_)}

    def read(node: Any) -> Node:
        if node.IsLeaf:
            return variable(columns[node.HashValue]) if node.IsVariable else CONSTANT, node.Value
        name = _MEANING(node.Name)
        return operator(name, node.Arity) if name else Symbol(Kind.OPAQUE, node.Name, node.Arity), 1

    return Trees.from_prefixes([read(node) for node in tree.Nodes[::-1]] for tree in genotypes)


def _seed(estimator: Any, guide: Guide, plan: Plan, size: int) -> Seeds:
    import pyoperon
    from pyoperon.sklearn import _KNOWN_SYMBOLS

    # A run of no generations checks the settings, and gives a random population and an empty
    # pool of just the sizes without which a warm start aborts the process.
    start = clone(estimator).set_params(generations=0, optimizer_iterations=0)
    with warnings.catch_warnings(action="ignore"):
        start.fit(guide.X[:64], guide.y[:64])
    allowed = {name.strip() for name in estimator.allowed_symbols.split(",")}
    if estimator.symbolic_mode or not {"constant", "variable"} <= allowed:
        raise InputError(
            "seeds have variables and fitted constants, so they need both in allowed_symbols, "
            "and symbolic_mode=False"
        )
    # A type's own name tells what it computes; pyoperon's Fmin and Fmax are swapped.
    types = {_MEANING(pyoperon.Node(_KNOWN_SYMBOLS[s]).Name): _KNOWN_SYMBOLS[s] for s in allowed}
    hashes = list(start.variables_)

    def node(symbol: Symbol, value: float) -> Any:
        if symbol.kind == Kind.OPERATOR:
            return pyoperon.Node(types[symbol.name])
        if symbol.kind == Kind.CONSTANT:
            return pyoperon.Node.Constant(value)
        made = pyoperon.Node(pyoperon.NodeType.Variable, hashes[symbol.column])
        made.Value = value
        return made

    def genotypes(trees: Trees) -> list[Any]:
        nodes = ([node(*pair) for pair in trees.prefix(i)[::-1]] for i in range(len(trees)))
        return [pyoperon.Tree(tree).UpdateNodes() for tree in nodes]

    data, table = pyoperon.Dataset(np.asfortranarray(guide.X)), pyoperon.DispatchTable()

    def outputs(trees: Trees) -> F64:
        rows = pyoperon.Range(0, data.Rows)
        return np.array([pyoperon.Evaluate(table, g, data, rows) for g in genotypes(trees)], float)

    seeds = guide.seeds(
        size,
        outputs,
        max_length=min(
            estimator.max_length, math.inf if plan.max_length is None else plan.max_length
        ),
        max_depth=estimator.max_depth,
        operators=sorted(filter(None, types)),
        effort=plan.effort,
        random_state=plan.random_state,
        dialect="operon",
    )
    for individual, genotype in zip(start.individuals_, genotypes(seeds.trees), strict=False):
        individual.Genotype = genotype
    for individual in start.individuals_[estimator.population_size :]:
        individual.Genotype = start.individuals_[0].Genotype  # an empty tree in the pool can crash
    estimator.individuals_, estimator.is_fitted_ = start.individuals_, True
    estimator.warm_start = True
    return seeds
