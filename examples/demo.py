"""A DEAP run on Keijzer-4 that asks a server all four questions, beside a run that asks none."""

import math
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from deap import algorithms, base, creator, gp, tools

import sratlas
from sratlas.engines import DeapAdapter

SIZE, GENERATIONS = 500, 20

x = np.linspace(0, 10, 201)
y = x**3 * np.exp(-x) * np.cos(x) * np.sin(x) * (np.sin(x) ** 2 * np.cos(x) - 1)

pset = gp.PrimitiveSet("main", 1)
for binary in (np.add, np.subtract, np.multiply, np.divide):
    pset.addPrimitive(binary, 2)
for unary in (np.sin, np.exp, np.log):
    pset.addPrimitive(unary, 1)
pset.addEphemeralConstant("constant", partial(random.uniform, -2, 2))
creator.create("Fitness", base.Fitness, weights=(1.0,))
creator.create("Individual", gp.PrimitiveTree, fitness=creator.Fitness)


def r2(tree: Any) -> tuple[float]:
    """The R² after linear scaling, so that seeds gain nothing from being scaled already."""
    with np.errstate(all="ignore"):
        outputs = gp.compile(tree, pset)(x) + np.zeros(len(x))
        r = np.corrcoef(outputs, y)[0, 1]
    return (r * r if math.isfinite(r) else 0.0,)


def evolve(population: list[Any], select: Any) -> Iterator[list[Any]]:
    """Yield each generation. The best individual always survives."""
    toolbox = base.Toolbox()
    toolbox.register("mate", gp.cxOnePoint)
    toolbox.register("mutate", gp.mutUniform, expr=partial(gp.genGrow, min_=0, max_=2), pset=pset)
    for name in ("mate", "mutate"):
        toolbox.decorate(name, gp.staticLimit(len, 60))
    while True:
        for tree in population:
            if not tree.fitness.valid:
                tree.fitness.values = r2(tree)
        yield population
        parents = select(population, SIZE - 1, tournsize=5)
        population = tools.selBest(population, 1) + algorithms.varAnd(parents, toolbox, 0.9, 0.2)


def compare(atlas: sratlas.Atlas) -> None:
    ranking = atlas.rank_clusters(x, y, top=None)
    print("\nThe target is Keijzer-4: x**3*exp(-x)*cos(x)*sin(x)*(sin(x)**2*cos(x) - 1)")
    print(f"\nThe atlas's best clusters for it, of {len(ranking):,}:\n")
    print("cluster  mean R²  best R²  best member")
    for i in range(3):
        print(
            f"{ranking.clusters[i]:7}  {ranking.mean_r2[i]:7.3f}  "
            f"{ranking.best_r2[i]:7.3f}  {ranking.best_expressions[i, 0]}"
        )

    random.seed(0)
    adapter = DeapAdapter(atlas, pset, x, y)
    starts = [
        [creator.Individual(gp.genHalfAndHalf(pset, 1, 4)) for _ in range(SIZE)] for _ in "ab"
    ]
    guided = evolve(adapter.seed(starts[0]), adapter.select_tournament)
    plain = evolve(starts[1], tools.selTournament)
    print(f"\nTwo DEAP runs of {SIZE} trees. One gets seeds and diversity control from the atlas:")
    print(f"\n{'':10}{'with the atlas':>21}{'':11}{'without':>17}")
    print("generation" + "   best R²   distance   clusters" * 2)
    for generation, *populations in zip(range(GENERATIONS + 1), guided, plain, strict=False):
        if generation % 5 == 0:
            print(f"{generation:10}" + "".join(describe(adapter, p) for p in populations))
    print("\nDistance is the mean tree distance, and clusters counts those that the trees lie in.")
    ours, theirs = map(best_r2, populations)
    print(f"\nResult: R² {ours:.4f} with the atlas, and {theirs:.4f} without.")


def best_r2(population: list[Any]) -> float:
    return max(tree.fitness.values[0] for tree in population)


def describe(adapter: DeapAdapter, population: list[Any]) -> str:
    hits, distances = adapter.nearest(population), adapter.mean_distance(population)
    clusters = len(np.unique(hits.clusters[hits.status == "ok"]))
    return f"{best_r2(population):10.4f}{distances.mean():11.3f}{clusters:11}"


def main(path: str) -> None:
    print(f"Starting a server on {path}.", flush=True)
    command = [Path(sys.executable).with_name("sratlas"), "serve", path, "--listen=127.0.0.1:0"]
    with (
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True) as server,
    ):
        try:
            if not (ready := server.stdout.readline() if server.stdout else ""):
                log.seek(0)
                sys.exit(log.read())
            with sratlas.connect(ready.split()[-1]) as atlas:
                compare(atlas)
        finally:
            server.terminate()


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "default.atlas")
