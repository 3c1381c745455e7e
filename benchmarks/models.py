"""How long the queries on a million recorded models take, in Python and in SQL."""

import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import click
import duckdb
import numpy as np

import sratlas
from benchmarks.experiment import print_table
from benchmarks.problems import SLIDES
from sratlas_core.arrays import Ragged
from sratlas_core.trees import CONSTANT, Trees, operator, variable
from sratlas_service.runs.sql import create_views

X, Y = (part[:20] for part in SLIDES["Poly-10"].sample(0)[:2])
QUERIES = {
    "best under a size limit": ("best_models", {"max_length": 25}),
    "front": ("model_front", {}),
    "pattern": ("best_models", {"pattern": "sin(#*?) + ?"}),
    "pattern with a repeated wildcard": ("best_models", {"pattern": "?a*sin(?a)"}),
    "building blocks": ("building_blocks", {}),
    "building blocks of two levels": ("building_blocks", {"depth": 2}),
}


def population(size: int, random: np.random.Generator) -> Trees:
    """Grow trees of about 30 nodes from shared parts, as crossover leaves them, but all new."""
    leaves = [*map(variable, range(X.shape[1])), CONSTANT]
    nodes = np.minimum(random.integers(len(leaves) + 2, size=size), len(leaves) - 1)
    values = np.where(nodes < X.shape[1], 1.0, random.normal(size=size))
    trees = Trees.from_arrays(leaves, nodes, values, np.ones(size, int))
    for level in range(5):
        names = ["add", "sub", "mul", "div", "sin", "cos"][: 6 if level < 4 else 4]
        grown = []
        for name in names:
            count, arity = -(-size // len(names)), operator(name).arity
            chosen = random.integers(len(trees), size=count * arity)
            grown.append(trees.join(name, Ragged(chosen, np.arange(count + 1) * arity)))
        trees = Trees.concatenate(grown + [trees[: size // 4]] * (level < 4))
    return trees[:size]


def seconds(work: Callable[[], object]) -> list[float]:
    """Return the least time of three turns, by the clock and of the processors."""
    times = []
    for _ in range(3):
        before = time.perf_counter(), time.process_time()
        work()
        times.append(np.subtract((time.perf_counter(), time.process_time()), before))
    return list(np.min(times, axis=0))


def rows(atlas: sratlas.Atlas, folder: Path) -> Iterator[list[Any]]:
    for name, (method, given) in QUERIES.items():
        yield [name, *seconds(partial(getattr(atlas, method), **given))]
    yield ["a run's summary", *seconds(partial(atlas.run_summary, "run 0"))]
    for query in (
        "FROM best_models(max_length := 25)",
        "SELECT count(*), max(r2) FROM models_with('?a*sin(?a)')",
        "SELECT text FROM models WHERE length <= 25 ORDER BY r2 DESC LIMIT 10",
    ):

        def ask(query: str = query) -> None:
            with duckdb.connect() as database:
                create_views(database, folder, atlas.info.build_id)
                database.sql(query).fetchall()

        yield [f"`{query}`", *seconds(ask)]


@click.command()
@click.argument("path")
@click.option("--generations", default=1000, help="Of 1,000 individuals each, 100 to a run.")
def main(path: str, generations: int) -> None:
    random = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder, sratlas.open(path, folder) as atlas:
        for number in range(generations):
            trees, (run, generation) = population(1000, random), divmod(number, 100)
            atlas.nearest(trees, X, [0], run=f"run {run}", generation=generation, y=Y)
        size = sum(file.stat().st_size for file in Path(folder).rglob("*.parquet"))
        total, nodes = atlas.best_models().total, trees.lengths.mean()
        print(f"{total:,} distinct models of {nodes:.0f} nodes, in {size / 1e6:.0f} MB")
        print_table(["query", "seconds", "processor seconds"], list(rows(atlas, Path(folder))))


if __name__ == "__main__":
    main()
