"""A whole build beside pynndescent, UMAP and HDBSCAN alone, and beside a build without sampling."""

import tempfile
import time
import warnings
from collections.abc import Iterator
from dataclasses import astuple
from pathlib import Path
from typing import Any

import click
import numpy as np

from benchmarks.experiment import print_table
from benchmarks.timing import run_command
from sratlas_core.arrays import F32, I32
from sratlas_indexer.storage.store import open_store
from sratlas_service.analysis.quality import layout_quality, map_quality


def libraries(units: F32, legacy: bool) -> tuple[F32, I32]:
    """All at their defaults. UMAP's is its legacy layout, until its next release."""
    from hdbscan import HDBSCAN
    from pynndescent import NNDescent
    from umap import UMAP

    mapper = UMAP(precomputed_knn=NNDescent(units).neighbor_graph, compatibility_layout=legacy)
    coordinates = mapper.fit_transform(units)
    return coordinates, HDBSCAN().fit_predict(coordinates)


def rows(max_refs: int, legacy: bool) -> Iterator[list[Any]]:
    from scipy.spatial import KDTree

    with tempfile.TemporaryDirectory() as folder:
        for name, options in {"sratlas": [], "with no sampling": ["--sample=2000000"]}.items():
            seconds, _ = run_command(
                "build", Path(folder, name), f"--max-refs={max_refs}", *options
            )
            index = open_store(Path(folder, name)).index
            yield [name, seconds, len(index.expressions.members), *astuple(map_quality(index))]
        order = np.argsort(index.cells.ids)[(index.cells.ids < 0).sum() :]
        units = index.cells.units[order, : len(index.inputs)]
    libraries(units[:: len(units) // 5000].copy(), legacy)  # their compiling is not counted
    start = time.perf_counter()
    coordinates, labels = libraries(units, legacy)
    seconds, noise = time.perf_counter() - start, labels < 0
    labels[noise] = labels[~noise][KDTree(coordinates[~noise]).query(coordinates[noise])[1]]
    quality = layout_quality(units, coordinates, labels)
    yield ["the three libraries", seconds, labels.max() + 1, *astuple(quality)]


@click.command()
@click.option("--max-refs", default=6)
@click.option("--legacy", is_flag=True, help="Use UMAP's legacy layout, which is far slower.")
def main(max_refs: int, legacy: bool) -> None:
    warnings.simplefilter("ignore")
    header = ["method", "s", "clusters", "kept", "near", "coherence", "its tenth percentile"]
    print_table(header, rows(max_refs, legacy))


if __name__ == "__main__":
    main()
