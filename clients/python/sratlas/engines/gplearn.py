"""The adapter for gplearn, which has no hooks and so is run one generation at a time."""

from collections.abc import Iterable, Iterator, Sequence
from copy import deepcopy
from itertools import chain
from typing import Any

import numpy as np

from sratlas.engines import refining, selection
from sratlas.engines.guide import Guide
from sratlas.engines.interface import FitOptions, FitResult
from sratlas.engines.primitives import Primitive, Primitives
from sratlas_core.arrays import F64
from sratlas_core.errors import InputError
from sratlas_core.trees import CONSTANT, Kind, Trees, variable
from sratlas_proto.results import Hits, Seeds

PACKAGE, VERSIONS = "gplearn", ">=0.4.3,<0.5"
_PARSIMONY = 0.001
"""gplearn's default `parsimony_coefficient`."""


def fit(estimator: Any, guide: Guide, options: FitOptions, sample_weight: Any = None) -> FitResult:
    """Fit the estimator by warm starts, with seeding, refining and diversity control between."""
    weight = selection.WEIGHT if options.diversity is None else options.diversity
    size = selection.seed_count(options.seed_fraction, estimator.population_size)
    every = selection.RESEED_EVERY if options.reseed_every is None else options.reseed_every
    if size and estimator.const_range is None:
        raise InputError("seeds have fitted constants, which const_range=None forbids")
    if options.refine and estimator.const_range is None:
        raise InputError("refining adds fitted constants, which const_range=None forbids")
    settings = {
        name: getattr(estimator, name)
        for name in ("generations", "warm_start", "verbose", "random_state")
    }
    if settings["generations"] < 1:
        raise InputError(f"generations must be at least 1, not {settings['generations']}")
    seeds, best, hits = None, None, list[Hits]()
    state = options.random_state if settings["random_state"] is None else settings["random_state"]
    for generation in range(settings["generations"]):
        # Each start replays the draws of the generations before it, from the same state.
        vars(estimator).update(
            generations=generation + 1, warm_start=True, verbose=0, random_state=deepcopy(state)
        )
        estimator.fit(guide.X, guide.y, sample_weight)
        vars(estimator).update(settings)
        if generation == 0:
            primitives = primitives_of(estimator, guide.X)
            edits = size or options.refine
            editor = (
                _Editor(estimator, guide, primitives, options, sample_weight) if edits else None
            )
            seeds = editor.seed(size) if editor and size else None
        elif editor and size and best and selection.is_due(generation, every):
            editor.reseed(size, best, generation)
        if editor and options.refine:
            editor.refine()
        programs, sign = estimator._programs[-1], estimator._metric.sign
        if estimator.verbose:
            for details in [None, estimator.run_details_][generation > 0 :]:
                estimator._verbose_reporter(details)
        if weight or options.nearest or guide.run is not None:
            trees = opaque_trees(programs, primitives)
        if options.nearest or guide.run is not None:
            hits += guide.watch(trees, primitives)[: options.nearest]
        leader = _leader(programs, sign)
        # gplearn keeps no elite, so it could otherwise end with a worse model than its best seed.
        best = _leader([leader, best], sign) if best and (editor or weight) else leader
        done = sign * leader.raw_fitness_ >= sign * estimator.stopping_criteria
        if done or generation == settings["generations"] - 1:
            break
        if weight:
            distances = guide.mean_distance(primitives.labelled(trees), options.mode)
            penalise(estimator, guide.y, distances, weight)
    estimator._program = best
    guide.record_fitted(opaque_trees([best], primitives), primitives)
    model = primitives.trusted_anywhere(opaque_trees([best], primitives), guide.X)
    return FitResult(model, seeds, hits)


def penalise(estimator: Any, y: F64, distances: F64, weight: float) -> None:
    """Mix the mean distances into `fitness_`, which only gplearn's tournaments read.

    The default parsimony coefficient was not chosen with the units of y in mind. Each error is
    therefore divided by the error of predicting the mean, before the cost of length is added.
    """
    programs, metric = estimator._programs[-1], estimator._metric
    fitness, sign = np.array([program.fitness_ for program in programs], np.float64), metric.sign
    if estimator.parsimony_coefficient == _PARSIMONY and not metric.greater_is_better:
        unit = metric(y, np.full(len(y), y.mean()), np.ones(len(y)))
        if 0 < unit < np.inf:
            fitness = np.array(
                [p.raw_fitness_ / unit + _PARSIMONY * len(p.program) for p in programs]
            )
    quality = selection.ranked_quality(sign * fitness[:, None])
    scores = sign * selection.penalised(quality, distances, weight)
    for program, score in zip(programs, scores.tolist(), strict=True):
        program.fitness_ = score


def primitives_of(estimator: Any, X: F64 | None = None) -> Primitives:
    """Identify the functions of a fitted estimator, whose training rows are X."""
    functions = list({id(function): function for function in estimator._function_set}.values())
    names = [function.name for function in functions]
    if len(set(names)) < len(names):
        raise InputError(f"two functions in function_set are named {max(names, key=names.count)!r}")
    return Primitives([Primitive(f.name, f, (float,) * f.arity) for f in functions], False, X)


def trees_of(programs: Sequence[Any], primitives: Primitives) -> Trees:
    """Read programs, with our operators in place of the functions that equal them."""
    return primitives.trusted(opaque_trees(programs, primitives), None)


def opaque_trees(programs: Sequence[Any], primitives: Primitives) -> Trees:
    """Read programs at full precision. In a program's list, a Python int is a column."""
    flat = list(chain.from_iterable(program.program for program in programs))
    codes = {name: code for code, name in enumerate(primitives.symbols, 1)}
    first = len(codes) + 1
    read = [
        0 if isinstance(node, float) else first + node if type(node) is int else codes[node.name]
        for node in flat
    ]
    nodes, values = np.array(read, np.int32), np.ones(len(flat))
    constants = np.flatnonzero(nodes == 0)
    values[constants] = [flat[at] for at in constants.tolist()]
    columns = map(variable, range(nodes.max(initial=0) + 1 - first))
    lengths = [len(program.program) for program in programs]
    return Trees.from_arrays(
        [CONSTANT, *primitives.symbols.values(), *columns], nodes, values, lengths
    )


def _leader(programs: Sequence[Any], sign: int) -> Any:
    """Return the program with the best fitness before any penalty."""
    quality = sign * np.array([program.raw_fitness_ for program in programs], np.float64)
    return programs[int(np.where(np.isnan(quality), -np.inf, quality).argmax())]


class _Editor:
    """Puts seeds and refined programs into the latest generation of an estimator."""

    def __init__(
        self,
        estimator: Any,
        guide: Guide,
        primitives: Primitives,
        options: FitOptions,
        weights: Any,
    ) -> None:
        self._estimator, self._primitives, self._options = estimator, primitives, options
        self._X, self._y = X, y = guide.X, guide.y
        self._weights = np.broadcast_to(1.0 if weights is None else weights, len(y)).astype(float)
        self._guide = Guide(guide.atlas, X, y, weights=None if weights is None else self._weights)
        functions = primitives.for_seeds()
        self._functions, self._refiner = functions, refining.Refiner(self._guide, primitives)
        self._rules: dict[str, Any] = {
            "accept": lambda offered: primitives.agreeing(offered.trees, X, functions),
            "max_length": 50 if options.max_length is None else options.max_length,
            "operators": [operator.name for operator in functions],
            "effort": options.effort,
        }

    def seed(self, size: int) -> Seeds:
        """Put seeds at the start of the first generation."""
        seeds = self._guide.seeds(
            size,
            spares=not self._primitives.exact,
            max_depth=self._estimator.init_depth[1] + 1,  # gplearn counts edges
            random_state=self._options.random_state,
            **self._rules,
        )
        self._replace(range(len(seeds)), seeds.trees)
        return seeds

    def reseed(self, size: int, best: Any, generation: int) -> None:
        """Replace the worst programs by seeds that go on from them all, and from the best so far.

        gplearn limits the depth of its first generation only, so these seeds may have any depth.
        """
        programs, sign = self._estimator._programs[-1], self._estimator._metric.sign
        start = self._primitives.labelled(opaque_trees([best, *programs], self._primitives))
        state = self._options.random_state + generation
        seeds = self._guide.new_seeds(
            start, size, max_depth=None, random_state=state, **self._rules
        )
        quality = np.array([[sign * program.raw_fitness_] for program in programs], np.float64)
        self._replace(np.argsort(selection.ranked_quality(quality), stable=True).tolist(), seeds)

    def refine(self) -> None:
        """Fit the programs' constants, and keep each result that gplearn's own metric prefers.

        That metric may be any loss, with weights, and is computed with gplearn's own functions.
        """
        programs, sign = self._estimator._programs[-1], self._estimator._metric.sign
        places, trees = self._refiner.improved(
            opaque_trees(programs, self._primitives), self._functions, refining.STEPS,
            self._options.max_length, None,
        )  # fmt: skip
        for place, nodes in zip(places.tolist(), self._written(trees), strict=True):
            program = programs[place]
            before = dict(vars(program))
            self._rewrite(program, nodes)
            if not sign * program.raw_fitness_ > sign * before["raw_fitness_"]:
                vars(program).update(before)
        self._update_statistics()

    def _replace(self, places: Iterable[int], seeds: Trees) -> None:
        """Write seeds over the programs at these places."""
        for nodes, place in zip(self._written(seeds), places, strict=False):
            program = self._estimator._programs[-1][place]
            program.parents = program.parents and {"method": "Seed"}  # it has no parent to name
            self._rewrite(program, nodes)
        self._update_statistics()

    def _written(self, trees: Trees) -> Iterator[list[Any]]:
        """Yield each tree as the list of a program."""
        by_symbol = {self._primitives.symbols[f.name]: f for f in self._estimator._function_set}
        nodes = {operator: by_symbol[function] for operator, function in self._functions.items()}
        for tree in range(len(trees)):
            yield [
                nodes[s] if s.arity else s.column if s.kind == Kind.VARIABLE else value
                for s, value in trees.prefix(tree)
            ]

    def _rewrite(self, program: Any, nodes: list[Any]) -> None:
        """Give a program other nodes, and evaluate it as gplearn would."""
        X, y, weights = self._X, self._y, self._weights
        program.program, in_bag = nodes, np.ones(len(y), bool)
        if self._estimator.max_samples < 1:
            in_bag[program.get_all_indices()[1]] = False
            program.oob_fitness_ = program.raw_fitness(X, y, weights * ~in_bag)
        program.raw_fitness_ = program.raw_fitness(X, y, weights * in_bag)

    def _update_statistics(self) -> None:
        """Bring the penalised fitnesses and gplearn's record of the generation up to date."""
        estimator, programs = self._estimator, self._estimator._programs[-1]
        fitness, lengths = [p.raw_fitness_ for p in programs], [p.length_ for p in programs]
        automatic = estimator.parsimony_coefficient == "auto"
        parsimony = np.cov(lengths, fitness)[1, 0] / np.var(lengths) if automatic else None
        for program in programs:
            program.fitness_ = program.fitness(parsimony)
        leader = _leader(programs, estimator._metric.sign)
        statistics = {
            "average_length": np.mean(lengths),
            "average_fitness": np.mean(fitness),
            "best_length": leader.length_,
            "best_fitness": leader.raw_fitness_,
            "best_oob_fitness": getattr(leader, "oob_fitness_", np.nan),
        }
        for name, value in statistics.items():
            estimator.run_details_[name][-1] = value
