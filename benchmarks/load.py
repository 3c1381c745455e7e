"""A server under load: many clients at once, and brief calls beside a long seeding."""

import multiprocessing
import random
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import fields, is_dataclass
from functools import partial
from pathlib import Path
from typing import Any

import click
import numpy as np

import sratlas
from benchmarks.experiment import print_table
from benchmarks.populations import X, Y, random_trees
from benchmarks.timing import serving


def queries(atlas: sratlas.Atlas, client: int) -> dict[str, Callable[[], Any]]:
    """Every query. Each client records under its own name, and shares rows with a few others."""
    trees, rows = random_trees(500, 1, True), X + client % 4
    texts, run = sratlas.to_text(trees[:200], "gplearn"), f"client {client}"

    def recorded() -> Any:
        atlas.nearest(trees, rows, run=run, y=Y)
        summary = atlas.run_summary(run)
        return summary.visits, run in atlas.runs().names, atlas.delete_run(run)

    return {
        "nearest": partial(atlas.nearest, trees, rows, k=3),
        "nearest on the grid": partial(atlas.nearest, texts, dialect="gplearn"),
        "ranking": partial(atlas.rank_clusters, rows, Y),
        "seeds": partial(atlas.seed_population, rows, Y, 20, effort=0.01),
        "matrix": partial(atlas.distance_matrix, trees),
        "mean distance": partial(atlas.mean_distance, texts, "hybrid", dialect="gplearn"),
        "subtrees": partial(atlas.frequent_subtrees, trees),
        "duplicates": partial(atlas.duplicates, trees),
        "climbs": partial(atlas.climb, rows, Y, starts=5),
        "a recorded run": recorded,
    }


def fingerprint(answer: Any) -> Any:
    """Return something that is equal just if every bit of the answer is."""
    if is_dataclass(answer):
        return [fingerprint(getattr(answer, field.name)) for field in fields(answer)]
    if isinstance(answer, tuple):
        return list(map(fingerprint, answer))
    if isinstance(answer, np.ndarray):
        return answer.tolist() if answer.dtype == object else answer.tobytes()
    return answer


def alone(address: str, client: int) -> dict[str, Any]:
    with sratlas.connect(address) as atlas:
        return {name: fingerprint(ask()) for name, ask in queries(atlas, client).items()}


def mixing(address: str, seconds: float, client: int, expected: dict[str, Any]) -> Counter[str]:
    """Ask at random until the time is up, and count the answers that are the same and not."""
    tally, source = Counter[str](), random.Random(client)
    with sratlas.connect(address) as atlas:
        asked, end = list(queries(atlas, client).items()), time.monotonic() + seconds
        while time.monotonic() < end:
            for name, ask in source.sample(asked, len(asked)):
                tally["same" if fingerprint(ask()) == expected[name] else f"other {name}"] += 1
    return tally


def resident_megabytes(process: int) -> int:
    """Add up a process and its children."""
    tasks = Path(f"/proc/{process}/task").glob("*/children")
    children = " ".join(file.read_text() for file in tasks).split()
    own = int(Path(f"/proc/{process}/status").read_text().partition("VmRSS:")[2].split()[0])
    return own // 1000 + sum(resident_megabytes(int(child)) for child in children)


def soak(address: str, server: int, clients: int, seconds: float) -> None:
    expected = [alone(address, client) for client in range(clients)]
    with multiprocessing.get_context("spawn").Pool(clients) as pool:
        result, memory = (
            pool.starmap_async(partial(mixing, address, seconds), enumerate(expected)),
            [],
        )
        while not result.ready():
            result.wait(seconds / 10)
            memory.append(resident_megabytes(server))
        print("Answers:", dict(sum(result.get(), Counter())))
    print("The server's MB, at each tenth of the time:", memory, "\n")


def latencies(address: str) -> list[list[Any]]:
    """A client asks about a generation of 1,000 trees every 10 ms."""
    atlas, trees = sratlas.connect(address), random_trees(1000, 1, True)
    calls = {
        "mean distance": partial(atlas.mean_distance, trees),
        "nearest": partial(atlas.nearest, trees, X),
    }
    rows: list[list[Any]] = [[name] for name in calls]

    def seed() -> None:
        with suppress(sratlas.DeadlineError):
            atlas.seed_population(
                X, np.random.default_rng(0).normal(size=len(X)), effort=1000, timeout=20
            )

    for seeding in (None, threading.Thread(target=seed)):
        if seeding:
            seeding.start()
        times = np.empty((310, len(calls)))
        for turn, call in np.ndindex(times.shape):
            time.sleep(0.01)
            start = time.perf_counter()
            list(calls.values())[call]()
            times[turn, call] = 1000 * (time.perf_counter() - start)
        for row, percentiles in zip(
            rows, np.percentile(times[10:], [50, 99], axis=0).T, strict=True
        ):
            row += percentiles.tolist()
        if seeding:
            assert seeding.is_alive()
            seeding.join()
    return rows


@click.command()
@click.argument("path")
@click.option("--clients", default=16)
@click.option("--seconds", default=600.0, help="Of mixed queries; 0 skips them.")
def main(path: str, clients: int, seconds: float) -> None:
    with serving(path) as (process, address):
        if seconds:
            soak(address, process.pid, clients, seconds)
        print_table(["call, ms", "p50", "p99", "p50, beside seeding", "p99"], latencies(address))


if __name__ == "__main__":
    main()
