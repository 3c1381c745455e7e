"""Long experiments: runs spread over the cores, and kept in a file so that they can resume."""

import json
import multiprocessing
import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from itertools import chain
from pathlib import Path
from typing import Any


def run_all(
    run: Callable[..., dict[str, Any]], jobs: Sequence[dict[str, Any]], log: Path, workers: int
) -> list[dict[str, Any]]:
    """Return `job | run(**job)` for each job. Each worker process has one thread."""
    done = [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []
    done = [row for row in done if any(job.items() <= row.items() for job in jobs)]
    left = [job for job in jobs if not any(job.items() <= row.items() for row in done)]
    os.environ.update(NUMBA_NUM_THREADS="1", OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool:
        futures = {pool.submit(run, **job): job for job in left}
        for future in as_completed(futures):
            done.append(futures[future] | future.result())
            with log.open("a") as file:
                file.write(json.dumps(done[-1]) + "\n")
    return done


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Print Markdown, with three significant digits."""
    for row in chain([header, ["---"] * len(header)], rows):
        cells = (f"{c:.3g}" if isinstance(c, float) else str(c) for c in row)
        print("|", " | ".join(cells), "|", flush=True)
    print()
