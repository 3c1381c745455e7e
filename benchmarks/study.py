"""The study of Kronberger et al. (arXiv 2109.13898), with DEAP. Prints tables and draws figures."""

import random
from dataclasses import astuple
from pathlib import Path
from typing import Any

import click
import numpy as np
from deap import gp, tools

import sratlas
from benchmarks import deap_gp
from benchmarks.experiment import print_table
from benchmarks.problems import PAPER
from sratlas.engines import DeapAdapter
from sratlas.maps import Map, figures, write_page
from sratlas_core.arrays import F64

POPULATION, GENERATIONS, RUNS, CLIMBS = 500, 50, 5, 500
WATCHED = [0, 1, 2, 5, 10, 25, 50]


def evolve(atlas: sratlas.Atlas, X: F64, y: F64, seed: int, run: str) -> None:
    """A plain, unseeded GA on R² with one elite."""
    random.seed(seed)
    pset = deap_gp.primitive_set(1)
    adapter = DeapAdapter(atlas, pset, X, y, run=run)
    population = deap_gp.random_population(pset, POPULATION)
    for _ in range(GENERATIONS + 1):
        with np.errstate(all="ignore"):
            for tree in population:
                outputs = gp.compile(tree, pset)(X[:, 0]) + np.zeros(len(y))
                varies = 1e-8 * (1 + abs(outputs.mean())) < outputs.std() < np.inf
                tree.fitness.values = (np.corrcoef(outputs, y)[0, 1] ** 2 if varies else 0.0,)
        adapter.nearest(population)
        parents = tools.selTournament(population, POPULATION - 1, 5)
        population = tools.selBest(population, 1) + deap_gp.offspring(parents, pset)


def rankings(atlas: sratlas.Atlas, samples: dict[str, Any]) -> None:
    rows = []
    for name, (X, y) in samples.items():
        plain, filled = (atlas.rank_clusters(X, y, top=None, impute=i) for i in (False, True))
        defined, best = float(plain.defined @ plain.size / plain.size.sum()), plain.best_r2.argmax()
        fits = filled.mean_r2[0], plain.mean_r2[0], plain.best_r2[best]
        rows.append([name, defined, *fits, f"`{plain.best_expressions[best, 0]}`"])
    header = ["target", "defined", "best cluster, imputed", "best cluster", "best expression", ""]
    print_table(header, rows)


def climbs(atlas: sratlas.Atlas, path: str, samples: dict[str, Any]) -> None:
    """Evaluations: how often the best is reached, and 90% of it (as by as many random draws)."""
    rows = []
    for name, (X, y) in samples.items():
        space, cells = Map(path, X, y), []
        r2 = space.needing_target().r2[space.expressions.members.items]
        best, good = r2.max(), np.mean(r2 >= 0.9 * r2.max())
        for patience in (0, 20, 200):
            found = atlas.climb(X, y, starts=CLIMBS, patience=patience)
            reached, near = (np.mean(found.r2 >= best * share) for share in (1 - 1e-9, 0.9))
            by_chance = np.mean(1 - (1 - good) ** found.evaluations)
            cells.append(
                f"{found.evaluations.mean():,.0f}: {reached:.1%}, {near:.0%} ({by_chance:.0%})"
            )
        rows.append([name, *cells])
    print_table(["target", "plain", "patience 20", "patience 200"], rows)


def courses(runs: list[sratlas.RunSummary]) -> None:
    names = "clusters_visited", "visited_so_far", "median_rank"
    rows = ([n, *np.median([getattr(run, n)[WATCHED] for run in runs], axis=0)] for n in names)
    print_table(["generation", *map(str, WATCHED)], rows)
    reachable = np.flatnonzero(runs[0].defined > 0)
    never = np.intersect1d(reachable, np.flatnonzero(np.max([r.first_visit for r in runs], 0) < 0))
    best = [int(run.first_visit[run.rank.argmin()]) for run in runs]
    print(
        f"Of {len(runs[0].rank):,} clusters, {len(reachable):,} have a member defined on the rows."
    )
    print(
        f"No run visits {len(never):,} of those. The best is first visited at generations {best}.\n"
    )


@click.command()
@click.argument("path")
@click.option("-o", "--output", type=click.Path(path_type=Path), default="study")
def main(path: str, output: Path) -> None:
    output.mkdir(exist_ok=True)
    atlas = sratlas.open(path, runs=output / "runs")
    samples = {name: problem.sample(0)[:2] for name, problem in PAPER.items()}
    spaces = {name: Map(path, *sample, impute=True, name=name) for name, sample in samples.items()}
    keijzer = spaces["Keijzer-4"]
    print(keijzer.quality(), "\n")
    rankings(atlas, samples)
    genotypes = {name: space.genotypes() for name, space in spaces.items()}
    print_table(
        ["target", "map", "expressions", "clusters", "silhouette", "on the map", "R² predicted"],
        (
            [name, kind, len(found.ids), *astuple(quality)]
            for name, found in genotypes.items()
            for kind, quality in (
                ("genotypic", found.quality),
                ("phenotypic", found.phenotypic_quality),
            )
        ),
    )
    climbs(atlas, path, samples)
    names = [f"Keijzer-4, seed {seed}" for seed in range(RUNS)]
    for seed, name in enumerate(names):
        atlas.delete_run(name)
        evolve(atlas, *samples["Keijzer-4"], seed, name)
    runs = list(map(atlas.run_summary, names))
    courses(runs)

    drawn = {
        "clusters": figures.phenotypic_map(keijzer, by_cluster=True),
        "curves": figures.cluster_curves(Map(path)),
        "hierarchy": figures.hierarchy(keijzer),
        "genotypes": figures.genotypic_map(keijzer, genotypes["Keijzer-4"]),
        "ranks": figures.cluster_ranks(*spaces.values()),
        "course": figures.run_course(*runs),
        "run": figures.run_map(keijzer, runs[0]),
        **{f"map-{name}": figures.phenotypic_map(space) for name, space in spaces.items()},
        **{f"best-{name}": figures.cluster_curves(space) for name, space in spaces.items()},
    }
    for name, figure in drawn.items():
        figure.savefig(output / f"{name}.png")
    write_page(keijzer, output / "map.html", runs)
    print(f"The figures and map.html are in {output}.")


if __name__ == "__main__":
    main()
