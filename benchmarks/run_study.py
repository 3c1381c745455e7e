"""The run study of Kronberger et al. (arXiv 2109.13898), on a table of any number of columns."""

import random
from pathlib import Path

import click
import numpy as np
import pandas as pd
from deap import gp, tools

import sratlas
from benchmarks import deap_gp
from benchmarks.experiment import print_table
from benchmarks.generations import squared_correlations
from sratlas.engines import DeapAdapter
from sratlas.maps import Map, figures, write_page
from sratlas_core.arrays import F64

POPULATION, GENERATIONS, RUNS = 500, 50, 5
WATCHED = [0, 1, 2, 5, 10, 25, 50]
COURSES = [
    "clusters_visited",
    "visited_so_far",
    "median_rank",
    "median_correlation",
    "median_scaled_r2",
    "best_scaled_r2",
]


@np.errstate(all="ignore")
def evolve(atlas: sratlas.Atlas, X: F64, y: F64, seed: int, run: str) -> int:
    """Record a plain, unseeded GA on R² with one elite. Returns the cluster of its best model."""
    random.seed(seed)
    pset = deap_gp.primitive_set(X.shape[1])
    adapter = DeapAdapter(atlas, pset, X, y, run=run)
    population = deap_gp.random_population(pset, POPULATION)
    for _ in range(GENERATIONS + 1):
        outputs = np.array([gp.compile(tree, pset)(*X.T) + np.zeros(len(y)) for tree in population])
        varies = outputs.std(axis=1) > 1e-8 * (1 + np.abs(outputs.mean(axis=1)))
        fits = squared_correlations(outputs, y) * varies
        for tree, fit in zip(population, fits, strict=True):
            tree.fitness.values = (fit,)
        best = adapter.nearest(population).clusters[fits.argmax(), 0]
        parents = tools.selTournament(population, POPULATION - 1, 5)
        population = tools.selBest(population, 1) + deap_gp.offspring(parents, pset)
    return int(best)


def watched_runs(atlas: sratlas.Atlas, X: F64, y: F64, name: str) -> list[sratlas.RunSummary]:
    """Record several runs, and print where they went."""
    runs, ends = [], []
    for seed in range(RUNS):
        atlas.delete_run(called := f"{name}, seed {seed}")
        best = evolve(atlas, X, y, seed, called)
        runs.append(run := atlas.run_summary(called))
        first, missed = run.first_visit[run.rank.argmin()], run.mean_r2[run.never_visited()[0]]
        ends.append(
            [seed, run.best_scaled_r2[-1], run.rank[best], run.mean_r2[best], missed, first]
        )
    rows = ([n, *np.median([getattr(run, n)[WATCHED] for run in runs], axis=0)] for n in COURSES)
    print_table(["generation", *map(str, WATCHED)], rows)
    header = ["seed", "best R²", "its cluster's rank", "and mean R²", "best cluster missed"]
    print_table([*header, "first generation in the best cluster"], ends)
    reachable, visited = runs[0].reachable, np.max([run.first_visit for run in runs], axis=0) >= 0
    print(f"Of {len(reachable):,} clusters, {reachable.sum():,} can be visited on these rows.")
    print(f"No run visits {(reachable & ~visited).sum():,} of those.")
    overlaps = [run.overlap(other) for at, run in enumerate(runs) for other in runs[:at]]
    print(f"Two runs share {min(overlaps):.0%} to {max(overlaps):.0%} of their visits.\n")
    return runs


@click.command()
@click.argument("path", type=click.Path(exists=True))
@click.argument("table", type=click.Path(exists=True, path_type=Path))
@click.option("-o", "--output", type=click.Path(path_type=Path), default="study")
def main(path: str, table: Path, output: Path) -> None:
    """Watch DEAP on the atlas of TABLE, which is a CSV file with the target last."""
    output.mkdir(exist_ok=True)
    frame = pd.read_csv(table)
    X, y = frame.iloc[:, :-1], frame.iloc[:, -1]
    atlas = sratlas.open(path, runs=output / "runs").for_table(X, y)
    space = Map(atlas.folder, X, y)
    ranking = atlas.rank_clusters(X, y, top=None)
    print(space.quality())
    print(f"The best cluster's mean R² is {ranking.mean_r2[0]:.3f}.")
    print(f"The best member's is {ranking.best_r2.max():.3f}.\n")
    runs = watched_runs(atlas, X.to_numpy(float), y.to_numpy(float), table.stem)
    figures.run_course(*runs).savefig(output / f"{table.stem}-course.png")
    figures.run_map(space, runs[0]).savefig(output / f"{table.stem}-run.png")
    write_page(space, output / f"{table.stem}.html", runs, atlas=atlas)


if __name__ == "__main__":
    main()
