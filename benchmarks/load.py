"""A server under load: many clients, seeding beside GP runs, and brief calls beside long ones."""

import multiprocessing
import os
import random
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import fields, is_dataclass
from functools import partial
from pathlib import Path
from typing import Any

import click
import numpy as np

import sratlas
from benchmarks.experiment import print_table
from benchmarks.populations import X, Y, random_trees
from benchmarks.timing import milliseconds, serving

NOISE = np.random.default_rng(0).normal(size=len(X))
"""A target that nothing fits, so that seeding spends all of its effort."""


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


def _evolve(started: Any) -> None:
    """Keep one core busy with a gplearn run that does not end."""
    from gplearn.genetic import SymbolicRegressor

    started.release()
    run = SymbolicRegressor(generations=10**9, stopping_criteria=-1.0, low_memory=True)
    run.fit(np.reshape(X, (len(Y), -1)), Y)


@contextmanager
def gp_on_every_core() -> Iterator[None]:
    context = multiprocessing.get_context("spawn")
    started = context.Semaphore(0)
    runs = [
        context.Process(target=_evolve, args=(started,), daemon=True)
        for _ in range(os.process_cpu_count() or 1)
    ]
    for run in runs:
        run.start()
    try:
        for _ in runs:
            started.acquire()
        yield
        assert all(run.is_alive() for run in runs)
    finally:
        for run in runs:
            run.kill()
            run.join()


def seeding_times(path: str, address: str) -> list[float]:
    """Return the seconds that one seeding takes embedded and through the server, and the ratio."""
    atlases = sratlas.open(path), sratlas.connect(address)
    seedings = (partial(atlas.seed_population, X, NOISE, effort=0.3) for atlas in atlases)
    embedded, served = milliseconds(*seedings, rounds=3)
    return [embedded / 1000, served / 1000, served / embedded]


@contextmanager
def repeated(long_call: Callable[[], Any] | None) -> Iterator[None]:
    """Keep a long call under way for the whole block."""
    done = threading.Event()

    def repeat() -> None:
        while long_call and not done.is_set():
            with suppress(sratlas.DeadlineError):
                long_call()

    with ThreadPoolExecutor(1) as pool:
        repeating = pool.submit(repeat)
        try:
            yield
        finally:
            done.set()
        repeating.result()


def latencies(address: str) -> list[list[Any]]:
    """A client asks about a generation of 1,000 trees every 10 ms, beside each long call."""
    atlas, trees = sratlas.connect(address), random_trees(1000, 1, True)
    calls = partial(atlas.mean_distance, trees), partial(atlas.nearest, trees, X)
    beside = {
        "nothing": None,
        "seeding": partial(atlas.seed_population, X, NOISE, effort=1000, timeout=3),
        "large climbs": partial(atlas.climb, X, Y, starts=2000, patience=400, timeout=3),
    }
    rows = []
    for name, long_call in beside.items():
        times = np.empty((110, len(calls)))
        with repeated(long_call):
            for turn, call in np.ndindex(times.shape):
                time.sleep(0.01)
                start = time.perf_counter()
                calls[call]()
                times[turn, call] = 1000 * (time.perf_counter() - start)
        rows.append([name, *np.percentile(times[10:], [50, 99], axis=0).T.ravel().tolist()])
    return rows


@click.command()
@click.argument("path")
@click.option("--clients", default=16)
@click.option("--seconds", default=600.0, help="Of mixed queries; 0 skips them.")
def main(path: str, clients: int, seconds: float) -> None:
    with (
        tempfile.TemporaryDirectory() as runs,
        serving(path, "--runs", runs) as (process, address),
    ):
        if seconds:
            soak(address, process.pid, clients, seconds)
        brief = [["idle", *row] for row in latencies(address)]
        with gp_on_every_core():
            brief += [["a GP run on each", *row] for row in latencies(address)]
            seeding = [["a GP run on each", *seeding_times(path, address)]]
    print_table(["cores", "beside", "mean distance, p50 ms", "p99", "nearest, p50", "p99"], brief)
    print_table(["cores", "seeding embedded, s", "through the server", "ratio"], seeding)


if __name__ == "__main__":
    main()
