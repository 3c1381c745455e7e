"""The adapter for pyoperon, which takes seeds as the population of a warm start."""

import math
import warnings
from collections.abc import Callable, Sequence
from types import FunctionType, SimpleNamespace
from typing import Any

import numpy as np
from sklearn.base import clone

from sratlas.engines import selection
from sratlas.engines.guide import Guide
from sratlas.engines.interface import FitOptions, FitResult
from sratlas_core.arrays import F64
from sratlas_core.dialects import DIALECTS
from sratlas_core.errors import InputError
from sratlas_core.trees import CONSTANT, Kind, Node, Symbol, Trees, operator, variable
from sratlas_proto.results import Hits, Seeds

PACKAGE, VERSIONS = "pyoperon", ">=0.6.2,<0.7"

_MEANING = DIALECTS["operon"].meaning


def fit(estimator: Any, guide: Guide, options: FitOptions, sample_weight: Any = None) -> FitResult:
    """Fit the estimator in one run, from seeds, and find each generation's matches on the way."""
    if options.diversity:
        raise InputError(
            "pyoperon cannot take the distance penalty: it scores each individual once, alone, "
            "while a mean distance changes with every generation; leave diversity out, or use "
            "its own sampled estimate with objectives=['r2', 'diversity']"
        )
    if sample_weight is not None:
        raise InputError("pyoperon takes no sample_weight")
    size = selection.seed_count(options.seed_fraction, estimator.population_size)
    settings, hits = estimator.get_params(), list[Hits]()
    seeds = _seed(estimator, guide, options, size) if size else None

    def watch(genotypes: Sequence[Any]) -> None:
        hits.extend(guide.watch(trees_of(genotypes, estimator), None)[: options.nearest])

    if options.nearest or guide.run is not None:
        if estimator.max_time is not None:  # the slow first query should not use up the run's time
            guide.watch(Trees.from_prefixes([[(variable(0), 1.0)]]), None, record=False)
        _fit_watched(estimator, guide.X, guide.y, watch)
    else:
        estimator.fit(guide.X, guide.y)
    estimator.set_params(**settings)
    return FitResult(trees_of([estimator.model_], estimator), seeds, hits)


def _fit_watched(estimator: Any, X: F64, y: F64, watch: Callable[[Sequence[Any]], None]) -> None:
    """Fit the estimator, and pass each generation's genotypes to `watch`.

    Operon's algorithms take a callback, but the estimator's `fit` gives them none. We run a copy
    of that method in which the name of the `pyoperon` module leads to algorithms that supply one.
    The run is then exactly the estimator's own, and other estimators in the process are untouched.
    """
    import pyoperon
    from pyoperon.sklearn import SymbolicRegressor

    errors: list[Exception] = []

    def with_callback(base: Any) -> type:
        def run(algorithm: Any, random: Any, _: None, threads: int, warm_start: bool) -> None:
            def report() -> None:
                try:
                    parents = algorithm.Individuals[: estimator.population_size]
                    watch([parent.Genotype for parent in parents])
                except Exception as error:
                    errors.append(error)
                    raise  # Operon ends the run, but drops the error

            base.Run(algorithm, random, report, threads, warm_start)
            if errors:
                raise errors.pop()

        return type(base.__name__, (base,), {"Run": run})

    names = "GeneticProgrammingAlgorithm", "NSGA2Algorithm"
    algorithms = {name: with_callback(getattr(pyoperon, name)) for name in names}
    module, plain = SimpleNamespace(**vars(pyoperon) | algorithms), SymbolicRegressor.fit
    copy = FunctionType(plain.__code__, plain.__globals__ | {"op": module})
    kind, watched = type(estimator), type("Watched", (SymbolicRegressor,), {"fit": copy})
    # A user's subclass comes first, so that its own `fit` reaches the copy through `super()`.
    estimator.__class__ = (
        watched if kind is SymbolicRegressor else type(kind.__name__, (kind, watched), {})
    )
    try:
        estimator.fit(X, y)
    finally:
        estimator.__class__ = kind


def trees_of(genotypes: Sequence[Any], estimator: Any) -> Trees:
    """Read a fitted estimator's trees, whose nodes are in reversed prefix order."""
    columns = {key: column for column, key in enumerate(estimator.variables_)}

    def read(node: Any) -> Node:
        if node.IsLeaf:
            return variable(columns[node.HashValue]) if node.IsVariable else CONSTANT, node.Value
        name = _MEANING(node.Name)
        return operator(name, node.Arity) if name else Symbol(Kind.OPAQUE, node.Name, node.Arity), 1

    return Trees.from_prefixes([read(node) for node in tree.Nodes[::-1]] for tree in genotypes)


def _seed(estimator: Any, guide: Guide, options: FitOptions, size: int) -> Seeds:
    """Give the estimator a first population that starts with seeds."""
    import pyoperon
    from pyoperon.sklearn import _KNOWN_SYMBOLS

    # A run of no generations checks the settings. It also gives a random population and an empty
    # pool of the right sizes, which matters because any other size aborts the process.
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
        lambda offered: guide.keep_their_fit(offered, outputs),
        max_length=min(
            estimator.max_length, math.inf if options.max_length is None else options.max_length
        ),
        max_depth=estimator.max_depth,
        operators=sorted(filter(None, types)),
        effort=options.effort,
        random_state=options.random_state,
        dialect="operon",
    )
    for individual, genotype in zip(start.individuals_, genotypes(seeds.trees), strict=False):
        individual.Genotype = genotype
    for individual in start.individuals_[estimator.population_size :]:
        individual.Genotype = start.individuals_[0].Genotype  # an empty tree in the pool can crash
    estimator.individuals_, estimator.is_fitted_ = start.individuals_, True
    estimator.warm_start = True
    return seeds
