"""The comparison of Burlacu et al. (arXiv 1902.00882), rerun with DEAP and with gplearn."""

import os
import random
from functools import partial
from pathlib import Path
from typing import Any

import click
import numpy as np
from gplearn.genetic import SymbolicRegressor
from scipy.stats import rankdata

import sratlas
from benchmarks import deap_gp
from benchmarks.experiment import print_table, run_all
from benchmarks.problems import SLIDES, nmse
from sratlas.engines import AtlasRegressor, DeapAdapter
from sratlas_core.arrays import F64

POPULATION, GENERATIONS, TOURNAMENT = 1000, 150, 5
ROWS = 1024
"""Three problems have 5,000 training rows, which would take most of the hour."""
WATCHED = (0, 10, 25, 50, 100, 150)
MODES = ("hybrid", "structural")

DEAP: dict[str, dict[str, Any]] = {
    "GA": {"weight": 0.0},
    **{f"GA {m}, R², w=0.2": {"weight": 0.2, "mode": m, "ranked": False} for m in MODES},
    **{f"GA {m}, rank, w={w}": {"weight": w, "mode": m} for m in MODES for w in (0.5, 0.75, 0.9)},
    **{f"NSGA-II {name}": {"objective": name} for name in (*MODES, "length")},
}
GPLEARN: dict[str, dict[str, Any]] = {
    "gplearn": {"diversity": 0.0},
    **{f"gplearn hybrid, w={w}": {"diversity": w, "mode": "hybrid"} for w in (0.5, 0.75)},
    "gplearn structural, w=0.5": {"diversity": 0.5, "mode": "structural"},
}


def run(atlas: str, problem: str, algorithm: str, seed: int) -> dict[str, Any]:
    X, y, X_test, y_test = SLIDES[problem].sample(seed)
    X, y = X[:ROWS], y[:ROWS]
    if algorithm in GPLEARN:
        functions = ("add", "sub", "mul", "div", "log", "sin", "cos")
        engine = SymbolicRegressor(
            population_size=POPULATION, function_set=functions, random_state=seed
        )
        model = AtlasRegressor(engine, atlas, seed_fraction=0, **GPLEARN[algorithm]).fit(X, y)
        return {"train": nmse(model.predict(X), y), "test": nmse(model.predict(X_test), y_test)}
    random.seed(seed)
    best, curves = _evolve(atlas, X, y, DEAP[algorithm])
    fitted, predicted = (sratlas.evaluate(best, rows)[0] for rows in (X, X_test))
    unit = np.abs(fitted).max()
    slope, intercept = np.polyfit(fitted / unit, y, 1)
    train, test = (slope * outputs / unit + intercept for outputs in (fitted, predicted))
    return {"train": nmse(train, y), "test": nmse(test, y_test), **curves}


def _evolve(atlas: str, X: F64, y: F64, options: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """Maximise R² with one elite, or with NSGA-II. Both evaluate as many individuals."""
    pset = deap_gp.primitive_set(X.shape[1])
    adapter, target = DeapAdapter(atlas, pset), (y - y.mean()) / np.linalg.norm(y - y.mean())

    def evaluated(population: list[Any]) -> list[Any]:
        outputs = sratlas.evaluate(adapter.trees(population), X)
        with np.errstate(all="ignore"):
            means = outputs.mean(axis=1)
            outputs -= means[:, None]
            spread = np.einsum("ij,ij->i", outputs, outputs)
            r2 = np.where(spread > 1e-16 * (1 + means**2), (outputs @ target) ** 2 / spread, 0)
        for individual, value in zip(population, np.nan_to_num(r2, posinf=0).tolist(), strict=True):
            individual.fitness.values = (value,)
        return population

    population = evaluated(deap_gp.random_population(pset, POPULATION))
    curves: dict[str, list[float]] = {"length": [], **{mode: [] for mode in MODES}}
    for generation in range(GENERATIONS + 1):
        best = max(population, key=lambda individual: individual.fitness)
        if generation in WATCHED:
            curves["length"].append(float(np.mean([len(tree) for tree in population])))
            for mode in MODES:
                curves[mode].append(float(adapter.mean_distance(population, mode).mean()))
        if generation == GENERATIONS:
            break
        if "objective" in options:  # the population is in crowded order, so the lower index wins
            pairs = (random.choices(range(POPULATION), k=2) for _ in population)
            children = deap_gp.offspring([population[min(pair)] for pair in pairs], pset)
            population = adapter.select_nsga2(
                population + evaluated(children), POPULATION, **options
            )
        else:
            parents = adapter.select_tournament(population, POPULATION, TOURNAMENT, **options)
            population = [best, *evaluated(deap_gp.offspring(parents, pset))[1:]]
    return adapter.trees([best]), curves


def _report(rows: list[dict[str, Any]], algorithms: list[str]) -> None:
    def medians(key: str) -> F64:
        def runs(problem: str, algorithm: str) -> list[Any]:
            return [r[key] for r in rows if (r["problem"], r["algorithm"]) == (problem, algorithm)]

        return np.array([[np.median(runs(p, a), axis=0) for a in algorithms] for p in SLIDES])

    train, test = medians("train"), medians("test")
    ranks = [rankdata(errors.round(6), axis=1) for errors in (train, test)]
    columns = {
        "training rank": np.median(ranks[0], axis=0),
        "test rank": np.median(ranks[1], axis=0),
        "mean test rank": ranks[1].mean(axis=0),
        f"training wins over {algorithms[0]}": (train < train[:, :1]).sum(axis=0),
        "test wins": (test < test[:, :1]).sum(axis=0),
    }
    print_table(["algorithm", *columns], zip(algorithms, *columns.values(), strict=True))
    print_table(
        ["test NMSE", *algorithms], ([p, *row] for p, row in zip(SLIDES, test, strict=True))
    )
    for key in (*MODES, "length") if algorithms[0] in DEAP else ():
        curves = np.median(medians(key), axis=0)
        table = ([name, *curve] for name, curve in zip(algorithms, curves, strict=True))
        print_table([f"mean {key} at generation", *map(str, WATCHED)], table)


@click.command()
@click.argument("atlas")
@click.option("--seeds", default=3)
@click.option("--log", type=click.Path(path_type=Path), default="diversity.jsonl")
@click.option("--workers", default=os.cpu_count())
def main(atlas: str, seeds: int, log: Path, workers: int) -> None:
    jobs = [
        {"problem": problem, "algorithm": algorithm, "seed": seed}
        for seed in range(seeds)
        for problem in SLIDES
        for algorithm in (*DEAP, *GPLEARN)
    ]
    rows = run_all(partial(run, atlas), jobs, log, workers)
    _report(rows, list(DEAP))
    _report(rows, list(GPLEARN))


if __name__ == "__main__":
    main()
