"""What the adapters add to a generation of 1,000 trees of about 30 nodes on 200 rows, over gRPC."""

import copy
import random
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count, islice
from typing import Any

import click
import numpy as np
import psutil
from deap import algorithms, base, gp, tools
from gplearn.genetic import SymbolicRegressor

import sratlas
from benchmarks import deap_gp
from benchmarks.experiment import print_table
from benchmarks.problems import SLIDES
from benchmarks.timing import milliseconds, serving
from sratlas.engines import DeapAdapter, gplearn, selection
from sratlas.engines.guide import Guide

X, Y = (part[:200] for part in SLIDES["Poly-10"].sample(0)[:2])
Jobs = tuple[str, list[Any], list[Callable[[], object]]]
"""A name, the trees, and jobs: a plain generation, the selection it includes, ours, nearest, and
recording. That is given other offspring each time, since a model that a run has costs less."""
ROUNDS = 11


def softsign(a: Any) -> Any:
    return a / (1 + np.abs(a))


def deap_jobs(atlas: sratlas.Atlas, custom: bool) -> Jobs:
    random.seed(0)
    pset, toolbox = deap_gp.primitive_set(X.shape[1]), base.Toolbox()
    if custom:
        pset.addPrimitive(softsign, 1)
    grown = (gp.genHalfAndHalf(pset, 4, 7) for _ in count())
    population = [
        deap_gp.Individual(t) for t in islice((t for t in grown if 22 <= len(t) <= 48), 1000)
    ]
    toolbox.register("mate", gp.cxOnePoint)
    toolbox.register("mutate", gp.mutUniform, expr=partial(gp.genGrow, min_=0, max_=2), pset=pset)
    columns = list(X.T.copy())

    def evaluate(trees: list[Any]) -> None:
        with np.errstate(all="ignore"):
            for tree in trees:
                if not tree.fitness.valid:
                    tree.fitness.values = (-np.mean((gp.compile(tree, pset)(*columns) - Y) ** 2),)

    evaluate(population)
    adapter, select = (
        DeapAdapter(atlas, pset, X, Y),
        partial(tools.selTournament, population, 1000, 5),
    )
    recorder = DeapAdapter(atlas, pset, X, Y, run=f"DEAP {custom}")
    offspring = [algorithms.varAnd(population, toolbox, 0.9, 0.1) for _ in range(ROUNDS + 1)]
    jobs = [
        lambda: evaluate(algorithms.varAnd(select(), toolbox, 0.9, 0.1)),
        select,
        partial(adapter.select_tournament, population, 1000, 5),
        partial(adapter.nearest, population),
        lambda: recorder.nearest(offspring.pop()),
    ]
    return "DEAP, with a custom primitive" if custom else "DEAP", population, jobs


def gplearn_jobs(atlas: sratlas.Atlas) -> Jobs:
    functions = ("add", "sub", "mul", "div", "sin", "cos", "log")
    engine = SymbolicRegressor(
        population_size=8000,
        generations=1,
        function_set=functions,
        init_depth=(4, 7),
        warm_start=True,
        low_memory=True,
        random_state=0,
    ).fit(X, Y)
    programs = [program for program in engine._programs[0] if 20 <= program.length_ <= 45][:1000]
    engine._programs = [programs]
    engine.set_params(population_size=1000, generations=2)
    guide, primitives = Guide(atlas, X, Y), gplearn.primitives_of(engine)

    def generation(random_state: int = 0) -> Any:
        fresh = copy.copy(engine)
        fresh._programs, fresh.random_state = [programs], random_state
        return fresh.fit(X, Y)._programs[-1]

    def diversity() -> None:
        distances = guide.mean_distance(
            gplearn.trees_of(programs, primitives), selection.GPLEARN_MODE
        )
        gplearn.penalise(engine, Y, distances, selection.WEIGHT)

    def nearest() -> None:
        guide.nearest(gplearn.opaque_trees(programs, primitives), primitives, 1, False)

    recorder = Guide(atlas, X, Y, run="gplearn")
    offspring = list(map(generation, range(ROUNDS + 1)))

    def record() -> None:
        recorder.nearest(gplearn.opaque_trees(offspring.pop(), primitives), primitives)

    jobs: list[Callable[[], object]] = [generation, lambda: None, diversity, nearest, record]
    return "gplearn", [program.program for program in programs], jobs


def processor_milliseconds(server: int, *jobs: Callable[[], object], rounds: int) -> list[float]:
    """Return each job's mean processor time here and in the server, after a round to warm up."""
    process, times = psutil.Process(server), np.empty((rounds + 1, len(jobs)))
    for turn, job in np.ndindex(times.shape):
        before = time.process_time() + sum(process.cpu_times()[:2])
        jobs[job]()
        times[turn, job] = time.process_time() + sum(process.cpu_times()[:2]) - before
    return list(1000 * times[1:].mean(axis=0))


def rows(atlas: sratlas.Atlas, timer: Callable[..., list[float]]) -> Iterator[list[Any]]:
    for name, trees, jobs in (deap_jobs(atlas, False), deap_jobs(atlas, True), gplearn_jobs(atlas)):
        assert len(trees) == 1000
        generation, replaced, diversity, *others = timer(*jobs, rounds=ROUNDS)
        added = (f"{ms:.1f} ms, {ms / generation:.1%}" for ms in (diversity - replaced, *others))
        yield [name, np.mean([len(tree) for tree in trees]), generation, *added]


@click.command()
@click.argument("path")
@click.option("--processor", is_flag=True, help="Count processor time, for a machine that is busy.")
def main(path: str, processor: bool) -> None:
    with (
        tempfile.TemporaryDirectory() as runs,
        serving(path, "--runs", runs) as (server, address),
        sratlas.connect(address) as atlas,
    ):
        timer = partial(processor_milliseconds, server.pid) if processor else milliseconds
        added = (f"{name} adds" for name in ("diversity control", "nearest", "recording"))
        print_table(["engine", "nodes", "generation, ms", *added], list(rows(atlas, timer)))


if __name__ == "__main__":
    main()
