"""Runs that are seeded once, against runs that keep asking for seeds, at equal processor time."""

import random
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import click
import numpy as np
from deap import tools
from gplearn.genetic import SymbolicRegressor

import sratlas
from benchmarks import deap_gp
from benchmarks.experiment import print_table, run_all
from benchmarks.first_seed import operon
from benchmarks.problems import PAPER, SLIDES, Sample, nmse, tables
from benchmarks.seeded_runs import SOLVED, deap_model, gplearn_engine, rate_with_scaling, warm
from sratlas.engines import AtlasRegressor, DeapAdapter, selection
from sratlas.engines import operon as operon_adapter
from sratlas_core.arrays import F64

POPULATION = 300
ARMS = {
    "once": (None, selection.EFFORT),
    "once, 4x effort": (None, 4 * selection.EFFORT),
    "every 5": (5, selection.EFFORT),
}
"""Each arm's interval and effort. The second shows what more searching gives with no population."""
_TIE = 1.05
"""Errors within this factor of each other count as equal."""


class Ended(Exception):
    """A run has used up its time, or has solved its problem."""


class Referee:
    """Keeps the model with the least training error that a run has shown in time."""

    def __init__(self, sample: Sample, seconds: float) -> None:
        self._sample, self._deadline = sample, time.process_time() + seconds
        self.result = {"train": np.inf, "test": np.inf, "generations": 0}

    def show(self, model: Callable[[F64], F64]) -> None:
        """Take a generation's best model. The first counts even if it is late."""
        now, (X, y, X_test, y_test) = time.process_time(), self._sample
        if now > self._deadline and self.result["generations"]:
            raise Ended
        self.result["generations"] += 1
        if (error := nmse(model(X), y)) < self.result["train"]:
            self.result |= {"train": error, "test": nmse(model(X_test), y_test)}
        if error < SOLVED:
            raise Ended
        self._deadline += time.process_time() - now  # our own accounts are not the engine's time


def gplearn_run(
    atlas: sratlas.Atlas, X: F64, y: F64, seed: int, referee: Referee, **options: Any
) -> None:
    class Watched(SymbolicRegressor):
        def fit(self, *arguments: Any) -> Any:
            if hasattr(self, "_programs"):  # the adapter fits one generation at a time
                referee.show(min(self._programs[-1], key=lambda p: p.raw_fitness_).execute)
            return super().fit(*arguments)

    settings = gplearn_engine(y, seed).get_params()
    engine = Watched(**settings | {"generations": 10**6, "population_size": POPULATION})
    fitted = AtlasRegressor(engine, atlas, diversity=0, **options).fit(X, y)
    referee.show(fitted.predict)  # gplearn has stopped by itself, at an error of exactly 0


def deap_run(
    atlas: sratlas.Atlas, X: F64, y: F64, seed: int, referee: Referee, *, reseed_every: int | None,
    effort: float,
) -> None:  # fmt: skip
    random.seed(seed)
    pset = deap_gp.primitive_set(X.shape[1])
    adapter = DeapAdapter(atlas, pset, X, y)
    population = adapter.seed(deap_gp.random_population(pset, POPULATION), effort=effort)
    while True:
        rate_with_scaling(population, pset, X, y)
        [best] = tools.selBest(population, 1)
        referee.show(deap_model(best, pset, X, y))
        offspring = deap_gp.offspring(tools.selTournament(population, POPULATION - 1, 5), pset)
        population = adapter.reseed([best, *offspring], reseed_every, effort=effort)


def operon_run(
    atlas: sratlas.Atlas, X: F64, y: F64, seed: int, referee: Referee, **options: Any
) -> None:
    """The adapter has no public hook for pyoperon's generations, so its own is wrapped."""
    plain = operon_adapter._fit_watched

    def watched(estimator: Any, X: F64, y: F64, watch: Any) -> None:
        def both(individuals: Any, fitness: Any) -> None:
            watch(individuals, fitness)
            best = min(individuals[:POPULATION], key=lambda parent: parent.GetFitness(0))
            outputs = partial(sratlas.evaluate, operon_adapter.trees_of([best.Genotype], estimator))

            def scaled(rows: F64) -> F64:
                own = outputs(X)[0]
                slope = np.cov(own, y, ddof=0)[0, 1] / own.var()
                return np.asarray((outputs(rows)[0] - own.mean()) * slope + y.mean())

            referee.show(scaled)

        plain(estimator, X, y, both)

    operon_adapter._fit_watched = watched
    options["reseed_every"] = options["reseed_every"] or 10**9  # so that the hook is in place
    engine = operon(seed, generations=10**6, population_size=POPULATION, n_threads=1)
    try:
        AtlasRegressor(engine, atlas, **options).fit(X, y)
    finally:
        operon_adapter._fit_watched = plain


ENGINES = {"gplearn": gplearn_run, "DEAP": deap_run, "pyoperon": operon_run}


def run(
    path: str, files: dict[str, Any], problem: str, engine: str, arm: str, seed: int, seconds: float
) -> dict[str, Any]:
    """Return the training and test NMSE of a run's best model, and its number of generations."""
    warnings.simplefilter("ignore")
    sample = (SLIDES | PAPER | files)[problem].sample(seed)
    atlas, (every, effort) = warm(path), ARMS[arm]
    referee = Referee(sample, seconds)
    with suppress(Ended):
        ENGINES[engine](atlas, sample.X, sample.y, seed, referee, reseed_every=every, effort=effort)
    return referee.result


def compared(ours: F64, theirs: F64) -> list[Any]:
    """Return the median ratio of two arms' errors, and the counts of better, equal and worse."""
    ratios = ours / theirs
    better, worse = (ratios < 1 / _TIE).sum(), (ratios > _TIE).sum()
    return [np.median(ratios), f"{better} / {len(ratios) - better - worse} / {worse}"]


@click.command()
@click.argument("path")
@click.option(
    "--table", "given", type=(str, int), multiple=True, help="A CSV file, and its training rows."
)
@click.option("--seeds", default=1)
@click.option("--seconds", default=5.0)
@click.option("--log", type=click.Path(path_type=Path), default="reseeding.jsonl")
@click.option("--workers", default=1)
def main(path: str, given: Any, seeds: int, seconds: float, log: Path, workers: int) -> None:
    suite = SLIDES | PAPER | tables(given)
    jobs = [
        {"problem": problem, "engine": engine, "arm": arm, "seed": seed, "seconds": seconds}
        for seed in range(seeds)
        for problem in suite
        for engine in ENGINES
        for arm in ARMS
    ]
    done = run_all(partial(run, path, tables(given)), jobs, log, workers)

    def medians(engine: str, arm: str, column: str) -> F64:
        runs = [r for r in done if (r["engine"], r["arm"]) == (engine, arm)]
        found = [np.median([r[column] for r in runs if r["problem"] == name]) for name in suite]
        return np.clip(found, SOLVED, 1 / SOLVED)

    rows = []
    for engine in ENGINES:
        unsolved = medians(engine, "once", "train") > SOLVED
        for arm in ARMS:
            row = [
                engine,
                arm,
                unsolved.sum(),
                np.median(medians(engine, arm, "generations")[unsolved]),
            ]
            for column in ("train", "test"):
                row += compared(*(medians(engine, a, column)[unsolved] for a in (arm, "once")))
            rows.append(row)
    counts = "better / equal / worse"
    print_table(
        ["engine", "arm", "problems", "generations", "training", counts, "test", counts], rows
    )
    columns = [(engine, arm) for engine in ENGINES for arm in ("once", "every 5")]
    errors = zip(suite, *(medians(*column, "test").tolist() for column in columns), strict=True)
    print_table(["test NMSE", *map(", ".join, columns)], errors)


if __name__ == "__main__":
    main()
