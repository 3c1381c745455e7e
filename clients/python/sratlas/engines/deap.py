"""DEAP: seeds for the user's own primitive set, and drop-in selection operators."""

import random
from collections.abc import Collection, Sequence
from itertools import chain, repeat
from numbers import Real
from operator import attrgetter
from typing import Any

import numpy as np

from sratlas.arguments import Columns
from sratlas.engines import selection
from sratlas.engines.guide import Guide, Where
from sratlas.engines.primitives import Primitive, Primitives
from sratlas.expressions import measure
from sratlas_core.arrays import F64
from sratlas_core.errors import InputError, unknown
from sratlas_core.trees import CONSTANT, MEASURES, MODES, Kind, Symbol, Trees, variable
from sratlas_service.results import Hits, Seeds

_NAME = attrgetter("name")


class DeapAdapter:
    """Joins a DEAP primitive set to an atlas, which is an `Atlas`, a path or HOST:PORT.

    X has a column for each of the set's arguments. Selection needs neither X nor y. Chance comes
    from the `random` module, as in DEAP's own operators.

    With `run`, generations are recorded under that name, counting from `generation`. They are the
    populations given to whichever of the two selections and `nearest` is called first.
    """

    def __init__(
        self,
        atlas: Where,
        pset: Any,
        X: Any = None,
        y: Any = None,
        columns: Columns = None,
        *,
        run: str | None = None,
        generation: int = 0,
    ) -> None:
        from deap import gp

        if not isinstance(pset, gp.PrimitiveSetTyped):
            raise InputError(f"pset must be a DEAP primitive set, not {type(pset).__name__}")
        self._pset, self._guide = pset, Guide(atlas, X, y, columns, run, generation)
        if X is not None and self._guide.X.shape[1] != len(pset.arguments):
            raise InputError(
                f"X has {self._guide.X.shape[1]} column(s), but the primitive set has "
                f"{len(pset.arguments)} argument(s)"
            )
        functions = [node for node in pset.mapping.values() if isinstance(node, gp.Primitive)]
        self._primitives = Primitives(
            [Primitive(f.name, f.arity, pset.context.get(f.name), f) for f in functions], True
        )
        self._arguments = [pset.mapping[name] for name in pset.arguments]
        inputs = {node.name: variable(column) for column, node in enumerate(self._arguments)}
        self._symbols = self._primitives.symbols | inputs
        self._recorder = ""
        self.seeds: Seeds | None = None
        """Those of the last call to `seed`, best first."""

    def seed[Individual](
        self,
        population: Sequence[Individual],
        fraction: float = selection.SEED_FRACTION,
        *,
        max_length: int = 50,
        max_height: int | None = 17,
        effort: float = selection.EFFORT,
        random_state: int | None = None,
    ) -> list[Individual]:
        """Return the population with its first `fraction` replaced by seeds, best first."""
        _check(population)
        size = selection.seed_count(fraction, len(population))
        if not size:
            return list(population)
        numeric = self._pset.ret
        nodes = self._primitives.nodes.items()
        operators = [name for name, node in nodes if {node.ret, *node.args} == {numeric}]
        if not operators or set(self._pset.ins) != {numeric}:
            raise InputError("seeds need arithmetic, with the inputs and the result of one type")
        self.seeds = self._guide.seeds(
            size,
            None
            if self._primitives.exact
            else lambda t: self._primitives.outputs(t, self._guide.X),
            max_length=max_length,
            max_depth=None if max_height is None else max_height + 1,
            operators=operators,
            effort=effort,
            random_state=random.getrandbits(63) if random_state is None else random_state,
        )
        kind: Any = type(population[0])
        seeds = [kind(self._nodes(self.seeds.trees, i)) for i in range(len(self.seeds))]
        return [*seeds, *population[len(seeds) :]]

    def select_tournament[Individual](
        self,
        individuals: Sequence[Individual],
        k: int,
        tournsize: int,
        fit_attr: str = "fitness",
        *,
        weight: float = selection.WEIGHT,
        mode: str = selection.DEAP_MODE,
        ranked: bool = True,
    ) -> list[Individual]:
        """Stand in for `tools.selTournament`, on (1 - weight)*quality + weight*mean distance.

        Quality is the fitness's rank, from 0 to 1, so its units do not matter. For a fitness
        that is already R², `ranked=False` takes it as it is.
        """
        weight, fitness = selection.share("weight", weight), _fitness(individuals, fit_attr)
        if tournsize < 1 or not individuals:
            raise InputError("a tournament needs individuals, and a tournsize of at least 1")
        self._track("tournament", individuals)
        quality = selection.ranked_quality(fitness) if ranked else fitness[:, 0]
        distance = self.mean_distance(individuals, mode) if weight else np.zeros(len(quality))
        scores = selection.penalised(quality, distance, weight)
        rivals = np.random.default_rng(random.getrandbits(64)).integers(
            len(scores), size=(k, tournsize)
        )
        winners = rivals[np.arange(k), scores[rivals].argmax(axis=1)]
        return [individuals[winner] for winner in winners.tolist()]

    def select_nsga2[Individual](
        self,
        individuals: Sequence[Individual],
        k: int,
        objective: str = selection.DEAP_MODE,
        *,
        nd: str = "standard",
    ) -> list[Individual]:
        """Stand in for `tools.selNSGA2`, with one more objective beside the fitness. Best first.

        "hybrid" and "structural" maximise the mean distance. "length", "depth",
        "visitation_length", "complexity" and "variables" are minimised. `nd` is accepted as in
        DEAP, where it chooses between two ways to the same fronts.
        """
        if objective not in MODES + MEASURES:
            raise InputError(unknown("objective", objective, MODES + MEASURES))
        fitness = _fitness(individuals)
        self._track("nsga2", individuals)
        if objective in MODES:
            second = self.mean_distance(individuals, objective)
        else:
            second = -measure(self.trees(individuals), objective)
        order, crowding = selection.nsga2(np.column_stack([fitness, second]))
        chosen: list[Any] = [individuals[i] for i in order[:k].tolist()]
        for individual, distance in zip(chosen, crowding[order[:k]].tolist(), strict=True):
            individual.fitness.crowding_dist = distance  # which selTournamentDCD reads
        return chosen

    def mean_distance(self, individuals: Sequence[Any], mode: str = selection.DEAP_MODE) -> F64:
        return self._guide.mean_distance(self.trees(individuals), mode)

    def nearest(
        self,
        individuals: Sequence[Any],
        k: int = 1,
        signed: bool = False,
        *,
        record: bool | None = None,
    ) -> Hits:
        """Find the nearest stored expressions on the training rows, whatever the primitives.

        `record` says whether these are the run's next generation. By default one alone is not.
        """
        trees = self.trees(individuals)
        if record is None:
            record = len(trees) > 1 and self._records("nearest")
        return self._guide.nearest(trees, self._primitives, k, signed, record)

    def trees(self, individuals: Sequence[Any]) -> Trees:
        """Convert individuals for any query, with their constants at full precision."""
        table = {symbol: code for code, symbol in enumerate([CONSTANT, *self._symbols.values()])}
        codes = {name: table[symbol] for name, symbol in self._symbols.items()}
        _check(individuals)
        flat = list(chain.from_iterable(individuals))
        nodes = np.fromiter(map(codes.get, map(_NAME, flat), repeat(0)), np.int32, len(flat))
        values, others = np.ones(len(flat)), np.flatnonzero(nodes == 0).tolist()
        found = [getattr(flat[at], "value", None) for at in others]
        if not set(map(type, found)) <= {float, int}:  # named constants, and anything else
            for i, (at, value) in enumerate(zip(others, found, strict=True)):
                found[i] = self._pset.context.get(value) if isinstance(value, str) else value
                if not isinstance(found[i], Real):
                    label = flat[at].name if value is None else str(value)
                    symbol = Symbol(Kind.OPAQUE, label, flat[at].arity)
                    nodes[at], found[i] = table.setdefault(symbol, len(table)), 1.0
        values[others] = found
        lengths = np.fromiter(map(len, individuals), np.int64, len(individuals))
        return Trees.from_arrays(list(table), nodes, values, lengths)

    def _records(self, method: str) -> bool:
        """Only one method records, so that a loop which calls several counts a generation once."""
        self._recorder = self._recorder or method
        return self._guide.run is not None and self._recorder == method

    def _track(self, method: str, individuals: Sequence[Any]) -> None:
        if self._records(method):
            self._guide.watch(self.trees(individuals), self._primitives)

    def _nodes(self, trees: Trees, tree: int) -> list[Any]:
        def node(symbol: Symbol, value: float) -> Any:
            if symbol.kind == Kind.VARIABLE:
                return self._arguments[symbol.column]
            return self._primitives.nodes[symbol.name] if symbol.arity else self._constant(value)

        return [node(*pair) for pair in trees.prefix(tree)]

    def _constant(self, value: float) -> Any:
        """Make one of the set's ephemeral constants if it has any, so that mutation finds it."""
        from deap import gp

        for kind in self._pset.terminals[self._pset.ret]:
            if isinstance(kind, type):
                constant: Any = object.__new__(kind)
                constant.value = value
                return constant
        return gp.Terminal(value, False, self._pset.ret)


def _check(individuals: Any) -> None:
    from deap import gp

    kinds = set(map(type, individuals)) if isinstance(individuals, Collection) else {type(None)}
    if not all(issubclass(kind, gp.PrimitiveTree) for kind in kinds):
        raise InputError(
            "expected a list of individuals that are each one gp.PrimitiveTree; "
            "for individuals with ADFs, pass their main trees"
        )


def _fitness(individuals: Sequence[Any], attribute: str = "fitness") -> F64:
    """Return (individuals, objectives), larger being better."""
    weighted = list(map(attrgetter(f"{attribute}.wvalues"), individuals))
    if not all(weighted):
        raise InputError(f"individual {weighted.index(())} has no fitness; evaluate it first")
    return np.array(weighted, np.float64) if weighted else np.zeros((0, 1))
