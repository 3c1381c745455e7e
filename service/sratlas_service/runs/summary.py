"""Where a recorded run has been."""

import numpy as np

from sratlas_proto.results import RunList, RunSummary
from sratlas_service.runs.files import RunFiles

_COUNTS = """SELECT generation, coalesce(cluster_id, -1) AS cluster, count(*) AS individuals
             FROM files GROUP BY ALL ORDER BY ALL"""
_CORRELATIONS = """SELECT generation, coalesce(median(abs(correlation)), 'nan')::DOUBLE AS r
                   FROM files GROUP BY ALL ORDER BY ALL"""


def list_runs(runs: RunFiles) -> RunList:
    found = runs.all()
    generations = np.array([len(runs.generations(about.run)) for about in found], np.int64)
    return RunList(tuple(a.run for a in found), tuple(a.started for a in found), generations)


def summarise(runs: RunFiles, run: str) -> RunSummary:
    about, clusters = runs.require(run), runs.clusters(run)
    counts, correlations = np.zeros((0, 3), np.int64), np.zeros(0)
    if runs.generations(run):
        counts = np.column_stack(list(runs.visits(run, _COUNTS).values())).astype(np.int64)
        correlations = runs.visits(run, _CORRELATIONS)["r"][: len(np.unique(counts[:, 0]))]
    generations, turn = np.unique(counts[:, 0], return_inverse=True)
    visits = counts[counts[:, 1] >= 0]
    each = np.split(visits, visits[:, 0].searchsorted(generations, "right"))[:-1]
    first = np.full(len(clusters["rank"]), -1)
    visited, earliest = np.unique(visits[:, 1], return_index=True)
    first[visited] = visits[earliest, 0]
    ranks = (np.repeat(clusters["rank"][rows[:, 1]], rows[:, 2]) for rows in each)
    return RunSummary(
        run=run,
        columns=tuple(about.columns),
        generations=generations,
        individuals=np.bincount(turn, counts[:, 2]).astype(np.int64),
        matched=np.array([rows[:, 2].sum() for rows in each], np.int64),
        clusters_visited=np.array([len(rows) for rows in each], np.int64),
        median_rank=np.array([np.median(r) if len(r) else np.nan for r in ranks], np.float64),
        median_correlation=correlations,
        visits=visits,
        first_visit=first,
        rank=clusters["rank"],
        mean_r2=clusters["mean_r2"],
        defined=clusters["defined"],
        reachable=clusters.get("reachable", clusters["defined"] > 0) | (first >= 0),
    )
