"""The first seed's test error, beside the slides' best and pyoperon's in the same wall time."""

import time
from typing import Any

import click
import numpy as np
from pyoperon.sklearn import SymbolicRegressor

import sratlas
from benchmarks.experiment import print_table
from benchmarks.problems import PAPER, SLIDES, UNSEEN, Sample, nmse, tables
from sratlas_core.threads import THREADS

OPERATORS = "add sub mul div exp log sin cos sqrt square tanh".split()


def operon(seed: int, **settings: Any) -> Any:
    """With coefficient tuning, the seeds' operators and length, and no limit but time."""
    return SymbolicRegressor(
        allowed_symbols=",".join([*OPERATORS, "constant", "variable"]),
        optimizer_iterations=5,
        max_evaluations=10**12,
        random_state=seed,
        **settings,
    )


def compare(atlas: sratlas.Atlas, sample: Sample, seed: int) -> list[float]:
    X, y, X_test, y_test = sample
    start = time.perf_counter()
    seeds = atlas.seed_population(X, y, operators=OPERATORS, random_state=seed, dialect="operon")
    middle = time.perf_counter()
    # Its time limit is in whole seconds, and is rounded up.
    rival = operon(seed, generations=10**6, max_time=int(middle - start) + 1, n_threads=THREADS)
    rival.fit(X, y)
    end = time.perf_counter()
    outputs = sratlas.evaluate(seeds.trees[0], X_test)[0]
    inside = ((X.min(axis=0) <= X_test) & (X.max(axis=0) >= X_test)).all(axis=1)
    errors = nmse(outputs, y_test), nmse(rival.predict(X_test), y_test)
    return [
        *errors,
        seeds[0].length,
        middle - start,
        end - middle,
        (~np.isfinite(outputs[inside])).sum(),
    ]


@click.command()
@click.argument("path")
@click.option(
    "--table", "given", type=(str, int), multiple=True, help="A CSV file, and its training rows."
)
@click.option("--unseen", is_flag=True, help="Use the problems that were kept aside.")
@click.option("--samples", default=5)
def main(path: str, given: list[tuple[str, int]], unseen: bool, samples: int) -> None:
    atlas, rows = sratlas.open(path), []
    atlas.seed_population(np.arange(100), np.arange(100))  # loads the kernels
    wins = near = undefined = 0
    for name, problem in ((UNSEEN if unseen else SLIDES | PAPER) | tables(given)).items():
        runs = np.array([compare(atlas, problem.sample(seed), seed) for seed in range(samples)])
        ours, theirs, *rest = np.median(runs[:, :5], axis=0).tolist()
        slides = getattr(problem, "slides", None)
        wins += ours <= theirs
        near += bool(slides and ours <= 1.05 * slides)
        undefined += runs[:, 5].sum()
        rows.append([name, ours, theirs, slides or "", *rest])
    print_table(["problem", "first seed", "pyoperon", "slides", "nodes", "s", "pyoperon, s"], rows)
    print(f"No worse than pyoperon on {wins} of {len(rows)}.")
    if not unseen:
        print(f"Within 5% of the slides, or lower, on {near} of {len(SLIDES)}.")
    print(f"Test rows in the training range where a first seed is not finite: {undefined:g}.")


if __name__ == "__main__":
    main()
