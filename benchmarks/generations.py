"""The outputs of real engines' populations on a table, at chosen generations."""

import random
from collections.abc import Callable, Sequence

import numpy as np
from deap import gp, tools
from gplearn.genetic import SymbolicRegressor
from pyoperon.sklearn import SymbolicRegressor as OperonRegressor

import sratlas
from benchmarks import deap_gp
from sratlas.engines import operon
from sratlas_core.arrays import F64

SIZE = 300


def squared_correlations(outputs: F64, y: F64) -> F64:
    """Return each output's R² after linear scaling, or 0 where it has none."""
    with np.errstate(all="ignore"):
        centred = outputs / np.abs(outputs).max(axis=1, keepdims=True)
        centred -= centred.mean(axis=1, keepdims=True)
        r = centred @ (y - y.mean()) / np.linalg.norm(centred, axis=1) / (y.std() * len(y) ** 0.5)
    return np.nan_to_num(r * r, posinf=0)


def of_gplearn(X: F64, y: F64, generations: Sequence[int], seed: int) -> list[F64]:
    """gplearn at its defaults, with three more functions."""
    functions = "add", "sub", "mul", "div", "sqrt", "log", "sin"
    engine = SymbolicRegressor(
        population_size=SIZE, function_set=functions, warm_start=True, random_state=seed
    )
    found = []
    for generation in generations:
        programs = engine.set_params(generations=generation + 1).fit(X, y)._programs[-1]
        found.append(np.array([program.execute(X) for program in programs]))
    return found


@np.errstate(all="ignore")
def of_deap(X: F64, y: F64, generations: Sequence[int], seed: int) -> list[F64]:
    """DEAP with tournaments of five on R² after linear scaling."""
    random.seed(seed)
    pset, found = deap_gp.primitive_set(X.shape[1]), []
    population = deap_gp.random_population(pset, SIZE)
    for generation in range(max(generations) + 1):
        outputs = np.array([gp.compile(t, pset)(*X.T) + np.zeros(len(X)) for t in population])
        found += [outputs] * (generation in generations)
        for tree, r2 in zip(population, squared_correlations(outputs, y), strict=True):
            tree.fitness.values = (r2,)
        population = deap_gp.offspring(tools.selTournament(population, SIZE, 5), pset)
    return found


def of_pyoperon(X: F64, y: F64, generations: Sequence[int], seed: int) -> list[F64]:
    """pyoperon at its defaults, with three more functions."""
    symbols, found = "add,sub,mul,div,exp,log,sin,constant,variable", []
    for generation in generations:
        engine = OperonRegressor(
            allowed_symbols=symbols, population_size=SIZE, generations=generation, random_state=seed
        ).fit(X, y)
        genotypes = [individual.Genotype for individual in engine.individuals_[:SIZE]]
        found.append(sratlas.evaluate(operon.trees_of(genotypes, engine), X))
    return found


ENGINES: dict[str, Callable[[F64, F64, Sequence[int], int], list[F64]]] = {
    "gplearn": of_gplearn,
    "DEAP": of_deap,
    "pyoperon": of_pyoperon,
}
