"""The time and memory of `sratlas fit` on a simple law with 1% noise, with process start.

python -m benchmarks.fit_speed
"""

import os
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv, parquet

from benchmarks.timing import run_command

TABLES = (200, 3, "csv"), (10_000, 20, "csv"), (10**6, 20, "csv"), (10**6, 20, "parquet")


def write(path: Path, rows: int, columns: int) -> None:
    random = np.random.default_rng(0)
    X = random.uniform(1, 4, (columns, rows))
    y = 2.37 * X[0] * X[1] / X[2]
    y += 0.01 * y.std() * random.standard_normal(rows)
    table = pa.table({f"column{at}": column for at, column in enumerate(X)} | {"y": y})
    (csv.write_csv if path.suffix == ".csv" else parquet.write_table)(table, path)


def measured(path: Path) -> tuple[float, float, float]:
    before = os.times()
    seconds, gigabytes = run_command("fit", path, "--target=y")
    after = os.times()
    used = after.children_user + after.children_system
    return seconds, used - before.children_user - before.children_system, gigabytes


def main() -> None:
    print("| rows | columns | file | seconds | processor seconds | GB |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for rows, columns, kind in TABLES:
            write(path := Path(folder, f"table.{kind}"), rows, columns)
            runs = [measured(path) for _ in range(5 if rows < 1000 else 1)]
            seconds, processor, gigabytes = np.median(runs, axis=0)
            size = round(path.stat().st_size / 1e6, 2)
            figures = f"{seconds:.1f} | {processor:.1f} | {gigabytes:.1f}"
            print(f"| {rows:,} | {columns} | {kind}, {size:.3g} MB | {figures} |")


if __name__ == "__main__":
    main()
