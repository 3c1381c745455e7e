"""Every query through every interface, on a small and a large atlas, with memory and cold starts.

It reads Linux's /proc for the memory.
"""

import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import click
import duckdb
import numpy as np
from deap import gp
from gplearn.functions import _function_map

import sratlas
from benchmarks import deap_gp
from benchmarks.populations import X, Y, random_trees
from benchmarks.timing import peak_gigabytes, run_command, serving
from sratlas.engines import DeapAdapter, gplearn
from sratlas.engines.guide import Guide
from sratlas_core import limits
from sratlas_core.dialects import DIALECTS

COLUMNS = [
    *("Python, trees", "texts", "gRPC, trees", "texts", "DEAP", "gplearn", "CLI"),
    *("GB: Python", "server", "CLI"),
]
FUNCTIONS = {
    DIALECTS["gplearn"].meaning(name): _function_map[name]
    for name in ("add", "sub", "mul", "div", "sin", "cos", "sqrt", "log")
}
Job = Callable[[], object] | None


def primitive_set() -> Any:
    pset = gp.PrimitiveSet("main", 1)
    for function in FUNCTIONS.values():
        pset.addPrimitive(function.function, function.arity, function.name)
    return pset


@dataclass
class Population:
    """The same trees as each interface takes them."""

    trees: sratlas.Trees
    folder: Path

    @cached_property
    def texts(self) -> list[str]:
        return sratlas.to_text(self.trees, "gplearn")

    @cached_property
    def file(self) -> Path:
        (file := self.folder / f"{len(self.trees)}.txt").write_text("\n".join(self.texts))
        return file

    @cached_property
    def programs(self) -> list[Any]:
        prefixes = map(self.trees.prefix, range(len(self.trees)))
        return [
            SimpleNamespace(
                program=[
                    FUNCTIONS[s.name] if s.arity else v if s.kind == 1 else 0 for s, v in prefix
                ]
            )
            for prefix in prefixes
        ]

    @cached_property
    def individuals(self) -> list[Any]:
        nodes = primitive_set().mapping

        def node(item: Any) -> Any:
            if isinstance(item, float):
                return gp.Terminal(item, False, object)
            return nodes["ARG0" if item == 0 else item.name]

        return [deap_gp.Individual(map(node, program.program)) for program in self.programs]


class Bench:
    def __init__(self, path: Path, server: int, address: str, folder: Path) -> None:
        self.path, self.server, self.folder = path, server, folder
        self.atlases = sratlas.open(path), sratlas.connect(address, timeout=3600)
        self.deap = DeapAdapter(self.atlases[1], primitive_set(), X, Y)
        self.guide = Guide(self.atlases[1], X, Y)
        self.primitives = gplearn.primitives_of(SimpleNamespace(_function_set=FUNCTIONS.values()))
        np.savetxt(folder / "data.csv", np.c_[X, Y], delimiter=",", header="x,y", comments="")
        self.data = folder / "data.csv", "--target=y"

    def row(self, name: str, jobs: list[Job], *command: object) -> None:
        peak_gigabytes(self.server)
        before = min(peak_gigabytes(), peak_gigabytes())
        times = [job and seconds(job) for job in jobs[:2]]
        python = peak_gigabytes() - before
        times += [job and seconds(job) for job in jobs[2:]]
        cli, resident = run_command(*command, "--format=csv")
        cells = ["" if t is None else f"{float(f'{1000 * t:.3g}'):,g}" for t in (*times, cli)]
        memory = (f"{max(gb, 0):.2f}" for gb in (python, peak_gigabytes(self.server), resident))
        print("|", " | ".join([name, *cells, *memory]), "|", flush=True)

    def on_individuals(self, query: str, population: Population, *arguments: Any) -> Iterator[Job]:
        for atlas in self.atlases:
            yield partial(getattr(atlas, query), population.trees, *arguments)
            yield partial(getattr(atlas, query), population.texts, *arguments, dialect="gplearn")
        individuals, programs = population.individuals, population.programs
        converted = partial(gplearn.trees_of, programs, self.primitives)
        if query == "nearest":
            yield partial(self.deap.nearest, individuals)
            yield lambda: self.guide.nearest(converted(), self.primitives)
        elif query == "mean_distance":
            yield partial(self.deap.mean_distance, individuals, "structural")
            yield lambda: self.guide.mean_distance(converted(), "structural")
        else:
            yield from (None, None)

    def on_the_target(self, query: str, **options: Any) -> list[Job]:
        embedded, remote = (partial(getattr(a, query), X, Y, **options) for a in self.atlases)
        return [embedded, None, remote, None, None, None]

    def tree_queries(self, populations: list[Population]) -> None:
        """They read no atlas."""
        commands = {
            "mean_distance": ["distance", "--mean"],
            "distance_matrix": ["distance", "-o", self.folder / "matrix.npy"],
            "frequent_subtrees": ["subtrees"],
            "duplicates": ["duplicates"],
        }
        for query, command in commands.items():
            for population in populations:
                if query == "distance_matrix" and len(population.trees) > limits.MATRIX_TREES.most:
                    population = Population(
                        population.trees[: limits.MATRIX_TREES.most], self.folder
                    )
                jobs = list(self.on_individuals(query, population))
                name = f"{query.replace('_', ' ')}, {len(population.trees):,}"
                self.row(name, jobs, *command, population.file, "--dialect=gplearn")

    def seeding(self, sizes: list[int]) -> None:
        """It reads the library, which is the same in any atlas."""
        for size in sizes:
            jobs = self.on_the_target("seed_population", size=size)
            if size <= 1000:
                jobs[4] = partial(self.deap.seed, [deap_gp.Individual([])] * size, 1, effort=1)
                jobs[5] = partial(self.guide.seeds, size, None, operators=list(FUNCTIONS))
            self.row(f"seeds, {size:,}", jobs, "seed", self.path, *self.data, f"--size={size}")

    def atlas_queries(self, label: str, populations: list[Population]) -> None:
        for atlas in self.atlases:
            atlas.nearest("x0", X)
        for population in populations:
            command = "nearest", self.path, "--dialect=gplearn", "--file", population.file, "--data"
            jobs = list(self.on_individuals("nearest", population, X))
            self.row(f"{label}: nearest, {len(population.trees):,}", jobs, *command, *self.data)
        self.row(
            f"{label}: ranking", self.on_the_target("rank_clusters"), "rank", self.path, *self.data
        )
        for starts in (1, 1000):
            jobs, command = self.on_the_target("climb", starts=starts), ("climb", self.path)
            self.row(
                f"{label}: climbs, {starts:,}", jobs, *command, *self.data, f"--starts={starts}"
            )


def seconds(job: Callable[[], object]) -> float:
    """Return the median of the calls that fit in 0.3 s, of which there is at least one."""
    times: list[float] = []
    while sum(times) < 0.3:
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def cold_starts(path: Path) -> Iterator[tuple[str, float]]:
    start = time.perf_counter()
    with serving(path) as (_, address):
        yield "`sratlas serve`, until it is ready", time.perf_counter() - start
        yield "`sratlas nearest` to that server", run_command("nearest", address, "x0")[0]
        start = time.perf_counter()
        sratlas.connect(address).nearest("x0", X)
        yield "the first nearest on 200 new rows", time.perf_counter() - start
    yield "`sratlas nearest` on the folder", run_command("nearest", path, "x0")[0]
    yield "`sratlas info`", run_command("info", path)[0]
    with duckdb.connect(path / "atlas.duckdb", read_only=True) as database:
        for query in (
            "neighbours_of('x0*sin(x0)')",
            "with_term('x0/exp(x0)') LIMIT 10",
            "with_factor('sin(x0*x0)') LIMIT 10",
            "fits([tanh(i/9) FOR i IN range(100)]) ORDER BY r2 DESC LIMIT 10",
        ):
            job = partial(lambda text: database.sql(text).fetchall(), f"SELECT text FROM {query}")
            job()  # reads the columns from disk
            yield f"SQL: `{query.partition('(')[0]}`", seconds(job)


@click.command()
@click.argument("small", type=click.Path(exists=True, path_type=Path))
@click.argument("large", type=click.Path(exists=True, path_type=Path))
@click.option("--size", "sizes", default=(1, 1000, 100_000), multiple=True, help="Of a population.")
def main(small: Path, large: Path, sizes: list[int]) -> None:
    print("| query, ms |", " | ".join(COLUMNS), "|\n|" + " --- |" * (len(COLUMNS) + 1))
    with tempfile.TemporaryDirectory() as folder:
        populations = [Population(random_trees(size, 1, True), Path(folder)) for size in sizes]
        for label, path in {"small": small, "large": large}.items():
            with serving(path) as (process, address):
                bench = Bench(path, process.pid, address, Path(folder))
                if label == "small":
                    bench.atlases[0].seed_population(X, Y, 1, effort=0.01)
                    bench.tree_queries(populations)
                    bench.seeding(sizes)
                bench.atlas_queries(label, populations)
    print("\n| seconds | small | large |\n| --- | --- | --- |")
    for (name, first), (_, second) in zip(
        list(cold_starts(small)), cold_starts(large), strict=True
    ):
        print(f"| {name} | {first:.2g} | {second:.2g} |")


if __name__ == "__main__":
    main()
