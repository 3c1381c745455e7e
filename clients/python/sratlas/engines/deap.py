"""The adapter for DEAP: seeds for the user's own primitive set, and selection operators."""

import math
import random
from collections.abc import Sequence
from operator import attrgetter
from typing import Any

import numpy as np

from sratlas.arguments import Columns
from sratlas.atlas import Atlas
from sratlas.engines import refining, selection
from sratlas.engines.deap_trees import Converter, check_individuals
from sratlas.engines.guide import AtlasLocation, Guide
from sratlas.expressions import measure
from sratlas_core.arrays import F64
from sratlas_core.errors import InputError, unknown
from sratlas_core.trees import MEASURES, MODES, Symbol, Trees
from sratlas_proto.results import Hits, Seeds


class DeapAdapter:
    """Connect a DEAP primitive set to an atlas.

    The adapter finds out what each primitive computes by calling it, so names do not matter. Its
    random choices come from the `random` module, as those of DEAP's own operators do.

    Parameters
    ----------
    atlas : Atlas, path or str
        An open atlas, the path of one, or a server's HOST:PORT.
    pset : gp.PrimitiveSet or gp.PrimitiveSetTyped
        The primitive set of the individuals.
    X : array-like of shape (rows, columns), optional
        The training rows, with one column for each of the set's arguments.
    y : array-like of shape (rows,), optional
        The target. Selection and distances need neither X nor y.
    columns : int, str or a list of them, optional
        The columns of X that stand for the atlas's variables in `nearest`. By default all
        columns count, and `map` is the atlas of the table unless the given one has as many.
    run : str, optional
        A name under which the atlas records each generation's nearest expressions. Of the two
        selections and `nearest`, only the method that you call first records, so that a loop which
        calls several of them counts each generation once.
    generation : int, default 0
        The number of the first recorded generation, for a run that is being resumed.
    sample_weight : array-like of shape (rows,), optional
        How much each row's squared error counts when seeds and constants are fitted.

    Attributes
    ----------
    seeds : Seeds or None
        The seeds from the last call to `seed`, best first.

    Examples
    --------
    >>> from deap import gp
    >>> from sratlas.engines import DeapAdapter
    >>> pset = gp.PrimitiveSet("main", 1)
    >>> pset.addPrimitive(np.add, 2)
    >>> pset.addPrimitive(np.multiply, 2)
    >>> texts = ["add(ARG0, ARG0)", "multiply(ARG0, ARG0)", "ARG0"]
    >>> trees = [gp.PrimitiveTree.from_string(text, pset) for text in texts]
    >>> sratlas.to_text(DeapAdapter("default.atlas", pset).trees(trees))
    ['x0 + x0', 'x0*x0', 'x0']
    """

    def __init__(
        self,
        atlas: AtlasLocation,
        pset: Any,
        X: Any = None,
        y: Any = None,
        columns: Columns = None,
        *,
        run: str | None = None,
        generation: int = 0,
        sample_weight: Any = None,
    ) -> None:
        from deap import gp

        if not isinstance(pset, gp.PrimitiveSetTyped):
            raise InputError(f"pset must be a DEAP primitive set, not {type(pset).__name__}")
        self._guide = Guide(atlas, X, y, columns, run, generation, weights=sample_weight)
        if X is not None and self._guide.X.shape[1] != len(pset.arguments):
            raise InputError(
                f"X has {self._guide.X.shape[1]} column(s), but the primitive set has "
                f"{len(pset.arguments)} argument(s)"
            )
        if pset.arguments != [f"ARG{i}" for i in range(len(pset.arguments))]:
            self._guide.names = self._guide.names or list(pset.arguments)
        self._converter = Converter(pset, self._guide.training_rows)
        self._primitives = self._converter.primitives
        self._refiner = refining.Refiner(self._guide, self._primitives)
        self._recorder, self._reseed_calls = "", 0
        self.seeds: Seeds | None = None

    @property
    def map(self) -> Atlas:
        """The atlas on which `nearest` matches and runs are recorded, built if need be.

        Examples
        --------
        >>> from deap import gp
        >>> from sratlas.engines import DeapAdapter
        >>> atlas, x = sratlas.open("default.atlas"), np.linspace(1, 2, 20)
        >>> DeapAdapter(atlas, gp.PrimitiveSet("main", 1), x, x * x).map is atlas
        True
        """
        return self._guide.map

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
        """Replace the first individuals of a population by seeds, which are fitted to X and y.

        Parameters
        ----------
        population : list of gp.PrimitiveTree
            The first population. It is not changed.
        fraction : float, default 0.05
            The share of the population to replace.
        max_length : int, default 50
            The most nodes in a seed.
        max_height : int or None, default 17
            The greatest height of a seed, as DEAP counts it. None sets no limit.
        effort : float, default 0.25
            How much work is spent on the search for seeds. Its time grows in proportion.
        random_state : int, optional
            Makes the seeds repeatable. By default it is drawn from the `random` module.

        Returns
        -------
        list
            The seeds, best first and not yet evaluated, followed by the rest of the population.

        Examples
        --------
        >>> from deap import gp
        >>> from sratlas.engines import DeapAdapter
        >>> pset = gp.PrimitiveSet("main", 1)
        >>> pset.addPrimitive(np.add, 2)
        >>> pset.addPrimitive(np.multiply, 2)
        >>> texts = ["add(ARG0, ARG0)", "multiply(ARG0, ARG0)", "ARG0"]
        >>> trees = [gp.PrimitiveTree.from_string(text, pset) for text in texts]
        >>> X = np.linspace(1, 3, 50)
        >>> adapter = DeapAdapter("default.atlas", pset, X, 3 * X**2)
        >>> population = adapter.seed(trees, fraction=0.3, random_state=0)
        >>> round(float(gp.compile(population[0], pset)(2.0)), 3)
        12.0
        """
        check_individuals(population)
        size = selection.seed_count(fraction, len(population))
        if not size:
            return list(population)
        functions = self._converter.seed_functions()
        self.seeds = self._guide.seeds(
            size,
            spares=not self._primitives.exact,
            **self._rules(functions, max_length, max_height, effort, random_state),
        )
        kind: Any = type(population[0])
        seeds = [kind(nodes) for nodes in self._converter.write(self.seeds.trees, functions)]
        return [*seeds, *population[len(seeds) :]]

    def reseed[Individual](
        self,
        population: Sequence[Individual],
        every: int | None = selection.RESEED_EVERY,
        fraction: float = selection.SEED_FRACTION,
        *,
        max_length: int = 50,
        max_height: int | None = 17,
        effort: float = selection.EFFORT,
        random_state: int | None = None,
    ) -> list[Individual]:
        """Every few generations, put new seeds that go on from a population into it.

        Call it once in each generation, just before you evaluate the offspring. Once a seed has
        fitted exactly, or the server has gone, no more are asked for.

        Parameters
        ----------
        population : list of gp.PrimitiveTree
            The current individuals, evaluated or not. It is not changed.
        every : int or None, default 5
            Only every so many calls ask for seeds, and the others return the population as it is.
            With 1, each call asks, and with None, none does.
        fraction, max_length, max_height, effort, random_state
            As for `seed`.

        Returns
        -------
        list
            The population, with seeds that are not yet evaluated in some places. They replace the
            last individuals that have no fitness, and then the least fit, so an elite is kept.

        Examples
        --------
        >>> from deap import gp
        >>> from sratlas.engines import DeapAdapter
        >>> pset = gp.PrimitiveSet("main", 1)
        >>> pset.addPrimitive(np.add, 2)
        >>> pset.addPrimitive(np.multiply, 2)
        >>> texts = ["add(ARG0, ARG0)", "multiply(ARG0, ARG0)", "ARG0"]
        >>> trees = [gp.PrimitiveTree.from_string(text, pset) for text in texts]
        >>> X = np.linspace(1, 3, 50)
        >>> adapter = DeapAdapter("default.atlas", pset, X, 3 * X**2)
        >>> population = adapter.reseed(trees, every=1, fraction=0.3, random_state=0)
        >>> round(float(gp.compile(population[-1], pset)(2.0)), 3)
        12.0
        """
        check_individuals(population)
        size, renewed = selection.seed_count(fraction, len(population)), list(population)
        interval = selection.as_interval("every", every)
        self._reseed_calls += 1
        if not (size and selection.is_due(self._reseed_calls, interval)):
            return renewed
        functions = self._converter.seed_functions()
        rules = self._rules(functions, max_length, max_height, effort, random_state)
        seeds = self._guide.new_seeds(self._labelled(population), size, **rules)
        kind: Any = type(population[0])
        written = self._converter.write(seeds, functions) if len(seeds) else []
        for place, nodes in zip(_least_needed(population), written, strict=False):
            renewed[place] = kind(nodes)
        return renewed

    def refine[Individual](
        self,
        individuals: Sequence[Individual],
        *,
        max_length: int | None = None,
        max_height: int | None = 17,
        steps: int = refining.STEPS,
    ) -> list[Individual]:
        """Fit the constants of individuals to X and y by least squares, with linear scaling.

        Call it once in each generation, just before you evaluate the offspring. An individual
        stays as it is if it does not improve, if the up to four nodes for scaling would take it
        past a limit, or if your own functions would not give the values that were fitted.

        Parameters
        ----------
        individuals : list of gp.PrimitiveTree
            The individuals, evaluated or not. They are not changed.
        max_length : int, optional
            The most nodes that an individual may grow to.
        max_height : int or None, default 17
            The greatest height that it may grow to, as DEAP counts it. None sets no limit.
        steps : int, default 10
            The most Levenberg-Marquardt steps in a fit.

        Returns
        -------
        list
            The individuals in order. Each that improved is a new one, and is not yet evaluated.

        Examples
        --------
        >>> from deap import gp
        >>> from sratlas.engines import DeapAdapter
        >>> pset = gp.PrimitiveSet("main", 1)
        >>> pset.addPrimitive(np.add, 2)
        >>> pset.addPrimitive(np.multiply, 2)
        >>> tree = gp.PrimitiveTree.from_string("multiply(ARG0, add(ARG0, 1.0))", pset)
        >>> X = np.linspace(1, 3, 50)
        >>> [refined] = DeapAdapter("default.atlas", pset, X, 3 * X * (X + 2)).refine([tree])
        >>> round(float(gp.compile(refined, pset)(2.0)), 3)
        24.0
        """
        functions, renewed = self._converter.seed_functions(), list(individuals)
        max_depth = None if max_height is None else max_height + 1
        places, trees = self._refiner.improved(
            self._converter.read(individuals), functions, steps, max_length, max_depth
        )
        if len(trees) and not self._primitives.exact:
            agreeing = self._primitives.agreeing(trees, self._guide.X, functions)
            places, trees = places[agreeing], trees[agreeing]
        for place, nodes in zip(places, self._converter.write(trees, functions), strict=True):
            kind: Any = type(renewed[place])
            renewed[place] = kind(nodes)
        return renewed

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
        """Select by tournaments on quality and diversity, in place of `tools.selTournament`.

        A tournament is won by the largest (1 - weight)*quality + weight*mean distance. An
        individual whose fitness is NaN or infinitely bad, or violates a constraint, loses to all
        others.

        Parameters
        ----------
        individuals : list of gp.PrimitiveTree
            The evaluated population.
        k : int
            How many individuals to select.
        tournsize : int
            How many individuals meet in each tournament.
        fit_attr : str, default "fitness"
            The attribute that holds an individual's fitness.
        weight : float, default 0.5
            The weight of the mean distance, from 0 to 1. With 0, this is DEAP's own tournament.
        mode : {"hybrid", "structural"}, default "hybrid"
            Whether distances compare the values of constants, or ignore them.
        ranked : bool, default True
            Whether quality is the rank of the fitness, from 0 to 1, so that its units do not
            matter. Pass False to use the fitness itself, if it is already an R².

        Returns
        -------
        list
            The winners, which are not copied.

        Examples
        --------
        >>> from deap import base, gp
        >>> from sratlas.engines import DeapAdapter
        >>> pset = gp.PrimitiveSet("main", 1)
        >>> pset.addPrimitive(np.add, 2)
        >>> pset.addPrimitive(np.multiply, 2)
        >>> texts = ["add(ARG0, ARG0)", "multiply(ARG0, ARG0)", "ARG0"]
        >>> trees = [gp.PrimitiveTree.from_string(text, pset) for text in texts]
        >>> class Error(base.Fitness):
        ...     weights = (-1.0,)
        >>> for tree, error in zip(trees, [0.5, 0.1, 0.9]):
        ...     tree.fitness = Error((error,))
        >>> adapter = DeapAdapter("default.atlas", pset)
        >>> print(adapter.select_tournament(trees, k=1, tournsize=100, weight=0.1)[0])
        multiply(ARG0, ARG0)
        """
        weight, fitness = selection.as_fraction("weight", weight), _fitness(individuals, fit_attr)
        if tournsize < 1 or not individuals:
            raise InputError("a tournament needs individuals, and a tournsize of at least 1")
        recording, distance = self._records("tournament"), np.zeros(len(individuals))
        if weight or recording:
            trees = self._labelled(individuals, recording)
            distance = self._guide.mean_distance(trees, mode) if weight else distance
        quality = selection.ranked_quality(fitness) if ranked else fitness[:, 0]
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
        """Select by NSGA-II with one objective beside the fitness, in place of `tools.selNSGA2`.

        An individual whose fitness is NaN or infinitely bad, or violates a constraint, comes last.

        Parameters
        ----------
        individuals : list of gp.PrimitiveTree
            The evaluated population.
        k : int
            How many individuals to select.
        objective : str, default "hybrid"
            With "hybrid" or "structural", the mean distance in that mode is maximised. With
            "length", "depth", "visitation_length", "complexity" or "variables", that size is
            minimised.
        nd : str, default "standard"
            Has no effect. In DEAP it chooses between two algorithms that find the same fronts.

        Returns
        -------
        list
            The selected individuals, best first. Each has its `fitness.crowding_dist` set.

        Examples
        --------
        >>> from deap import base, gp
        >>> from sratlas.engines import DeapAdapter
        >>> pset = gp.PrimitiveSet("main", 1)
        >>> pset.addPrimitive(np.add, 2)
        >>> pset.addPrimitive(np.multiply, 2)
        >>> texts = ["add(ARG0, ARG0)", "multiply(ARG0, ARG0)", "ARG0"]
        >>> trees = [gp.PrimitiveTree.from_string(text, pset) for text in texts]
        >>> class Error(base.Fitness):
        ...     weights = (-1.0,)
        >>> for tree, error in zip(trees, [0.5, 0.1, 0.9]):
        ...     tree.fitness = Error((error,))
        >>> adapter = DeapAdapter("default.atlas", pset)
        >>> [str(tree) for tree in adapter.select_nsga2(trees, k=2, objective="length")]
        ['multiply(ARG0, ARG0)', 'ARG0']
        """
        if objective not in MODES + MEASURES:
            raise InputError(unknown("objective", objective, MODES + MEASURES))
        fitness = _fitness(individuals)
        trees = self._labelled(individuals, self._records("nsga2"))
        if objective in MODES:
            second = self._guide.mean_distance(trees, objective)
        else:
            second = -measure(trees, objective)
        order, crowding = selection.nsga2(np.column_stack([fitness, second]))
        chosen: list[Any] = [individuals[i] for i in order[:k].tolist()]
        for individual, distance in zip(chosen, crowding[order[:k]].tolist(), strict=True):
            individual.fitness.crowding_dist = distance  # which selTournamentDCD reads
        return chosen

    def mean_distance(self, individuals: Sequence[Any], mode: str = selection.DEAP_MODE) -> F64:
        """Measure how far each individual is from the others, by the subtrees that they share.

        Parameters
        ----------
        individuals : list of gp.PrimitiveTree
            The population.
        mode : {"hybrid", "structural"}, default "hybrid"
            Whether distances compare the values of constants, or ignore them.

        Returns
        -------
        ndarray of shape (individuals,)
            Each individual's mean distance to the others, from 0 to 1.

        Examples
        --------
        >>> from deap import gp
        >>> from sratlas.engines import DeapAdapter
        >>> pset = gp.PrimitiveSet("main", 1)
        >>> pset.addPrimitive(np.add, 2)
        >>> pset.addPrimitive(np.multiply, 2)
        >>> texts = ["add(ARG0, ARG0)", "multiply(ARG0, ARG0)", "ARG0"]
        >>> trees = [gp.PrimitiveTree.from_string(text, pset) for text in texts]
        >>> DeapAdapter("default.atlas", pset).mean_distance(trees).round(2)
        array([0.42, 0.42, 0.5 ])
        """
        return self._guide.mean_distance(self._labelled(individuals), mode)

    def nearest(
        self,
        individuals: Sequence[Any],
        k: int = 1,
        signed: bool = False,
        *,
        record: bool | None = None,
    ) -> Hits:
        """Find the stored expressions that behave most like each individual on the training rows.

        Unless every primitive equals one of our operators, your own functions compute the outputs.

        Parameters
        ----------
        individuals : list of gp.PrimitiveTree
            The individuals to look up.
        k : int, default 1
            How many matches to find for each.
        signed : bool, default False
            Whether a match must correlate positively. By default a mirror image matches too.
        record : bool, optional
            Whether to record the matches as the run's next generation. By default they are
            recorded if there are several individuals, and no selection is recording already.

        Returns
        -------
        Hits
            The matches, as from `Atlas.nearest`.

        Examples
        --------
        >>> from deap import gp
        >>> from sratlas.engines import DeapAdapter
        >>> pset = gp.PrimitiveSet("main", 1)
        >>> pset.addPrimitive(np.add, 2)
        >>> pset.addPrimitive(np.multiply, 2)
        >>> texts = ["add(ARG0, ARG0)", "multiply(ARG0, ARG0)", "ARG0"]
        >>> trees = [gp.PrimitiveTree.from_string(text, pset) for text in texts]
        >>> adapter = DeapAdapter("default.atlas", pset, np.linspace(-2, 3, 50))
        >>> hits = adapter.nearest(trees)
        >>> bool((abs(hits.correlation) > 0.999).all())
        True
        """
        trees = self._converter.read(individuals)
        if record is None:
            record = len(trees) > 1 and self._records("nearest")
        return self._guide.nearest(trees, self._primitives, k, signed, record)

    def trees(self, individuals: Sequence[Any]) -> Trees:
        """Convert individuals to trees, for printing, evaluating or any query of an atlas.

        A primitive that equals one of our operators becomes that operator. One that only resembles
        an operator, such as a division with a guard of its own, becomes it at the nodes where the
        two agree on every training row. Any other keeps its name, with a prime, and has no values.

        Parameters
        ----------
        individuals : list of gp.PrimitiveTree
            The individuals to convert.

        Returns
        -------
        Trees
            One tree for each individual, with its constants at full precision.

        Examples
        --------
        >>> from deap import gp
        >>> from sratlas.engines import DeapAdapter
        >>> pset = gp.PrimitiveSet("main", 1)
        >>> pset.addPrimitive(np.add, 2)
        >>> pset.addPrimitive(np.multiply, 2)
        >>> texts = ["add(ARG0, ARG0)", "multiply(ARG0, ARG0)", "ARG0"]
        >>> trees = [gp.PrimitiveTree.from_string(text, pset) for text in texts]
        >>> converted = DeapAdapter("default.atlas", pset).trees(trees)
        >>> sratlas.evaluate(converted, [[3.0]]).ravel()
        array([6., 9., 3.])
        """
        trees = self._converter.read(individuals)
        return self._primitives.trusted(trees, self._guide.training_rows)

    def _rules(
        self,
        functions: dict[Symbol, Symbol],
        max_length: int,
        max_height: int | None,
        effort: float,
        random_state: int | None,
    ) -> dict[str, Any]:
        """Return the arguments with which the guide asks for seeds over these functions."""
        return {
            "accept": lambda seeds: self._primitives.agreeing(
                seeds.trees, self._guide.X, functions
            ),
            "max_length": max_length,
            "max_depth": None if max_height is None else max_height + 1,
            "operators": [operator.name for operator in functions],
            "effort": effort,
            "random_state": random.getrandbits(63) if random_state is None else random_state,
        }

    def _records(self, method: str) -> bool:
        """Return whether this method records the run, which only the first one to ask does."""
        self._recorder = self._recorder or method
        return self._guide.run is not None and self._recorder == method

    def _labelled(self, individuals: Sequence[Any], record: bool = False) -> Trees:
        """Convert individuals for distances and sizes, and record their matches if asked to."""
        trees = self._converter.read(individuals)
        if record:
            self._guide.watch(trees, self._primitives)
        return self._primitives.labelled(trees)


def _least_needed(individuals: Sequence[Any]) -> list[int]:
    """Return the positions of those with no fitness, the last first, and then of the least fit."""
    values = [getattr(getattr(tree, "fitness", None), "wvalues", ()) for tree in individuals]
    evaluated, quality = np.array(list(map(bool, values))), np.zeros(len(values))
    if evaluated.any():
        quality[evaluated] = selection.ranked_quality(np.array(list(filter(None, values)), float))
    return list(np.lexsort((-np.arange(len(values)), quality, evaluated)).tolist())


def _fitness(individuals: Sequence[Any], attribute: str = "fitness") -> F64:
    """Return the (individuals, objectives) fitnesses, weighted so that larger is better.

    A `ConstrainedFitness` that violates a constraint has no values, and is given NaN.
    """
    weighted = list(map(attrgetter(f"{attribute}.wvalues"), individuals))
    if not all(weighted):
        for position, fitness in enumerate(map(attrgetter(attribute), individuals)):
            if fitness.wvalues:
                continue
            violations = getattr(fitness, "constraint_violation", None)
            if violations is None or sum(violations) <= 0:
                raise InputError(f"individual {position} has no fitness; evaluate it first")
            weighted[position] = (math.nan,) * len(fitness.weights)
    return np.array(weighted, np.float64) if weighted else np.zeros((0, 1))
