"""What the adapters add to a generation of 1,000 trees of about 30 nodes on 200 rows, over gRPC."""

import copy
import random
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count, islice
from typing import Any

import click
import numpy as np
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
"""A name, the trees, and jobs: a plain generation, the selection it includes, ours, and nearest."""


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
    jobs = [
        lambda: evaluate(algorithms.varAnd(select(), toolbox, 0.9, 0.1)),
        select,
        partial(adapter.select_tournament, population, 1000, 5),
        partial(adapter.nearest, population),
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

    def generation() -> None:
        fresh = copy.copy(engine)
        fresh._programs = [programs]
        fresh.fit(X, Y)

    def diversity() -> None:
        distances = guide.mean_distance(
            gplearn.trees_of(programs, primitives), selection.GPLEARN_MODE
        )
        gplearn.penalise(engine, Y, distances, selection.WEIGHT)

    def nearest() -> None:
        guide.nearest(gplearn.opaque_trees(programs, primitives), primitives, 1, False)

    return "gplearn", [p.program for p in programs], [generation, lambda: None, diversity, nearest]


def rows(atlas: sratlas.Atlas) -> Iterator[list[Any]]:
    for name, trees, jobs in (deap_jobs(atlas, False), deap_jobs(atlas, True), gplearn_jobs(atlas)):
        assert len(trees) == 1000
        generation, replaced, diversity, nearest = milliseconds(*jobs, rounds=11)
        added = (f"{ms:.1f} ms, {ms / generation:.1%}" for ms in (diversity - replaced, nearest))
        yield [name, np.mean([len(tree) for tree in trees]), generation, *added]


@click.command()
@click.argument("path")
def main(path: str) -> None:
    with serving(path) as (_, address), sratlas.connect(address) as atlas:
        header = ["engine", "nodes", "generation, ms", "diversity control adds", "nearest adds"]
        print_table(header, list(rows(atlas)))


if __name__ == "__main__":
    main()
