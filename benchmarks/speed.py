"""Each query beside its baseline, in one run and on the same cores."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any

import click
import numpy as np

import sratlas
from benchmarks import baselines
from benchmarks.experiment import print_table
from benchmarks.populations import X, Y, gp_outputs, random_trees
from benchmarks.timing import milliseconds, serving
from sratlas_indexer.store import open_store
from sratlas_service.views import Views

Row = tuple[str, float, str, float]


def nearest(path: str, atlas: sratlas.Atlas) -> Iterator[Row]:
    index = open_store(path).index
    views = {"the grid": atlas.inputs, "200 rows in [0, 10]": X, "200 rows in [1, 3]": 1 + X / 5}
    for name, rows in views.items():
        cells = index.cells if name == "the grid" else Views(index).on(rows)
        stored, outputs = cells.units[cells.ids >= 0, : len(rows)].copy(), gp_outputs(rows)
        searches = baselines.exhaustive_searches(stored)
        r = baselines.units(outputs) @ stored.T
        found = np.abs(atlas.nearest(outputs, rows).correlation[:, 0])
        np.testing.assert_allclose(found, np.abs(r).max(axis=1), atol=1e-5)
        rivals = (partial(search, outputs) for search in searches.values())
        ours, *theirs = milliseconds(partial(atlas.nearest, outputs, rows), *rivals, rounds=5)
        job = f"nearest, 1,000 outputs on {name} ({len(stored):,} phenotypes)"
        yield job, ours, list(searches)[np.argmin(theirs)], min(theirs)


def distances(atlas: sratlas.Atlas, remote: sratlas.Atlas) -> Iterator[Row]:
    trees = random_trees(5000)
    rivals: Any = partial(atlas.distance_matrix, trees), partial(baselines.merge_count, trees)
    np.testing.assert_allclose(*(rival() for rival in rivals), atol=1e-6)
    ours, theirs = milliseconds(*rivals)
    yield "distance matrix, 5,000 trees", ours, "threaded merge-count", theirs
    trees = trees[:1000]
    rivals = partial(remote.mean_distance, trees), partial(baselines.sparse_mean_distance, trees)
    np.testing.assert_allclose(*(rival() for rival in rivals), atol=1e-5)
    ours, theirs = milliseconds(*rivals, calls=20)
    yield "mean distance, 1,000 trees, over gRPC", ours, "local sparse product", theirs


def ranking(path: str, atlas: sratlas.Atlas) -> Iterator[Row]:
    index = open_store(path).index
    programs = baselines.numpy_programs(index.terms.trees.join("add", index.expressions.sums))
    for name, rows in {"[0, 10]": X, "[1, 3]": 1 + X / 5}.items():
        baseline = partial(baselines.numpy_ranking, programs, index.expressions.clusters, rows, Y)
        assert atlas.rank_clusters(rows, Y).clusters[0] == baseline().argmax()
        ours, theirs = milliseconds(partial(atlas.rank_clusters, rows, Y), baseline, rounds=3)
        yield f"ranking, 200 rows in {name}", ours, "NumPy on each expression", theirs


@click.command()
@click.argument("path", type=click.Path(exists=True, path_type=Path))
def main(path: str) -> None:
    with sratlas.open(path) as atlas, serving(path) as address:
        rows = [
            *nearest(path, atlas),
            *distances(atlas, sratlas.connect(address)),
            *ranking(path, atlas),
        ]
    table = ((job, ours, name, round(theirs), theirs / ours) for job, ours, name, theirs in rows)
    print_table(["job", "sratlas, ms", "fastest baseline", "ms", "ratio"], table)
    start = perf_counter()
    with serving(path):
        print(f"The server is ready after {perf_counter() - start:.2f} s.")


if __name__ == "__main__":
    main()
