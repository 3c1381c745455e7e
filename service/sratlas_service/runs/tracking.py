"""Recording a generation's nearest expressions."""

import hashlib
from datetime import UTC, datetime

import numpy as np

from sratlas_core import limits
from sratlas_core.arrays import F64, I64, Array
from sratlas_core.data import thin
from sratlas_core.errors import InputError
from sratlas_proto.requests import MOST, NearestRequest, RankClustersRequest
from sratlas_proto.results import Hits
from sratlas_search.index import Index
from sratlas_search.nearest.reach import reachable_clusters
from sratlas_search.nearest.views import Views
from sratlas_search.ranking import rank_clusters
from sratlas_service.runs.files import About, RunFiles


def record(
    index: Index, views: Views, files: RunFiles, request: NearestRequest, hits: Hits
) -> None:
    """Return once the generation is on disk. The same generation a second time changes nothing."""
    run, generation, X = request.run, request.generation, request.x
    assert X is not None
    columns = list(request.columns or range(X.shape[1]))
    if not (count := len(hits)):
        raise InputError("a generation needs at least one individual")
    rows = thin(X[:, columns], limits.COMPARED_ROWS)
    digests = _digest(X[rows][:, columns]), "" if request.y is None else _digest(request.y[rows])
    about = files.about(run) or _start(index, views, files, request, X, rows, columns, digests)
    advice = "give this run another name, or delete that one"
    if about.rows_digest != digests[0]:
        raise InputError(f"a run named {run!r} was recorded on other rows; {advice}")
    if digests[1] not in ("", about.target_digest):
        raise InputError(f"a run named {run!r} was recorded for another target; {advice}")
    visits = {
        "generation": np.full(count, generation, np.int32),
        "individual": np.arange(count, dtype=np.int32),
        "status": hits.status,
        "expression_id": hits.ids[:, 0].copy(),
        "cluster_id": hits.clusters[:, 0].copy(),
        "correlation": hits.correlation[:, 0].copy(),
    }
    if not files.add(run, generation, visits):
        query = "SELECT coalesce(expression_id, -1) AS id, coalesce(correlation, 0) AS r FROM files"
        ids, r = files.visits(run, f"{query} ORDER BY individual", generation).values()
        same = np.array_equal(ids, hits.ids[:, 0])
        if not (same and np.allclose(r, np.nan_to_num(hits.correlation[:, 0]), atol=1e-5)):
            raise InputError(f"a run named {run!r} has another generation {generation}; {advice}")


def _digest(values: F64) -> str:
    return hashlib.sha256(values.tobytes()).hexdigest()


def _start(
    index: Index,
    views: Views,
    files: RunFiles,
    request: NearestRequest,
    X: F64,
    rows: I64,
    columns: list[int],
    digests: tuple[str, str],
) -> About:
    if request.y is None:
        raise InputError(f"there is no run {request.run!r}; to start it needs y, to rank clusters")
    ranking = rank_clusters(index, RankClustersRequest(X, request.y, columns, MOST, 1))
    reachable = reachable_clusters(index, views, X[rows][:, columns], request.signed)
    clusters: dict[str, Array] = {
        "cluster_id": ranking.clusters,
        "rank": (1 + np.searchsorted(-ranking.mean_r2, -ranking.mean_r2)).astype(np.int32),
        "mean_r2": ranking.mean_r2,
        "defined": ranking.defined,
        "reachable": reachable[ranking.clusters],
    }
    started = datetime.now(UTC).isoformat(timespec="seconds")
    return files.create(About(request.run, files.build_id, started, columns, *digests), clusters)
