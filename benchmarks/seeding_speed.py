"""How many cores seeding keeps busy, and what a large population costs beside a small one."""

import time

import click
import numpy as np

from benchmarks.experiment import print_table
from benchmarks.problems import SLIDES, UNSEEN, Sample
from sratlas_core.parse import parse
from sratlas_core.threads import THREADS
from sratlas_search.expressions.library import Library
from sratlas_search.seeding.seeds import seed_population

PROBLEMS = {"Ishigami": UNSEEN["Ishigami"], "Friedman-II": SLIDES["Friedman-II"]}
"""A short table and a long one. Both are noisy, so no exact fit ends the search early."""


def seconds(library: Library, sample: Sample, size: int, effort: float) -> tuple[float, float]:
    """Return the wall time and the processor time of one call."""
    wall, processor = time.perf_counter(), time.process_time()
    seeds = seed_population(
        library, sample.X, sample.y, size=size, max_length=50, max_depth=None, operators=None,
        dialect="infix", random_state=0, effort=effort, start=parse([]),
    )  # fmt: skip
    assert len(seeds) == size
    return time.perf_counter() - wall, time.process_time() - processor


@click.command()
@click.option("--rounds", default=3, help="The times are medians of this many calls.")
def main(rounds: int) -> None:
    """Time seeding. Run it on a machine that is otherwise idle."""
    library, rows = Library.of(4, parse([])), []
    for name, problem in PROBLEMS.items():
        sample = problem.sample(0)
        seconds(library, sample, 1, 0.01)  # loads the kernels
        for size, effort in (50, 0.25), (500, 1), (20_000, 1):
            times = [seconds(library, sample, size, effort) for _ in range(rounds)]
            wall, processor = np.median(times, axis=0).tolist()
            rows.append([name, len(sample.y), size, effort, wall, processor / wall])
    print_table(["problem", "rows", "seeds", "effort", "seconds", f"busy of {THREADS} cores"], rows)


if __name__ == "__main__":
    main()
