"""Each query beside its baseline, in one run and on the same cores."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import click
import numpy as np

import sratlas
from benchmarks import baselines
from benchmarks.experiment import print_table
from benchmarks.populations import X, Y, gp_outputs, random_trees
from benchmarks.timing import milliseconds, serving
from sratlas_core.arrays import batches
from sratlas_core.hashing import subtree_hashes
from sratlas_indexer.storage.store import open_store
from sratlas_search.expressions.phenotypes import Source
from sratlas_search.nearest.views import Views

Row = tuple[str, float, str, float]
ROWS = {"200 rows in [0, 10]": X, "200 rows in [1, 3]": 1 + X / 5}


def nearest(path: Path, atlas: sratlas.Atlas) -> Iterator[Row]:
    index = open_store(path).index
    for name, rows in {"the grid": atlas.inputs, **ROWS}.items():
        view = index.cells if name == "the grid" else Views(index).on(rows, False)
        ids, outputs = view.ids[view.ids >= 0], gp_outputs(rows)
        stored = np.empty((len(ids), len(rows)), np.float32)
        for part in batches(len(ids), 2**18):
            stored[part] = Source(index.space, rows).units(ids[part])[:, : len(rows)]
        searches = baselines.exhaustive_searches(stored)
        best = np.maximum(*(searches["faiss with BLAS"](sign * outputs[:200]) for sign in (1, -1)))
        ask = partial(atlas.nearest, outputs, rows, impute=name == "the grid")
        found = np.abs(ask().correlation[:200, 0])
        np.testing.assert_allclose(found, best, atol=1e-5)
        if len(stored) > 200_000:  # the quickest on a part of the rows stands for them all
            trial = baselines.exhaustive_searches(stored[:200_000])
            times = milliseconds(*(partial(search, outputs) for search in trial.values()), rounds=1)
            searches = dict([list(searches.items())[np.argmin(times)]])
        rivals = (partial(search, outputs) for search in searches.values())
        rounds = 1 if len(stored) > 10**6 else 5
        ours, *theirs = milliseconds(ask, *rivals, rounds=rounds)
        job = f"nearest, 1,000 outputs on {name} ({len(stored):,} phenotypes)"
        yield job, ours, list(searches)[np.argmin(theirs)], min(theirs)
        del stored, searches


def distances(atlas: sratlas.Atlas, remote: sratlas.Atlas) -> Iterator[Row]:
    trees = random_trees(5000)
    rivals: Any = partial(atlas.distance_matrix, trees), partial(baselines.merge_count, trees)
    np.testing.assert_allclose(*(rival() for rival in rivals), atol=1e-6)
    ours, theirs = milliseconds(*rivals, rounds=3)
    yield "distance matrix, 5,000 trees", ours, "threaded merge-count", theirs
    trees = trees[:1000]
    rivals = partial(remote.mean_distance, trees), partial(baselines.sparse_mean_distance, trees)
    np.testing.assert_allclose(*(rival() for rival in rivals), atol=1e-5)
    ours, theirs = milliseconds(*rivals, calls=20)
    yield "mean distance, 1,000 trees, over gRPC", ours, "local sparse product", theirs


def growth(atlas: sratlas.Atlas) -> Iterator[list[Any]]:
    """The baseline is a sort of the subtrees' hashes, with which any such count would begin."""
    for count in (1000, 10_000, 100_000, 1_000_000):
        trees = random_trees(count)
        rivals = partial(atlas.mean_distance, trees), partial(_sorted_hashes, trees)
        ours, theirs = milliseconds(*rivals, rounds=3, calls=max(1, 20_000 // count))
        yield [f"{count:,}", round(ours, 1), 1000 * ours / count, round(theirs, 1)]


def _sorted_hashes(trees: sratlas.Trees) -> object:
    return np.sort(subtree_hashes(trees))


def ranking(path: Path, atlas: sratlas.Atlas) -> Iterator[Row]:
    """In a large atlas the baseline is timed on every n-th expression, and multiplied by n."""
    index = open_store(path).index
    step = -(-len(index.space) // 100_000)
    ids = np.arange(0, len(index.space), step)
    programs = baselines.numpy_programs(index.space.trees(ids))
    for name, rows in ROWS.items():
        baseline = partial(
            baselines.numpy_ranking, programs, index.expressions.clusters[ids], rows, Y
        )
        assert step > 1 or atlas.rank_clusters(rows, Y).clusters[0] == baseline().argmax()
        ours, theirs = milliseconds(partial(atlas.rank_clusters, rows, Y), baseline, rounds=1)
        job = f"ranking {len(index.space):,} expressions on {name}"
        yield job, ours, "NumPy on each expression", step * theirs


@click.command()
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
def main(paths: tuple[Path, ...]) -> None:
    with serving(paths[0]) as (_, address):
        rows = list(distances(sratlas.open(paths[0]), sratlas.connect(address)))
    for path in paths:
        with sratlas.open(path) as atlas:
            rows += [*nearest(path, atlas), *ranking(path, atlas)]
    table = (
        (job, round(ours, 1), name, round(theirs), theirs / ours)
        for job, ours, name, theirs in rows
    )
    print_table(["job", "sratlas, ms", "fastest baseline", "ms", "ratio"], table)
    header = ["trees", "mean distance, ms", "µs a tree", "hashing and sorting, ms"]
    print_table(header, growth(sratlas.open(paths[0])))


if __name__ == "__main__":
    main()
