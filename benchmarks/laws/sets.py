"""The sets of problems by name, and their noise.

`seen.jsonl` and `unseen.jsonl` hold 60 named laws of other sciences than physics, split at random.
They are model-written: the forms are the textbooks', and the constants and ranges are plausible
ones. Do not read or run `unseen` while you work on the search.
"""

import json
import zlib
from collections.abc import Collection
from pathlib import Path

import numpy as np

from benchmarks.laws import drawn, tabled
from benchmarks.laws.problem import Problem

HERE = Path(__file__).parent
SETS = {
    "feynman": (lambda data: drawn.read_lines(data / "feynman.jsonl"), drawn.feynman),
    "strogatz": (lambda data: tabled.read_tables(data, "strogatz"), tabled.strogatz),
    "srsd": (lambda data: json.loads((data / "srsd.json").read_bytes())["problems"], drawn.srsd),
    "measured": (lambda data: tabled.read_tables(data, "measured"), tabled.measured),
    "seen": (lambda _: drawn.read_lines(HERE / "seen.jsonl"), drawn.other_science),
    "unseen": (lambda _: drawn.read_lines(HERE / "unseen.jsonl"), drawn.other_science),
}
"""For each set, what lists its entries and what makes the rows of one."""


def load(
    data: str | Path,
    name: str,
    noise: float = 0.0,
    *,
    relative: bool = False,
    only: Collection[str] = (),
    every: int = 1,
    seed: int = 0,
) -> list[Problem]:
    """Return the problems of a set: all, those named in `only`, or one in `every`.

    The training target gets Gaussian noise whose σ is `noise` times its root mean square, as in
    SRBench, or if `relative`, times each row's own value. A problem's rows depend only on its name
    and the seed.
    """
    read, make = SETS[name]
    entries = read(Path(data))
    if unknown := set(only) - {entry["name"] for entry in entries}:
        raise ValueError(f"The set {name} has no problem named {', '.join(sorted(unknown))}.")
    problems = []
    for entry in [entry for entry in entries if not only or entry["name"] in only][::every]:
        random = np.random.default_rng([seed, zlib.crc32(entry["name"].encode())])
        fields = make(entry, random)
        y = fields["y"]
        sigma = noise * (np.abs(y) if relative else np.sqrt(np.mean(y**2)))
        fields["y"] = y + sigma * random.standard_normal(len(y))
        problems.append(Problem(name, entry["name"], **fields))
    return problems
