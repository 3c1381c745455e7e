"""Test R² on real tables with no known law, beside a line, SRBench's figures, pyoperon and eggp.

    python -m benchmarks.black_box FOLDER --log black-box.jsonl

FOLDER holds tables from PMLB as Parquet files, each with a column `target`. It may hold
`published.csv` too, with the columns `table`, `xgboost_r2`, `operon_r2` and `gp_gomea_r2`.
"""

import json
import math
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import train_test_split

import sratlas
from benchmarks.experiment import print_table
from benchmarks.laws.formula import Formula
from benchmarks.peers import PEERS, run_peer
from benchmarks.problems import Sample, nmse, tables

PUBLISHED = {"xgboost_r2": "XGBoost", "operon_r2": "Operon", "gp_gomea_r2": "GP-GOMEA"}
SMALL = 250
"""A table with fewer rows is split several times, because its test sets are so small."""
MARGIN = 0.02
"""A method beats another on a table if its R² is higher by more than this."""
WORST = -1.0
"""An R² counts as at least this, so that one blow-up cannot decide a mean."""


def samples(folder: Path, splits: int, friedman: bool) -> Iterator[tuple[str, int, Sample]]:
    """Yield each table's name, the number of a split, and that split into 75% and 25%."""
    for file in sorted(folder.glob("*.parquet")):
        if ("_fri_" in file.name) == friedman:
            table = pd.read_parquet(file).astype(float)
            X, y = table.drop(columns="target").to_numpy(), table["target"].to_numpy()
            for split in range(splits if len(y) < SMALL else 1):
                train, test = train_test_split(
                    np.arange(len(y)), test_size=0.25, random_state=split
                )
                yield file.stem, split, Sample(X[train], y[train], X[test], y[test])


def measured(method: str, sample: Sample, split: int, seconds: float) -> dict[str, Any]:
    """Fit one method, and test it. A peer gets so many processor seconds."""
    X, y, X_test, y_test = sample
    if method == "line":
        predicted = LinearRegression().fit(X, y).predict(X_test)
        return {"r2": max(1 - nmse(predicted, y_test), WORST)}
    if method == "sratlas":
        start = time.process_time()
        model = sratlas.FormulaRegressor().fit(X, y)
        text, seconds, predicted = model.text_, time.process_time() - start, model.predict(X_test)
        length = int(sratlas.parse(text).lengths[0])
    else:
        text, seconds = run_peer(method, X, y, seconds, split)
        predicted, length = Formula(text)(X_test), Formula(text).length
    r2 = max(1 - nmse(predicted, y_test), WORST)
    return {"r2": r2, "length": length, "seconds": seconds, "text": text}


def report(rows: list[dict[str, Any]], published: Path) -> None:
    """Print each table's results, and how sratlas compares with each rival over all tables."""
    frame = pd.DataFrame(rows)
    r2 = frame.pivot_table("r2", ["table", "split"], "method", sort=False)
    medians = r2[["sratlas", "line"]].groupby("table").median()
    if published.exists():
        figures = pd.read_csv(published, index_col="table")[[*PUBLISHED]].rename(columns=PUBLISHED)
        medians, r2 = medians.join(figures), r2.join(figures)
    first = r2.xs(0, level="split").filter(["sratlas", *PEERS]).add_suffix(", split 0")
    own = frame[frame["method"] == "sratlas"].groupby("table")
    about = own.agg(rows=("rows", "max"), nodes=("length", "median"), seconds=("seconds", "mean"))
    shown = medians.join(first).map(lambda value: "" if math.isnan(value) else f"{value:.3f}")
    cells = about.round().astype(int).join(shown)
    print_table(["table", *cells.columns], cells.itertuples())

    # Each rival is compared on the very splits that it has.
    summary = []
    for rival in r2.columns.drop("sratlas"):
        paired = r2[["sratlas", rival]].dropna().groupby("table")
        for average in ("median", "mean") if paired.size().max() > 1 else ("median",):
            both = paired.agg(average)
            lead = both["sratlas"] - both[rival]
            won, lost = int((lead > MARGIN).sum()), ", ".join(both.index[lead < -MARGIN])
            summary.append([rival, average, len(both), *both.mean(), won, lost])
    print_table(["rival", "over splits", "tables", "sratlas", "rival", "won", "lost"], summary)
    print(frame.groupby("method").agg({"seconds": "mean", "length": "median"}).dropna().round(1))


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--log", type=Path, required=True, help="Results are added to it, and not repeated.")
@click.option("--splits", default=5, help=f"How often to split a table of under {SMALL} rows.")
@click.option(
    "--table", "given", type=(str, int), multiple=True, help="A CSV file, and its training rows."
)
@click.option(
    "--peer", "peers", type=click.Choice(list(PEERS)), multiple=True, help="Run it on first splits."
)
@click.option("--friedman", is_flag=True, help="Use Friedman's synthetic tables instead.")
def main(
    folder: Path, log: Path, splits: int, given: list[tuple[str, int]], peers: list[str],
    friedman: bool,
) -> None:  # fmt: skip
    """Fit `FormulaRegressor` at its defaults to every table in FOLDER, and report the whole log."""
    logged = map(json.loads, log.read_text("utf-8").splitlines() if log.exists() else [])
    done = {(row["table"], row["split"], row["method"]): row for row in logged}
    ordered = [(name, 0, table.sample(0)) for name, table in tables(given).items()]
    noise = np.random.default_rng(0).normal(size=(120, 3))
    sratlas.FormulaRegressor(effort=0.02).fit(noise[:, 1:], noise[:, 0])  # loads the kernels
    for name, split, sample in [*samples(folder, splits, friedman), *ordered]:
        for method in ["sratlas", "line", *(peers if split == 0 else [])]:
            if (key := (name, split, method)) not in done:
                seconds = done.get((name, split, "sratlas"), {}).get("seconds", 0)
                about = {"table": name, "split": split, "method": method, "rows": len(sample.y)}
                done[key] = about | measured(method, sample, split, seconds)
                with log.open("a", encoding="utf-8") as file:
                    file.write(json.dumps(done[key]) + "\n")
                click.echo(f"{name} {split} {method}: {done[key]['r2']:.3f}", err=True)
    report(list(done.values()), folder / "published.csv")


if __name__ == "__main__":
    main()
