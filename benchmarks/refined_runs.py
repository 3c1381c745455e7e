"""Runs that refine every generation, against runs that do not, at equal processor time."""

import random
import warnings
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import click
import numpy as np
from deap import tools

import sratlas
from benchmarks import deap_gp
from benchmarks.experiment import print_table, run_all
from benchmarks.problems import PAPER, SLIDES
from benchmarks.reseeding import POPULATION, Ended, Referee, compared, gplearn_run
from benchmarks.seeded_runs import SOLVED, deap_model, rate_with_scaling, warm
from sratlas.engines import DeapAdapter, selection
from sratlas_core.arrays import F64

SUITE = SLIDES | PAPER
STARTS = {"random": 0.0, "seeded": selection.SEED_FRACTION}


def deap_run(
    atlas: sratlas.Atlas, X: F64, y: F64, seed: int, referee: Referee, *, seed_fraction: float,
    refine: bool,
) -> None:  # fmt: skip
    """Both arms score individuals after linear scaling, so only the fitted constants differ."""
    random.seed(seed)
    pset = deap_gp.primitive_set(X.shape[1])
    adapter = DeapAdapter(atlas, pset, X, y)
    population = adapter.seed(deap_gp.random_population(pset, POPULATION), seed_fraction)
    while True:
        population = adapter.refine(population, max_length=50) if refine else population
        rate_with_scaling(population, pset, X, y)
        [best] = tools.selBest(population, 1)
        referee.show(deap_model(best, pset, X, y))
        offspring = deap_gp.offspring(tools.selTournament(population, POPULATION - 1, 5), pset)
        population = adapter.reseed([best, *offspring], fraction=seed_fraction)


ENGINES = {"gplearn": gplearn_run, "DEAP": deap_run}


def run(
    path: str, problem: str, engine: str, start: str, refine: bool, seed: int, seconds: float
) -> dict[str, Any]:
    """Return the training and test NMSE of a run's best model, and its number of generations."""
    warnings.simplefilter("ignore")
    sample, atlas = SUITE[problem].sample(seed), warm(path)
    atlas.refine("sin(2*x0)", sample.X, sample.y)  # so that loading its kernels is not timed
    referee = Referee(sample, seconds)
    with suppress(Ended):
        options = {"seed_fraction": STARTS[start], "refine": refine}
        ENGINES[engine](atlas, sample.X, sample.y, seed, referee, **options)
    return referee.result


@click.command(help=__doc__)
@click.argument("path")
@click.option("--seeds", default=1)
@click.option("--seconds", default=3.0)
@click.option("--log", type=click.Path(path_type=Path), default="refined_runs.jsonl")
@click.option("--workers", default=1)
def main(path: str, seeds: int, seconds: float, log: Path, workers: int) -> None:
    arms = [{"engine": engine, "start": start} for engine in ENGINES for start in STARTS]
    jobs = [
        arm | {"problem": problem, "refine": refine, "seed": seed, "seconds": seconds}
        for seed in range(seeds)
        for problem in SUITE
        for arm in arms
        for refine in (False, True)
    ]
    done = run_all(partial(run, path), jobs, log, workers)

    def medians(arm: dict[str, Any], refine: bool, column: str) -> F64:
        runs = [r for r in done if arm.items() <= r.items() and r["refine"] == refine]
        found = [np.median([r[column] for r in runs if r["problem"] == name]) for name in SUITE]
        return np.clip(found, SOLVED, 1 / SOLVED)

    rows = []
    for arm in arms:
        row = [*arm.values(), *(np.median(medians(arm, r, "generations")) for r in (False, True))]
        for column in ("train", "test"):
            row += compared(medians(arm, True, column), medians(arm, False, column))
        rows.append(row)
    counts = "better / equal / worse"
    print_table(
        ["engine", "start", "generations", "refined", "training", counts, "test", counts], rows
    )


if __name__ == "__main__":
    main()
