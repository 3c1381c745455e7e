"""Selection on quality and a second objective, as in Burlacu et al., for any engine."""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np

from sratlas_core.arrays import F64, I64, Bools
from sratlas_core.errors import InputError

WEIGHT = 0.5
DEAP_MODE, GPLEARN_MODE = "hybrid", "structural"
"""The default weight and modes of distance, which did best in `benchmarks.diversity`."""
SEED_FRACTION = 0.05
EFFORT = 0.25
"""The default share of seeds and effort spent on them, chosen with `benchmarks.seeded_runs`."""
RESEED_EVERY = 5
"""The default number of generations between requests for new seeds, chosen with
`benchmarks.reseeding`."""
_LARGEST = np.finfo(np.float64).max


def as_fraction(name: str, value: Any) -> float:
    """Return an option that must lie between 0 and 1."""
    if not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise InputError(f"{name} must be a number from 0 to 1, not {value!r}")
    return float(value)


def seed_count(fraction: float, population: int) -> int:
    """Return how many individuals to seed. Any fraction above 0 gives at least one."""
    return math.ceil(round(as_fraction("the seed fraction", fraction) * population, 6))


def as_interval(name: str, value: Any) -> int:
    """Return an option that is a number of generations. None means never, and becomes 0."""
    if value is not None and (isinstance(value, bool) or not isinstance(value, Integral)):
        raise InputError(f"{name} must be a whole number of generations or None, not {value!r}")
    if value is not None and int(value) < 0:
        raise InputError(f"{name} must not be negative, but it is {value}")
    return int(value or 0)


def is_due(generation: int, interval: int) -> bool:
    """Return whether a generation gets new seeds. Generation 0 has the first ones already."""
    return interval > 0 and generation > 0 and generation % interval == 0


def ranked_quality(fitness: F64) -> F64:
    """Map (n, objectives) fitnesses, larger being better, to ranks from 0 for the worst to 1.

    Ranks are the same in any units. Objectives are compared in order, equal fitnesses share their
    mean rank, and an individual with a NaN or an infinitely bad one gets -inf.
    """
    usable = (fitness > -np.inf).all(axis=1)
    rows = fitness[usable]
    order, new = _sorted(rows)
    starts = np.flatnonzero(new)
    sizes = np.diff(np.r_[starts, len(rows)])
    quality = np.full(len(fitness), -np.inf)
    ranks = np.repeat(starts + (sizes - 1) / 2, sizes)
    quality[np.flatnonzero(usable)[order]] = ranks / max(1, len(rows) - 1)
    return quality


def penalised(quality: F64, distance: F64, weight: float) -> F64:
    """Return (1 - weight)*quality + weight*distance. Distance never rescues a quality of -inf."""
    usable = quality > -np.inf
    scores = (1 - weight) * np.nan_to_num(quality) + weight * np.nan_to_num(distance)
    return np.where(usable, scores, -np.inf)


def nsga2(objectives: F64) -> tuple[I64, F64]:
    """Order (n, objectives) points, larger being better, by front and then by crowding distance.

    Return the order and each point's crowding distance. Repeats of a point come after all distinct
    ones, because clones of the best would otherwise fill the first front. Points with a NaN or an
    infinitely bad objective come last.
    """
    from moocore import pareto_rank

    # An infinitely good value counts as just above the best finite one, so that gaps stay finite.
    best = np.max(objectives, axis=0, where=np.isfinite(objectives), initial=-_LARGEST)
    objectives = np.minimum(objectives, np.nextafter(best, _LARGEST))
    finite = np.flatnonzero(np.isfinite(objectives).all(axis=1))
    fronts, crowding = np.full(len(objectives), 2 * len(objectives)), np.zeros(len(objectives))
    if len(finite):
        order, new = _sorted(objectives[finite])
        distinct = finite[order[new]]
        ranks = pareto_rank(-objectives[distinct])
        fronts[finite[order]] = ranks[new.cumsum() - 1] + len(objectives) * ~new
        crowding[distinct] = np.mean([_gaps(o, ranks) for o in objectives[distinct].T], axis=0)
    return np.lexsort((-objectives[:, 0], -crowding, fronts)), crowding


def _sorted(rows: F64) -> tuple[I64, Bools]:
    """Return the rows' lexical order, and in that order which differ from the one before."""
    order, new = np.lexsort(rows.T[::-1]), np.ones(len(rows), bool)
    new[1:] = (rows[order[1:]] != rows[order[:-1]]).any(axis=1)
    return order, new


def _gaps(values: F64, fronts: I64) -> F64:
    """Return the gap between each point's neighbours as a share of its front's range."""
    order = np.lexsort((values, fronts))
    ordered = values[order] / 2  # so that differences cannot overflow
    starts = np.flatnonzero(np.r_[True, np.diff(fronts[order]) > 0])
    ends = np.r_[starts[1:], len(values)] - 1
    spans = np.repeat(ordered[ends] - ordered[starts], ends - starts + 1)
    gaps = np.empty(len(values))
    with np.errstate(over="ignore"):
        gaps[order] = (np.roll(ordered, -1) - np.roll(ordered, 1)) / np.where(spans, spans, 1)
    gaps[order[starts]] = gaps[order[ends]] = np.inf
    return gaps
