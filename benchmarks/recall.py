"""Recall against time for the nearest expression, beside three approximate indexes.

All look for the largest signed r, which is all that the others can do in one search.
"""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import click
import faiss
import numpy as np
from matplotlib.figure import Figure
from pynndescent import NNDescent

import sratlas
from benchmarks.baselines import units
from benchmarks.experiment import print_table
from benchmarks.populations import gp_outputs
from benchmarks.timing import milliseconds
from sratlas_core.arrays import F32, F64, I64
from sratlas_indexer.storage.store import open_store

Search = Callable[[F64], I64]
Sweep = Iterator[tuple[str, Search]]
WANTED = 0.95
TIE = 1e-5
"""A match this close to the best r counts as the best."""


def ivf(stored: F32, lists: int) -> Sweep:
    index = faiss.index_factory(stored.shape[1], f"IVF{lists},Flat", faiss.METRIC_INNER_PRODUCT)
    index.cp.max_points_per_centroid, index.cp.min_points_per_centroid = 64, 1
    index.train(stored)
    index.add(stored)
    for probes in np.unique(np.geomspace(1, lists, 2 * lists.bit_length() - 1).round()):
        index.nprobe = int(probes)
        yield f"{index.nprobe} probes", lambda outputs: index.search(units(outputs), 1)[1][:, 0]


def hnsw(stored: F32) -> Sweep:
    index = faiss.IndexHNSWFlat(stored.shape[1], 32, faiss.METRIC_INNER_PRODUCT)
    index.add(stored)
    for step in range(4, 13):
        index.hnsw.efSearch = 2**step
        yield f"ef {2**step}", lambda outputs: index.search(units(outputs), 1)[1][:, 0]


def descent(stored: F32) -> Sweep:
    index = NNDescent(stored, random_state=0, n_jobs=-1, parallel_batch_queries=True)

    def search(k: int, epsilon: float, outputs: F64) -> I64:
        return index.query(units(outputs), k, epsilon)[0][:, 0]

    for k, epsilon in ((1, 0), (10, 0.01), (10, 0.03), (30, 0.1), (30, 0.2), (30, 0.4), (30, 0.8)):
        yield f"k {k}, ε {epsilon}", partial(search, k, epsilon)


def ours(atlas: sratlas.Atlas, rows: I64) -> Sweep:
    def search(effort: float, outputs: F64) -> I64:
        return rows[
            atlas.nearest(outputs, atlas.inputs, signed=True, effort=effort, impute=True).ids[:, 0]
        ]

    for effort in (0.01, 0.1, 0.3, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0):
        yield f"effort {effort}", partial(search, effort)


def curves(path: Path) -> tuple[int, dict[str, list[tuple[str, float, float]]]]:
    """Return the number of phenotypes, and each index's (setting, recall, milliseconds)."""
    atlas, cells = sratlas.open(path), open_store(path).index.cells
    stored = cells.units[cells.ids >= 0, : len(atlas.inputs)].copy()
    rows = np.zeros(atlas.info.expressions, np.int64)
    rows[cells.ids[cells.ids >= 0]] = np.arange(len(stored))
    outputs = gp_outputs(atlas.inputs)
    best = faiss.knn(units(outputs), stored, 1, faiss.METRIC_INNER_PRODUCT)[0][:, 0]
    root = 2 ** round(np.log2(len(stored)) / 2)
    sweeps = {
        "sratlas": ours(atlas, rows),
        "faiss HNSW": hnsw(stored),
        "pynndescent": descent(stored),
    }
    sweeps |= {f"faiss IVF{lists}": ivf(stored, lists) for lists in (root, 4 * root)}
    found: dict[str, list[tuple[str, float, float]]] = {name: [] for name in sweeps}
    for name, sweep in sweeps.items():
        for setting, search in sweep:
            recall = ((stored[search(outputs)] * units(outputs)).sum(axis=1) > best - TIE).mean()
            [time] = milliseconds(partial(search, outputs), rounds=3)
            found[name].append((setting, float(recall), time))
            if name != "sratlas" and (recall > 0.99 or time > 500):
                break
    return len(stored), found


@click.command()
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--picture", default="recall.png", help="Where the curves go.")
def main(paths: tuple[Path, ...], picture: str) -> None:
    figure, rows = Figure((5 * len(paths), 3.6), 130, layout="constrained"), []
    for axes, path in zip(figure.subplots(1, len(paths), squeeze=False)[0], paths, strict=True):
        count, found = curves(path)
        for name, points in found.items():
            _, recalls, times = zip(*points, strict=True)
            axes.plot(times, recalls, ".-", label=name)
            # The quickest setting that reaches the recall, or else the one that comes closest.
            chosen = min(points, key=lambda point: (-min(point[1], WANTED), point[2]))
            rows.append((f"{count:,}", name, *chosen))
        axes.axhline(WANTED, color="grey", linewidth=0.5)
        axes.set(xscale="log", xlabel="ms for 1,000 queries", ylabel="recall", ylim=(0.3, 1.01))
        axes.set_title(f"{count:,} phenotypes")
        axes.legend(loc="lower right")
    figure.savefig(picture)
    print_table(["phenotypes", "index", "setting", "recall", "ms"], rows)


if __name__ == "__main__":
    main()
