"""Add SRBench's own verdict, by SymPy, to each Feynman and Strogatz result of a log."""

from pathlib import Path

import click

from benchmarks.laws import log
from benchmarks.laws.judges import RULES, by_rounding
from benchmarks.laws.symbolic import by_sympy


@click.command()
@click.argument("path", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--seconds", default=20.0, help="SymPy's processor time for one model.")
def main(path: Path, seconds: float) -> None:
    """It resumes, and prints each result on which SymPy and the numbers do not agree."""
    for row in log.read(path).values():
        if RULES[row["set"]] is by_rounding and "sympy" not in row:
            verdict = by_sympy(row["text"], row["truth"], row["r2"], seconds)
            log.append(path, row | {"sympy": verdict})
            if bool(verdict) != row["solved"]:
                said = {True: "solved", False: "missed", None: "out of time"}[verdict]
                print(f"{row['name']} at noise {row['noise']:g}: {said} by SymPy alone")
                print(f"    found {row['text']}\n    truth {row['truth']}", flush=True)


if __name__ == "__main__":
    main()
