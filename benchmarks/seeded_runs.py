"""Seeded and unseeded runs of equal length, with the seeding's time counted.

Each run has one thread and is timed by its own processor time, so that runs can share a machine.
"""

import os
import random
import time
import warnings
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import count
from pathlib import Path
from typing import Any

import click
import numpy as np
from deap import gp, tools
from gplearn.genetic import SymbolicRegressor

import sratlas
from benchmarks import deap_gp
from benchmarks.experiment import print_table, run_all
from benchmarks.first_seed import operon
from benchmarks.problems import PAPER, SLIDES, nmse, tables
from sratlas.engines import AtlasRegressor, DeapAdapter, selection
from sratlas_core.arrays import F64

Models = Iterator[Callable[[F64], F64]]
"""An engine's best model, again and again as it runs."""
SOLVED = 1e-12
"""A run stops at this training NMSE."""


def gplearn_engine(y: F64, seed: int) -> Any:
    """Return gplearn's estimator for one generation."""
    return SymbolicRegressor(
        generations=1,
        function_set=("add", "sub", "mul", "div", "sqrt", "log", "sin", "cos"),
        metric="mse",
        parsimony_coefficient=2e-4 * y.var(),
        low_memory=True,
        random_state=seed,
    )


def gplearn_run(atlas: sratlas.Atlas, X: F64, y: F64, fraction: float, seed: int) -> Models:
    engine = gplearn_engine(y, seed)
    options: dict[str, Any] = {"seed_fraction": fraction, "diversity": 0, "reseed_every": None}
    engine = AtlasRegressor(engine, atlas, **options).fit(X, y).estimator_
    for generations in count(2):
        yield engine._program.execute
        engine.set_params(generations=generations, warm_start=True).fit(X, y)


def _deap_outputs(tree: Any, pset: Any, rows: F64) -> F64:
    return np.asarray(gp.compile(tree, pset)(*rows.T) + np.zeros(len(rows)))


def deap_model(tree: Any, pset: Any, X: F64, y: F64) -> Callable[[F64], F64]:
    """Return a tree's function, scaled linearly to fit y on X."""

    def scaled(rows: F64) -> F64:
        own = _deap_outputs(tree, pset, X)
        covariance = np.cov(own, y, ddof=0)[0, 1]
        return (_deap_outputs(tree, pset, rows) - own.mean()) * covariance / own.var() + y.mean()

    return scaled


def rate_with_scaling(population: list[Any], pset: Any, X: F64, y: F64) -> None:
    """Set each tree's fitness to its R² after linear scaling."""
    target = (y - y.mean()) / y.std()
    for tree in population:
        own = _deap_outputs(tree, pset, X)
        mean, variance = own.mean(), own.var()
        r2 = ((own - mean) @ target / len(y)) ** 2 / variance
        tree.fitness.values = (r2 if 1e-16 * (1 + mean**2) < variance < np.inf else 0.0,)


def deap_run(atlas: sratlas.Atlas, X: F64, y: F64, fraction: float, seed: int) -> Models:
    """With linear scaling and an elite, which make the unseeded run far stronger."""
    random.seed(seed)
    pset = deap_gp.primitive_set(X.shape[1])
    population = deap_gp.random_population(pset, 1000)
    population = (
        DeapAdapter(atlas, pset, X, y).seed(population, fraction) if fraction else population
    )
    while True:
        rate_with_scaling(population, pset, X, y)
        [best] = tools.selBest(population, 1)
        yield deap_model(best, pset, X, y)
        population = [best, *deap_gp.offspring(tools.selTournament(population, 999, 5), pset)]


def operon_run(atlas: sratlas.Atlas, X: F64, y: F64, fraction: float, seed: int) -> Models:
    """It shows no generations, so it is resumed after ever longer stretches."""
    engine = (
        AtlasRegressor(operon(seed, generations=0), atlas, seed_fraction=fraction)
        .fit(X, y)
        .estimator_
    )
    for stretch in count(1):
        yield partial(engine.evaluate_model, engine.model_)
        engine.set_params(generations=stretch, warm_start=True, random_state=1000 * seed + stretch)
        engine.fit(X, y)


ENGINES = {"gplearn": gplearn_run, "DEAP": deap_run, "pyoperon": operon_run}


@cache
def warm(path: str) -> sratlas.Atlas:
    """Open an atlas, and load the seeding kernels so that no run is charged for that."""
    atlas = sratlas.open(path)
    atlas.seed_population(np.arange(100), np.arange(100), start="x0")
    return atlas


def run(
    path: str,
    suite: dict[str, Any],
    problem: str,
    engine: str,
    fraction: float,
    seed: int,
    seconds: float,
) -> dict[str, Any]:
    """Return the (time, training NMSE, test NMSE, step) of each improvement."""
    warnings.simplefilter("ignore")
    X, y, X_test, y_test = (SLIDES | PAPER | suite)[problem].sample(seed)
    atlas, curve = warm(path), list[tuple[float, float, float, int]]()
    start = time.process_time()
    for step, model in enumerate(ENGINES[engine](atlas, X, y, fraction, seed)):
        now = time.process_time()
        if curve and now - start > seconds:
            break
        if (error := nmse(model(X), y)) < (curve[-1][1] if curve else np.inf) or not curve:
            curve.append((now - start, error, nmse(model(X_test), y_test), step))
        if error < SOLVED:
            break
        start += time.process_time() - now  # our own accounts are not the engine's time
    return {"curve": curve}


def _summary(runs: list[Any], plain: list[Any], seconds: float) -> list[float]:
    """Compare the median curves of seeded and unseeded runs."""
    times = np.unique([seconds, *(point[0] for curve in (*runs, *plain) for point in curve)])

    def median(curves: list[Any], column: int) -> F64:
        def at(curve: F64) -> F64:
            return np.r_[np.inf, curve[:, column]][curve[:, 0].searchsorted(times, "right")]

        return np.maximum(np.median([at(np.array(curve)) for curve in curves], axis=0), SOLVED)

    goal = median(plain, 1)[-1]
    theirs, ours = (np.r_[times, np.inf][(median(c, 1) > goal).sum()] for c in (plain, runs))
    return [
        theirs / ours,
        ours,
        median(runs, 1)[-1],
        goal,
        median(runs, 2)[-1],
        median(plain, 2)[-1],
    ]


@click.command()
@click.argument("path")
@click.option(
    "--table", "given", type=(str, int), multiple=True, help="A CSV file, and its training rows."
)
@click.option("--fraction", "fractions", default=[selection.SEED_FRACTION], multiple=True)
@click.option("--seeds", default=3)
@click.option("--seconds", default=60.0)
@click.option("--log", type=click.Path(path_type=Path), default="seeded_runs.jsonl")
@click.option("--workers", default=os.cpu_count())
def main(
    path: str, given: Any, fractions: Any, seeds: int, seconds: float, log: Path, workers: int
) -> None:
    names = [*SLIDES, *PAPER, *tables(given)]
    jobs = [
        {
            "problem": problem,
            "engine": engine,
            "fraction": fraction,
            "seed": seed,
            "seconds": seconds,
        }
        for seed in range(seeds)
        for fraction in (0.0, *fractions)
        for problem in names
        for engine in ENGINES
    ]
    done = run_all(partial(run, path, tables(given)), jobs, log, workers)

    def curves(*key: Any) -> list[Any]:
        return [r["curve"] for r in done if (r["problem"], r["engine"], r["fraction"]) == key]

    overall = []
    for engine in ENGINES:
        for fraction in fractions:
            rows = np.array(
                [
                    _summary(curves(n, engine, fraction), curves(n, engine, 0), seconds)
                    for n in names
                ]
            )
            header = [
                f"{engine}, {fraction:g} seeded",
                "times sooner",
                "after, s",
                "training",
                "unseeded",
                "test",
                "unseeded",
            ]
            print_table(
                header, ([name, *row] for name, row in zip(names, rows.tolist(), strict=True))
            )
            train, test = (np.nan_to_num(rows[:, i] / rows[:, i + 1], nan=1) for i in (2, 4))
            overall.append(
                [
                    engine,
                    fraction,
                    np.median(rows[:, 0]),
                    np.median(train),
                    np.median(test),
                    (test <= 1).sum(),
                ]
            )
    print_table(
        ["engine", "seeded", "times sooner", "training ratio", "test ratio", "test no worse on"],
        overall,
    )


if __name__ == "__main__":
    main()
