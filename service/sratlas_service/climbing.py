"""Hill-climbing over the stored neighbour graph, as Kronberger et al. propose."""

import heapq
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from sratlas_core.arrays import F64
from sratlas_core.errors import InputError
from sratlas_core.evaluate import evaluate
from sratlas_indexer.index import Index
from sratlas_service.ranking import ranked_columns
from sratlas_service.requests import ClimbRequest
from sratlas_service.results import Climbs
from sratlas_service.scores import score


@dataclass
class _Climber:
    best: int
    seen: set[int] = field(default_factory=set)
    frontier: list[tuple[float, int]] = field(default_factory=list)
    steps: int = 0
    idle: int = -1


def climb(index: Index, request: ClimbRequest) -> Climbs:
    """Each climber looks around the best expression that it has seen and not yet looked around.

    They move in step, so that their new expressions are evaluated together.
    """
    columns, starts = (
        ranked_columns(index, request.x, request.y, request.columns),
        _starts(index, request),
    )
    X, graph = request.x[:, columns], index.neighbours
    r2 = np.full(len(index.expressions), np.nan)
    climbers = [_Climber(start) for start in starts]
    looking = [(climber, [climber.best]) for climber in climbers]
    while looking:
        _evaluate(index, [i for _, ids in looking for i in ids], X, request.y, r2)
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
            if climber.idle <= request.patience:
                around = graph.items[graph.offsets[at] : graph.offsets[at + 1]].tolist()
                looking.append((climber, [i for i in around if i not in climber.seen]))
    ends = np.array([climber.best for climber in climbers], np.int32)
    return Climbs(
        columns=columns,
        starts=np.array(starts, np.int32),
        ids=ends,
        expressions=index.expressions.texts_of(ends),
        r2=r2[ends],
        steps=np.array([climber.steps for climber in climbers]),
        evaluations=np.array([len(climber.seen) for climber in climbers]),
    )


def _starts(index: Index, request: ClimbRequest) -> list[int]:
    for start in request.starts or ():
        if start >= len(index.expressions):
            raise InputError(f"no expression {start}: the atlas has {len(index.expressions):,}")
    random = np.random.default_rng(request.random_state)
    return list(
        request.starts or random.choice(index.expressions.members.items, request.climbs).tolist()
    )


def _evaluate(index: Index, ids: list[int], X: F64, y: F64, r2: F64) -> None:
    """Fill in the R² of those that lack one, evaluating only their own terms."""
    new = np.unique(np.array(ids, np.int64))
    new = new[np.isnan(r2[new])]
    if len(new):
        sums, used = index.expressions.sums.take(new).compact()
        r2[new] = score(partial(evaluate, index.terms.trees[used]), sums, X, y)[0].round(12)
