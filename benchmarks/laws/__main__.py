"""Run a method on sets of known laws. Each result is printed and logged, and a run resumes."""

from itertools import product
from pathlib import Path

import click

from benchmarks.laws import SETS, load, log, methods
from benchmarks.peers import PEERS

VERDICTS = {True: "solved", False: "missed", None: "no law"}


def show(row: log.Row) -> None:
    figures = f"{row['seconds']:6.2f} s  R² {row['r2']:.9g}  {row['length']} nodes"
    print(f"{row['name']:32} {VERDICTS[row['solved']]} {figures}")
    print(f"    found {row['text']}\n    truth {row['truth']}", flush=True)


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--set", "sets", type=click.Choice(list(SETS)), multiple=True, required=True)
@click.option(
    "--noise",
    "levels",
    type=click.FloatRange(0),
    multiple=True,
    default=[0.0],
    help="The noise's σ, as a share of the target's root mean square.",
)
@click.option("--relative", is_flag=True, help="Make σ a share of each row's own target.")
@click.option("--only", help="The names of problems, with commas between them.")
@click.option("--every", type=click.IntRange(1), default=1, help="Run one problem in so many.")
@click.option("--seed", default=0, help="The seed of the rows and their noise.")
@click.option("--method", type=click.Choice(["sratlas", *PEERS]), default="sratlas")
@click.option("--seconds", type=click.FloatRange(0, min_open=True), help="A peer's processor time.")
@click.option(
    "--time-from",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="The log in which sratlas's times are, if that is not --log.",
)
@click.option("--units", is_flag=True, help="Give sratlas the units, which only Feynman has.")
@click.option("--log", "path", type=click.Path(dir_okay=False, path_type=Path), required=True)
def main(
    data: Path,
    sets: list[str],
    levels: list[float],
    relative: bool,
    only: str | None,
    every: int,
    seed: int,
    method: str,
    seconds: float | None,
    time_from: Path | None,
    units: bool,
    path: Path,
) -> None:
    """Without --seconds, a peer gets the processor time that sratlas took on each problem."""
    if units and (method in PEERS or set(sets) != {"feynman"}):
        raise click.UsageError("--units is for sratlas on the set feynman.")
    if (seconds or time_from) and method not in PEERS:
        raise click.UsageError("sratlas runs at its defaults, so only a peer is given a time.")
    done, timed = log.read(path), log.read(time_from or path)
    names = only.split(",") if only else ()
    for name, noise in product(sets, levels):
        conditions = {"set": name, "noise": noise, "relative": relative and noise > 0}
        conditions |= {"method": method, "units": units, "seed": seed}
        try:
            problems = load(
                data, name, noise, relative=relative, only=names, every=every, seed=seed
            )
        except (ValueError, FileNotFoundError) as error:
            raise click.UsageError(str(error)) from None
        rows = []
        for problem in problems:
            row = conditions | {"name": problem.name, "truth": problem.truth}
            if log.key(row) not in done:
                ours = timed.get(log.key(row | {"method": "sratlas"}), {})
                if method not in PEERS:
                    row |= methods.with_sratlas(problem, units)
                elif allowed := seconds or ours.get("seconds"):
                    row |= methods.with_peer(problem, method, allowed)
                else:
                    raise click.UsageError(f"Run sratlas on {problem.name}, or give --seconds.")
                log.append(path, row)
                show(row)
            rows.append(done.get(log.key(row), row))
        verdicts = [row["solved"] for row in rows if row["solved"] is not None]
        mean = sum(row["seconds"] for row in rows) / len(rows)
        print(
            f"{name} at noise {noise:g}: {sum(verdicts)} of {len(verdicts)}, {mean:.2f} s each.\n"
        )


if __name__ == "__main__":
    main()
