"""The adapter for pyoperon, which takes seeds as the population of a warm start."""

import math
import warnings
from collections.abc import Callable, Sequence
from itertools import count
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

type _Fitness = Callable[[Any], list[float]]
"""Computes an individual's objectives as the run does. Smaller is better."""


def fit(estimator: Any, guide: Guide, options: FitOptions, sample_weight: Any = None) -> FitResult:
    """Fit the estimator in one run, from seeds, and find each generation's matches on the way."""
    if options.diversity:
        raise InputError(
            "pyoperon cannot take the distance penalty: it scores each individual once, alone, "
            "while a mean distance changes with every generation; leave diversity out, or use "
            "its own sampled estimate with objectives=['r2', 'diversity']"
        )
    if options.refine:
        raise InputError(
            "pyoperon fits constants by itself; leave refine out, and set its optimizer_iterations"
        )
    if sample_weight is not None:
        raise InputError("pyoperon takes no sample_weight")
    size = selection.seed_count(options.seed_fraction, estimator.population_size)
    settings, hits = estimator.get_params(), list[Hits]()
    seeder = _Seeder(estimator, guide, options) if size else None
    seeds = seeder.seed(size) if seeder else None
    every = (options.reseed_every or 0) if seeder else 0
    watching, generations = options.nearest or guide.run is not None, count()

    def after_generation(individuals: Any, fitness: _Fitness) -> None:
        generation = next(generations)
        if seeder and selection.is_due(generation, every):
            seeder.reseed(size, individuals, fitness, generation)
        if watching:
            genotypes = [parent.Genotype for parent in individuals[: estimator.population_size]]
            hits.extend(guide.watch(trees_of(genotypes, estimator), None)[: options.nearest])

    if watching and estimator.max_time is not None:
        # The slow first query should not use up the run's time.
        guide.watch(Trees.from_prefixes([[(variable(0), 1.0)]]), None, record=False)
    if watching or every:
        _fit_watched(estimator, guide.X, guide.y, after_generation)
    else:
        estimator.fit(guide.X, guide.y)
    estimator.set_params(**settings)
    model = trees_of([estimator.model_], estimator)  # no generation has its linear scaling
    guide.record_fitted(model, None)
    return FitResult(model, seeds, hits)


def _fit_watched(estimator: Any, X: F64, y: F64, watch: Callable[[Any, _Fitness], None]) -> None:
    """Fit the estimator, and call `watch` after each generation.

    It is given the run's individuals, with the parents first, and may assign to their places.

    Operon's algorithms take a callback, but the estimator's `fit` gives them none. We run a copy
    of that method in which the name of the `pyoperon` module leads to algorithms that supply one.
    The run is then exactly the estimator's own, and other estimators in the process are untouched.
    """
    import pyoperon
    from pyoperon.sklearn import SymbolicRegressor

    errors: list[Exception] = []
    evaluators: list[Any] = []

    def new_evaluator(*arguments: Any) -> Any:
        evaluators.append(SymbolicRegressor._init_evaluator(*arguments))
        return evaluators[-1]

    def with_callback(base: Any) -> type:
        def run(algorithm: Any, random: Any, _: None, threads: int, warm_start: bool) -> None:
            def fitness(individual: Any) -> list[float]:
                return [evaluator(random, individual)[0] for evaluator in evaluators]

            def report() -> None:
                try:
                    watch(algorithm.Individuals, fitness)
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
    methods = {"fit": copy, "_init_evaluator": staticmethod(new_evaluator)}
    kind, watched = type(estimator), type("Watched", (SymbolicRegressor,), methods)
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


class _Seeder:
    """Makes seeds for an estimator, and writes them as its trees."""

    def __init__(self, estimator: Any, guide: Guide, options: FitOptions) -> None:
        import pyoperon
        from pyoperon.sklearn import _KNOWN_SYMBOLS

        self._estimator, self._guide, self._state = estimator, guide, options.random_state
        # A run of no generations checks the settings. It also gives a random population and an
        # empty pool of the right sizes, which matters because any other size aborts the process.
        self._blank = clone(estimator).set_params(generations=0, optimizer_iterations=0)
        with warnings.catch_warnings(action="ignore"):
            self._blank.fit(guide.X[:64], guide.y[:64])
        allowed = {name.strip() for name in estimator.allowed_symbols.split(",")}
        if estimator.symbolic_mode or not {"constant", "variable"} <= allowed:
            raise InputError(
                "seeds have variables and fitted constants, so they need both in allowed_symbols, "
                "and symbolic_mode=False"
            )
        # A type's own name tells what it computes; pyoperon's Fmin and Fmax are swapped.
        types = (_KNOWN_SYMBOLS[name] for name in allowed)
        self._types = {_MEANING(pyoperon.Node(kind).Name): kind for kind in types}
        self._hashes = list(self._blank.variables_)
        self._data = pyoperon.Dataset(np.asfortranarray(guide.X))
        longest = math.inf if options.max_length is None else options.max_length
        self._rules: dict[str, Any] = {
            "accept": lambda offered: guide.keep_their_fit(offered, self._outputs),
            "max_length": min(estimator.max_length, longest),
            "max_depth": estimator.max_depth,
            "operators": sorted(filter(None, self._types)),
            "effort": options.effort,
            "dialect": "operon",
        }

    def seed(self, size: int) -> Seeds:
        """Give the estimator a first population that starts with seeds."""
        estimator, individuals = self._estimator, self._blank.individuals_
        seeds = self._guide.seeds(size, random_state=self._state, **self._rules)
        for individual, genotype in zip(individuals, self._genotypes(seeds.trees), strict=False):
            individual.Genotype = genotype
        for individual in individuals[estimator.population_size :]:
            individual.Genotype = individuals[0].Genotype  # an empty tree in the pool can crash
        estimator.individuals_, estimator.is_fitted_ = individuals, True
        estimator.warm_start = True
        return seeds

    def reseed(self, size: int, individuals: Any, fitness: _Fitness, generation: int) -> None:
        """Replace the parents that are worst in the first objective by new seeds."""
        parents = list(individuals[: self._estimator.population_size])
        start = trees_of([parent.Genotype for parent in parents], self._estimator)
        state = self._state + generation
        seeds = self._guide.new_seeds(start, size, random_state=state, **self._rules)
        worst = np.argsort([parent.GetFitness(0) for parent in parents], stable=True)[::-1]
        for place, genotype in zip(worst.tolist(), self._genotypes(seeds), strict=False):
            parents[place].Genotype = genotype
            objectives = fitness(parents[place])
            if objectives and all(map(math.isfinite, objectives)):
                for objective, value in enumerate(objectives):
                    parents[place].SetFitness(value, objective)
                individuals[place] = parents[place]  # reading gave a copy

    def _genotypes(self, trees: Trees) -> list[Any]:
        import pyoperon

        def node(symbol: Symbol, value: float) -> Any:
            if symbol.kind == Kind.OPERATOR:
                made = pyoperon.Node(self._types[symbol.name])
                made.Arity = symbol.arity
                return made
            if symbol.kind == Kind.CONSTANT:
                return pyoperon.Node.Constant(value)
            made = pyoperon.Node(pyoperon.NodeType.Variable, self._hashes[symbol.column])
            made.Value = value
            return made

        nodes = ([node(*pair) for pair in trees.prefix(i)[::-1]] for i in range(len(trees)))
        return [pyoperon.Tree(tree).UpdateNodes() for tree in nodes]

    def _outputs(self, trees: Trees) -> F64:
        import pyoperon

        table, rows = pyoperon.DispatchTable(), pyoperon.Range(0, self._data.Rows)
        outputs = [pyoperon.Evaluate(table, g, self._data, rows) for g in self._genotypes(trees)]
        return np.array(outputs, float)
