"""Time `Atlas.refine` against SciPy and pyoperon, at equal mean R², on populations from real runs.

Each rival fits 300 individuals on 200 rows, on one thread. `refine` then gets the fewest steps with
which its mean R² is within 0.0001 of the rival's, or 100 if none is enough. A rival's R² is that of
its result after linear scaling, or that of the individual if it was better. Individuals that are
undefined on the rows are left out.
"""

import os

os.environ |= dict.fromkeys(("NUMBA_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"), "1")
os.environ.pop("OPENBLAS_CORETYPE", None)

import random
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import click
import numpy as np
import pyoperon
from deap import gp, tools
from gplearn.genetic import SymbolicRegressor as Gplearn
from pyoperon.sklearn import SymbolicRegressor as Operon
from scipy.optimize import least_squares

import sratlas
from benchmarks import deap_gp
from benchmarks.problems import SLIDES
from sratlas.engines import DeapAdapter, gplearn, operon
from sratlas_core.arrays import F64
from sratlas_core.operators import OPERATORS
from sratlas_core.trees import Kind, Symbol, Trees, fold
from sratlas_search.scores import score_trees

SIZE, ROWS, GENERATIONS = 300, 200, 10
PROBLEMS = "Friedman-II", "Pagie-1", "Vladislavleva-4"
STEPS = 0, 1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 25, 30, 40, 60, 100
_ON_ARRAYS = {
    "gplearn_div": lambda a, b: np.where(np.abs(b) > 0.001, np.divide(a, b), 1.0),
    "gplearn_log": lambda a: np.where(np.abs(a) > 0.001, np.log(np.abs(a)), 0.0),
    "deap_div": deap_gp.protected_div,
}

type Rival = Callable[[], Callable[[], F64]]
"""Does the work that is timed, and returns a function that gives each individual's R²."""


def timed[T](work: Callable[[], T], rounds: int) -> tuple[float, T]:
    """Return the least processor time of some rounds, in milliseconds, and the result."""
    least = np.inf
    for _ in range(rounds):
        start, result = time.process_time(), work()
        least = min(least, 1000 * (time.process_time() - start))
    return least, result


def with_scipy(trees: Trees, X: F64, y: F64, weighted: bool) -> Callable[[], F64]:
    """Fit each tree as NumPy calls, with a factor and an offset, by MINPACK's method."""
    r2 = np.zeros(len(trees))
    for tree in range(len(trees)):
        start: list[float] = []
        function = fold(trees.prefix(tree), partial(_closure, X.T.copy(), start, weighted))
        outputs = function(start) + np.zeros(len(y))
        line = np.linalg.lstsq(np.column_stack([outputs, np.ones(len(y))]), y)[0]

        def residual(p: F64, function: Any = function) -> F64:
            errors = p[-2] * function(p) + p[-1] - y
            return np.where(np.isfinite(errors), errors, 1e10)

        r2[tree] = (
            1 - 2 * least_squares(residual, [*start, *line], method="lm").cost / len(y) / y.var()
        )
    return lambda: r2


def _closure(
    columns: F64, start: list[float], weighted: bool, symbol: Symbol, value: float, parts: list[Any]
) -> Any:
    if parts:
        function = _ON_ARRAYS.get(symbol.name) or OPERATORS[symbol.name].function
        first, last = parts[0], parts[-1]
        return (
            (lambda p: function(first(p), last(p))) if parts[1:] else lambda p: function(first(p))
        )
    column, at = columns[symbol.column], len(start)
    if symbol.kind == Kind.VARIABLE and not weighted:
        return lambda p: column
    start.append(np.float64(value))
    return (lambda p: p[at] * column) if symbol.kind == Kind.VARIABLE else lambda p: p[at]


def with_operon(engine: Any, genotypes: list[Any], X: F64, y: F64, iterations: int) -> Rival:
    """Fit each genotype with Operon's own optimiser."""
    data = pyoperon.Dataset(np.asfortranarray(np.column_stack([X, y])))
    problem, table = pyoperon.Problem(data), pyoperon.DispatchTable()
    problem.TrainingRange = problem.TestRange = pyoperon.Range(0, len(y))
    problem.Target = max(data.Variables, key=lambda variable: variable.Index)
    problem.InputHashes = list(engine.variables_)
    optimiser = pyoperon.LMOptimizer(table, problem, iterations)
    fit, source = pyoperon.CoefficientOptimizer(optimiser), pyoperon.RandomGenerator(0)

    def rival(_alive: Any = (data, problem, table, optimiser)) -> Callable[[], F64]:
        fitted = [fit(source, genotype)[0] for genotype in genotypes]
        return lambda: score_trees(operon.trees_of(fitted, engine), X, y)

    return rival


def cases(
    atlas: sratlas.Atlas, X: F64, y: F64, scipy: int
) -> Iterator[tuple[str, str, Trees, Rival, int]]:
    """Yield an engine's dialect, a rival's name, the trees, the rival, and how often to time it."""
    symbols = "add,sub,mul,div,exp,log,sin,cos,square,constant,variable"
    engine = Operon(
        allowed_symbols=symbols, population_size=SIZE, generations=GENERATIONS,
        optimizer_iterations=0, random_state=0, n_threads=1,
    ).fit(X, y)  # fmt: skip
    genotypes = [individual.Genotype for individual in engine.individuals_[:SIZE]]
    populations = {"operon": operon.trees_of(genotypes, engine)}
    populations |= {"gplearn": _gplearn_population(X, y), "deap": _deap_population(atlas, X, y)}
    for dialect, trees in populations.items():
        defined = np.flatnonzero(np.isfinite(sratlas.evaluate(trees, X)).all(axis=1))
        some = trees[defined[:: SIZE // scipy]]
        yield dialect, "SciPy", some, partial(with_scipy, some, X, y, dialect == "operon"), 1
        for iterations in (10, 50) if dialect == "operon" else ():
            rival = with_operon(engine, [genotypes[i] for i in defined], X, y, iterations)
            yield dialect, f"pyoperon, {iterations} iterations", trees[defined], rival, 3


def _gplearn_population(X: F64, y: F64) -> Trees:
    engine = Gplearn(
        population_size=SIZE, generations=GENERATIONS, tournament_size=5, metric="pearson",
        function_set=("add", "sub", "mul", "div", "sin", "cos", "log"), stopping_criteria=1,
        random_state=0,
    ).fit(X, y)  # fmt: skip
    return gplearn.trees_of(engine._programs[-1], gplearn.primitives_of(engine))


def _deap_population(atlas: sratlas.Atlas, X: F64, y: F64) -> Trees:
    random.seed(0)
    pset = deap_gp.primitive_set(X.shape[1])
    population = deap_gp.random_population(pset, SIZE)
    for _ in range(GENERATIONS):
        for individual in population:
            outputs = gp.compile(individual, pset)(*X.T) + np.zeros(len(y))
            individual.fitness.values = (np.nan_to_num(np.corrcoef(outputs, y)[0, 1] ** 2),)
        population = deap_gp.offspring(tools.selTournament(population, SIZE, 5), pset)
    return DeapAdapter(atlas, pset, X).trees(population)


@click.command(help=__doc__)
@click.argument("atlas")
@click.option("--scipy", default=SIZE, help="Give SciPy only about this many of the individuals.")
def main(atlas: str, scipy: int) -> None:
    opened = sratlas.open(atlas)
    warnings.simplefilter("ignore")
    print("| problem | population | nodes | rival | its R² | its ms | steps | R² | ms | speed-up |")
    print("|---|---|---|---|---|---|---|---|---|---|")
    for problem in PROBLEMS:
        X, y, *_ = SLIDES[problem].sample(0)
        rows = np.random.default_rng(0).permutation(len(y))[:ROWS]
        X, y = X[rows], y[rows]
        for dialect, name, trees, rival, rounds in cases(opened, X, y, scipy):
            theirs, scores = timed(rival, rounds)
            goal = np.fmax(scores(), score_trees(trees, X, y)).mean()
            for steps in STEPS:
                refine = partial(opened.refine, trees, X, y, steps=steps, dialect=dialect)
                if (reached := refine().r2.mean()) >= goal - 1e-4:
                    break
            ours = timed(refine, 5)[0]
            print(
                f"| {problem} | {dialect} | {trees.lengths.mean():.0f} | {name} | {goal:.4f} "
                f"| {theirs:,.0f} | {steps} | {reached:.4f} | {ours:.1f} | {theirs / ours:.1f}x |"
            )


if __name__ == "__main__":
    main()
