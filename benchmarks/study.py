"""The study of Kronberger et al. (arXiv 2109.13898), with DEAP. Prints tables and draws figures."""

from dataclasses import astuple
from pathlib import Path
from typing import Any

import click
import numpy as np

import sratlas
from benchmarks.experiment import print_table
from benchmarks.problems import PAPER
from benchmarks.run_study import watched_runs
from sratlas.maps import Map, figures, write_page

CLIMBS = 500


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
    runs = watched_runs(atlas, *samples["Keijzer-4"], "Keijzer-4")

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
    write_page(keijzer, output / "map.html", runs, atlas=atlas)
    print(f"The figures and map.html are in {output}.")


if __name__ == "__main__":
    main()
