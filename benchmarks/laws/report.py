"""Print the results in logs as Markdown tables, with the losses named."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from statistics import mean, median
from typing import Any

import click

from benchmarks.experiment import print_table
from benchmarks.laws import log
from benchmarks.laws.log import Row

LABELS = ["set", "noise", "method"]


def _labels(row: Row) -> list[str]:
    noise = f"{row['noise']:g}" + ", relative" * row["relative"]
    return [row["set"], noise, row["method"] + ", with units" * row["units"]]


def _count(rows: list[Row], verdict: str) -> str:
    judged = [row[verdict] for row in rows if verdict in row and row["truth"]]
    return f"{judged.count(True)} of {len(judged)}" if judged else ""


def _figures(rows: list[Row]) -> list[Any]:
    seconds, scores, lengths = ([row[key] for row in rows] for key in ("seconds", "r2", "length"))
    return [
        _count(rows, "solved"),
        _count(rows, "sympy"),
        mean(seconds),
        max(seconds),
        f"{median(scores):.4f}",
        sum(score < 0 for score in scores),
        f"{median(lengths):g}",
    ]


def _names(rows: Iterable[Row]) -> str:
    return ", ".join(dict.fromkeys(row["name"] for row in rows))


def _losses(rows: list[Row]) -> list[str]:
    return [
        _names(row for row in rows if row["solved"] is False),
        _names(row for row in rows if row["solved"] and not row.get("sympy", True)),
        _names(row for row in rows if not row["solved"] and row.get("sympy")),
    ]


@click.command()
@click.argument("paths", type=click.Path(exists=True, path_type=Path), nargs=-1, required=True)
@click.option("--texts", is_flag=True, help="Also print each missed law beside the answer.")
def main(paths: list[Path], texts: bool) -> None:
    groups = defaultdict(list)
    for _, row in sorted({k: row for path in paths for k, row in log.read(path).items()}.items()):
        groups[tuple(_labels(row))].append(row)
    header = ["solved", "by SymPy", "mean s", "most s", "median R²", "R² below 0", "median nodes"]
    print_table(LABELS + header, ([*labels, *_figures(rows)] for labels, rows in groups.items()))
    header = ["missed", "missed only by SymPy", "solved only by SymPy"]
    print_table(LABELS + header, ([*labels, *_losses(rows)] for labels, rows in groups.items()))
    if texts:
        print_table(
            [*LABELS, "problem", "R²", "found", "truth"],
            (
                [*labels, row["name"], f"{row['r2']:.9g}", f"`{row['text']}`", f"`{row['truth']}`"]
                for labels, rows in groups.items()
                for row in rows
                if row["solved"] is False
            ),
        )


if __name__ == "__main__":
    main()
