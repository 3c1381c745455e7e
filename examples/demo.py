"""A DEAP run on Keijzer-4 that asks a server all four questions, beside a run that asks none."""

import math
import operator
import random
import subprocess
import sys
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
    print(f"\nThe best of {len(ranking):,} clusters for Keijzer-4\n")
    print("cluster  mean R²  size  best R²  best member")
    for i in range(5):
        print(
            f"{ranking.clusters[i]:7}  {ranking.mean_r2[i]:7.3f}  {ranking.size[i]:4}  "
            f"{ranking.best_r2[i]:7.3f}  {ranking.best_expressions[i, 0]}"
        )

    random.seed(0)
    adapter = DeapAdapter(atlas, pset, x, y)
    starts = [
        [creator.Individual(gp.genHalfAndHalf(pset, 1, 4)) for _ in range(SIZE)] for _ in "ab"
    ]
    seeded = evolve(adapter.seed(starts[0]), adapter.select_tournament)
    unseeded = evolve(starts[1], tools.selTournament)
    print(f"\n{'':10}{'seeded, with diversity control':^32}{'unseeded':^32}")
    print("generation" + "   best R²   distance   clusters" * 2)
    for generation, *populations in zip(range(GENERATIONS + 1), seeded, unseeded, strict=False):
        line = f"{generation:10}"
        for population in populations:
            best = max(tree.fitness.values[0] for tree in population)
            hits, distances = adapter.nearest(population), adapter.mean_distance(population)
            clusters = len(np.unique(hits.clusters[hits.status == "ok"]))
            line += f"{best:10.4f}{distances.mean():11.3f}{clusters:11}"
        print(line)

    champion = max(populations[0], key=operator.attrgetter("fitness"))
    hits = adapter.nearest([champion])
    print(f"\nbest seeded model: {sratlas.to_text(adapter.trees([champion]))[0]}")
    print(f"nearest in the atlas: {hits.expressions[0, 0]} (r = {hits.correlation[0, 0]:.3f})")


def main(path: str) -> None:
    command = [str(Path(sys.executable).with_name("sratlas")), "serve", path]
    with subprocess.Popen([*command, "--listen=127.0.0.1:0"], stdout=subprocess.PIPE) as server:
        try:
            ready = server.stdout.readline().decode() if server.stdout else ""
            if not ready:
                sys.exit(server.wait())
            print(ready, end="")
            with sratlas.connect(ready.split()[-1]) as atlas:
                compare(atlas)
        finally:
            server.terminate()


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "default.atlas")
