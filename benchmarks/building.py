"""A whole build beside pynndescent, UMAP and HDBSCAN alone, and beside a build without sampling."""

import tempfile
import time
import warnings
from dataclasses import astuple
from pathlib import Path

import click
import numpy as np

from benchmarks.experiment import print_table
from benchmarks.timing import run_command
from sratlas_core.arrays import F32, I32
from sratlas_indexer.store import open_store
from sratlas_service.analysis.quality import layout_quality, map_quality


def at_their_defaults(units: F32) -> tuple[F32, I32]:
    from hdbscan import HDBSCAN
    from pynndescent import NNDescent
    from umap import UMAP

    coordinates = UMAP(precomputed_knn=NNDescent(units).neighbor_graph).fit_transform(units)
    return coordinates, HDBSCAN().fit_predict(coordinates)


@click.command()
@click.option("--max-refs", default=6)
def main(max_refs: int) -> None:
    from scipy.spatial import KDTree

    warnings.simplefilter("ignore")
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for name, options in {
            "sratlas build": [],
            "with no sampling": ["--sample=2000000"],
        }.items():
            path = Path(folder, name)
            seconds, _ = run_command("build", path, f"--max-refs={max_refs}", *options)
            index = open_store(path).index
            rows.append(
                (name, seconds, len(index.expressions.members), *astuple(map_quality(index)))
            )
        order = np.argsort(index.cells.ids)[(index.cells.ids < 0).sum() :]
        units = index.cells.units[order, : len(index.inputs)]
    at_their_defaults(units[:: len(units) // 5000].copy())  # their compiling is not counted
    start = time.perf_counter()
    coordinates, labels = at_their_defaults(units)
    seconds, noise = time.perf_counter() - start, labels < 0
    labels[noise] = labels[~noise][KDTree(coordinates[~noise]).query(coordinates[noise])[1]]
    quality = astuple(layout_quality(units, coordinates, labels))
    rows.append(("the three libraries", seconds, labels.max() + 1, *quality))
    print_table(
        ["method", "s", "clusters", "kept", "near", "coherence", "its tenth percentile"], rows
    )


if __name__ == "__main__":
    main()
