"""How well the atlas of a table places the populations of real engines, and what it costs."""

import tempfile
import time
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd
from scipy.stats import spearmanr

import sratlas
from benchmarks import baselines
from benchmarks.experiment import print_table
from benchmarks.generations import ENGINES, squared_correlations
from benchmarks.timing import milliseconds
from sratlas_core.arrays import F64
from sratlas_indexer.storage.store import open_store

ROWS = 400
GENERATIONS = 1, 5, 15


def read(file: Path, rows: int = ROWS) -> tuple[F64, F64]:
    """Draw rows from a table whose last column is the target."""
    frame = pd.read_parquet(file) if file.suffix == ".parquet" else pd.read_csv(file)
    values = frame.sample(min(rows, len(frame)), random_state=0).to_numpy(float)
    return np.ascontiguousarray(values[:, :-1]), values[:, -1].copy()


def measured(atlas: sratlas.Atlas, runs: Path, X: F64, y: F64) -> list[Any]:
    start = time.perf_counter()
    local = atlas.for_table(X, y)
    seconds = time.perf_counter() - start
    ranking = local.rank_clusters(X, y, top=None)
    means = ranking.mean_r2[np.argsort(ranking.clusters)]
    row = [seconds, len(ranking), ranking.best_r2.max() / atlas.seed_population(X, y)[0].r2]
    queries = []
    for engine in ENGINES.values():
        medians, own, theirs = [], [], []
        for outputs in engine(X, y, GENERATIONS, 0):
            hits = local.nearest(outputs, X)
            if (ok := hits.status == "ok").any():
                medians.append(float(np.median(np.abs(hits.correlation[ok]))))
                own += list(squared_correlations(outputs[ok], y))
                theirs += list(means[hits.clusters[ok, 0]])
                queries.append(outputs[ok] / np.abs(outputs[ok]).max(axis=1, keepdims=True))
        row += [min(medians), spearmanr(own, theirs).statistic]
    distinct = np.random.default_rng(0).permutation(np.unique(np.vstack(queries), axis=0))[:1000]
    return [*row, speed_up(local, runs / "tables" / local.info.table, distinct, X)]


def speed_up(local: sratlas.Atlas, folder: Path, outputs: F64, X: F64) -> float:
    """Return how many times quicker `nearest` is than the best exhaustive search."""
    cells = open_store(folder).index.cells
    stored = np.ascontiguousarray(cells.units[cells.ids >= 0, : len(X)])
    searches = baselines.exhaustive_searches(stored)
    del searches["faiss without BLAS"]  # which is several times slower than the others
    search = searches["NumPy, blocks of 2048"]
    best = np.maximum(search(outputs), search(-outputs))
    np.testing.assert_allclose(abs(local.nearest(outputs, X).correlation[:, 0]), best, atol=1e-5)
    rivals = (partial(search, outputs) for search in searches.values())
    ours, *theirs = milliseconds(partial(local.nearest, outputs, X), *rivals, rounds=3)
    return min(theirs) / ours


def lengthened(atlas: sratlas.Atlas, file: Path, rows: int = 100_000) -> float:
    """Time the build for a long table, made of a real one's rows with a little noise."""
    X, y = read(file, rows)
    random = np.random.default_rng(0)
    drawn = random.integers(len(X), size=rows)
    X, y = (a[drawn] * random.normal(1, 0.01, a[drawn].shape) for a in (X, y))
    start = time.perf_counter()
    atlas.for_table(X, y)
    return time.perf_counter() - start


@click.command()
@click.argument("path", type=click.Path(exists=True))
@click.argument("tables", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
def main(path: str, tables: tuple[Path, ...]) -> None:
    """Measure on TABLES, which are CSV or Parquet files with the target last."""
    warnings.simplefilter("ignore")
    header = ["table", "columns", "build, s", "clusters", "best R² over the first seed's"]
    header += [f"{name}: {what}" for name in ENGINES for what in ("r", "ρ")] + ["times quicker"]
    rows = []
    with tempfile.TemporaryDirectory() as runs, sratlas.open(path, runs) as atlas:
        for file in tables:
            X, y = read(file)
            rows.append([file.stem, X.shape[1], *measured(atlas, Path(runs), X, y)])
            click.echo(
                " ".join(f"{v:.3g}" if isinstance(v, float) else str(v) for v in rows[-1]), err=True
            )
        medians = np.median([row[1:] for row in rows], axis=0).tolist()
        print_table(header, [*rows, ["median", *medians]])
        print(f"{tables[0].stem} with 100,000 rows: {lengthened(atlas, tables[0]):.1f} s")


if __name__ == "__main__":
    main()
