"""Recording a generation's nearest expressions."""

import hashlib
from datetime import UTC, datetime

import numpy as np

from sratlas_core import limits
from sratlas_core.arrays import F64, Array
from sratlas_core.data import thin
from sratlas_core.errors import InputError
from sratlas_indexer.index import Index
from sratlas_service.ranking import rank_clusters
from sratlas_service.requests import MOST, NearestRequest, RankClustersRequest
from sratlas_service.results import Hits
from sratlas_service.runs.files import About, RunFiles


def record(index: Index, files: RunFiles, request: NearestRequest, hits: Hits) -> None:
    """Return once the generation is on disk. The same generation a second time changes nothing."""
    run, generation, X = request.run, request.generation, request.x
    assert X is not None
    columns = list(request.columns or range(X.shape[1]))
    compared = X[thin(X[:, columns], limits.COMPARED_ROWS)][:, columns]
    digest = hashlib.sha256(compared.tobytes()).hexdigest()
    about = files.about(run) or _start(index, files, request, X, columns, digest)
    advice = "give this run another name, or delete that one"
    if about.rows_digest != digest:
        raise InputError(f"a run named {run!r} was recorded on other rows; {advice}")
    count = len(hits)
    visits = {
        "generation": np.full(count, generation, np.int32),
        "individual": np.arange(count, dtype=np.int32),
        "status": hits.status,
        "expression_id": hits.ids[:, 0].copy(),
        "cluster_id": hits.clusters[:, 0].copy(),
        "correlation": hits.correlation[:, 0].copy(),
    }
    if not files.add(run, generation, visits):
        query = "SELECT coalesce(expression_id, -1) AS id FROM files ORDER BY individual"
        if not np.array_equal(files.visits(run, query, generation)["id"], hits.ids[:, 0]):
            raise InputError(f"a run named {run!r} has another generation {generation}; {advice}")


def _start(
    index: Index, files: RunFiles, request: NearestRequest, X: F64, columns: list[int], digest: str
) -> About:
    if request.y is None:
        raise InputError("the first call of a run needs y, by which its clusters are ranked")
    ranking = rank_clusters(index, RankClustersRequest(X, request.y, columns, MOST, 1))
    clusters: dict[str, Array] = {
        "cluster_id": ranking.clusters,
        "rank": (1 + np.searchsorted(-ranking.mean_r2, -ranking.mean_r2)).astype(np.int32),
        "mean_r2": ranking.mean_r2,
        "defined": ranking.defined,
    }
    started = datetime.now(UTC).isoformat(timespec="seconds")
    return files.create(About(request.run, files.build_id, started, columns, digest), clusters)
