"""Hill-climbing over the stored neighbour graph, as Kronberger et al. propose."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from sratlas_core.arrays import F64
from sratlas_core.errors import InputError
from sratlas_core.threads import check_wanted
from sratlas_proto.results import Climbs
from sratlas_search.index import Index
from sratlas_search.ranking import ranked_columns
from sratlas_search.scores import score, score_trees

_DRAWS = 100
"""A random start is drawn again while it scores nothing, up to this often."""


@dataclass
class _Climber:
    start: int
    best: int
    seen: set[int]
    frontier: list[tuple[float, int]] = field(default_factory=list)
    steps: int = 0
    idle: int = -1


class _Scores:
    """Expressions' R², each computed when it is first needed."""

    def __init__(self, index: Index, X: F64, y: F64, impute: bool) -> None:
        self._index, self._data = index, (X, y, impute)
        self.r2 = np.full(len(index.expressions), np.nan)

    def fill(self, ids: Sequence[int]) -> None:
        new = np.unique(np.array(ids, np.int64))
        new = new[np.isnan(self.r2[new])]
        space = self._index.space
        if len(new) > len(space.terms.products) + len(space.terms.own):  # the table pays off
            self.r2[new] = score(space.terms, space.sums(new), *self._data)[0].round(12)
        elif len(new):
            self.r2[new] = score_trees(space.trees(new), *self._data).round(12)


def climb(
    index: Index, X: F64, y: F64, *, columns: Sequence[int] | None, climbs: int,
    starts: Sequence[int] | None, patience: int, random_state: int, impute: bool,
) -> Climbs:  # fmt: skip
    """Climb toward y from the given `starts`, or else from `climbs` random expressions.

    Each climber looks around the best expression that it has seen and not yet looked around.
    They move in step, so that their new expressions are evaluated together.
    """
    columns = ranked_columns(index, X, y, columns, impute)
    scores = _Scores(index, X[:, columns], y, impute)
    climbers = _start_at(index, starts) if starts else _draw(index, scores, climbs, random_state)
    r2 = scores.r2
    looking = [(climber, [climber.start]) for climber in climbers]
    while looking:
        check_wanted()
        scores.fill([i for _, ids in looking for i in ids])
        moving, looking = looking, []
        for climber, ids in moving:
            climber.seen.update(ids)
            for pair in zip((-r2[ids]).tolist(), ids, strict=True):
                heapq.heappush(climber.frontier, pair)
            if not climber.frontier:
                continue
            _, at = heapq.heappop(climber.frontier)
            climber.idle += 1
            if r2[at] > r2[climber.best]:
                climber.best, climber.steps, climber.idle = at, climber.steps + 1, 0
            if climber.idle <= patience:
                looking.append((climber, [i for i in _around(index, at) if i not in climber.seen]))
    ends = np.array([climber.best for climber in climbers], np.int32)
    return Climbs(
        columns=columns,
        starts=np.array([climber.start for climber in climbers], np.int32),
        ids=ends,
        expressions=index.space.texts_of(ends),
        r2=r2[ends],
        steps=np.array([climber.steps for climber in climbers]),
        evaluations=np.array([len(climber.seen) for climber in climbers]),
    )


def _around(index: Index, at: int) -> list[int]:
    """Twins share a place on the map, and so they share their neighbours."""
    place = index.expressions.places[at]
    return index.links[place].tolist() if place >= 0 else []


def _start_at(index: Index, starts: Sequence[int]) -> list[_Climber]:
    if (last := max(starts)) >= len(index.expressions):
        raise InputError(f"no expression {last}: the atlas has {len(index.expressions):,}")
    return [_Climber(start, start, set()) for start in starts]


def _draw(index: Index, scores: _Scores, climbs: int, random_state: int) -> list[_Climber]:
    random = np.random.default_rng(random_state)
    waiting = climbers = [_Climber(0, 0, set()) for _ in range(climbs)]
    for _ in range(_DRAWS):
        drawn = random.choice(index.expressions.members.items, len(waiting)).tolist()
        scores.fill(drawn)
        for climber, start in zip(waiting, drawn, strict=True):
            climber.start = climber.best = start
            climber.seen.add(start)
        waiting = [climber for climber in waiting if not scores.r2[climber.start]]
    return climbers
