"""Finding formulas from start to end."""

import numpy as np

from sratlas_core.arrays import F64
from sratlas_core.parse import parse
from sratlas_core.trees import Kind
from sratlas_search.expressions.library import Library
from sratlas_search.finding.findings import Findings, Found, Knowledge, Progress
from sratlas_search.seeding.seeds import seed_population


def find_formulas(
    X: F64,
    y: F64,
    weights: F64 | None,
    knowledge: Knowledge,
    *,
    effort: float,
    random_state: int,
    progress: Progress | None = None,
) -> Findings:
    """Find formulas for y. All numbers must be finite, and the weights must not be negative."""
    none = parse([])
    seeds = seed_population(
        Library.of(3, none), X, y, size=20, max_length=knowledge.max_length, max_depth=None,
        operators=None, dialect="infix", random_state=random_state, effort=effort / 10, start=none,
    )  # fmt: skip
    rows = sorted((s.length, i) for i, s in enumerate(seeds.seeds) if s.front)
    trees = [seeds.trees[i] for _, i in rows]
    front = tuple(
        Found(t, np.array([s.kind == Kind.CONSTANT for s, _ in t.prefix(0)]), 0.0) for t in trees
    )
    weights = np.ones(len(y)) if weights is None else weights
    return Findings(front, len(front) - 1, np.zeros(0, np.int64), weights, np.ones_like)
