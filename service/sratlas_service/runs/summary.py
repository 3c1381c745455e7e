"""Where a recorded run has been, and how well its generations fit."""

import numpy as np

from sratlas_core.arrays import F64, I64, Array
from sratlas_proto.results import RunList, RunSummary
from sratlas_service.runs.files import RunFiles
from sratlas_service.runs.generations import FITTED, place

_FITS = "r2", "scaled_r2"
_READ = "cluster_id", "correlation", "model_generation", "model_individual", *_FITS


def list_runs(runs: RunFiles) -> RunList:
    """List the runs of one build."""
    found = runs.all()
    return RunList(
        names=tuple(about.run for about in found),
        started=tuple(about.started for about in found),
        generations=np.array([len(runs.generations(about.run)) for about in found], np.int64),
        data=tuple(about.table.data if about.table else "" for about in found),
    )


def summarise(runs: RunFiles, run: str) -> RunSummary:
    """Sum up a run by generation and by cluster."""
    about, clusters = runs.require(run), runs.clusters(run)
    stored = {number: runs.read(run, number, _READ)[0] for number in sorted(runs.recorded(run))}
    r2, scaled_r2 = (_fits(stored, name) for name in _FITS)
    generations = [number for number in stored if number != FITTED]
    matched = [ids[ids >= 0] for ids in (stored[number]["cluster_id"] for number in generations)]
    each = [_visits(*pair) for pair in zip(generations, matched, strict=True)]
    visits = np.concatenate([np.zeros((0, 3), np.int64), *each])
    first = np.full(len(clusters["rank"]), -1)
    visited, earliest = np.unique(visits[:, 1], return_index=True)
    first[visited] = visits[earliest, 0]
    return RunSummary(
        run=run,
        columns=tuple(about.columns),
        generations=np.array(generations, np.int64),
        individuals=np.array([len(stored[g]["cluster_id"]) for g in generations], np.int64),
        matched=np.array(list(map(len, matched)), np.int64),
        clusters_visited=np.array(list(map(len, each)), np.int64),
        median_rank=_medians([clusters["rank"][ids] for ids in matched]),
        median_correlation=_medians([np.abs(stored[g]["correlation"]) for g in generations]),
        best_r2=_bests([r2[g] for g in generations]),
        median_r2=_medians([r2[g] for g in generations]),
        best_scaled_r2=_bests([scaled_r2[g] for g in generations]),
        median_scaled_r2=_medians([scaled_r2[g] for g in generations]),
        visits=visits,
        first_visit=first,
        rank=clusters["rank"],
        mean_r2=clusters["mean_r2"],
        defined=clusters["defined"],
        reachable=clusters.get("reachable", clusters["defined"] > 0) | (first >= 0),
    )


def _visits(generation: int, clusters: Array) -> I64:
    ids, counts = np.unique(clusters, return_counts=True)
    return np.column_stack([np.full(len(ids), generation), ids, counts]).astype(np.int64)


def _fits(stored: dict[int, dict[str, Array]], name: str) -> dict[int, F64]:
    """Return a column for each generation's individuals, from the rows that store their models."""
    held = {number: columns for number, columns in stored.items() if name in columns}
    fits = dict.fromkeys(stored, np.zeros(0))
    if held:
        places = np.concatenate([place(g, np.arange(len(c[name]))) for g, c in held.items()])
        values = np.concatenate([columns[name] for columns in held.values()])
    for number, columns in held.items():
        wanted = place(columns["model_generation"], columns["model_individual"])
        at = np.minimum(places.searchsorted(wanted), len(places) - 1)
        fits[number] = np.where(places[at] == wanted, values[at], np.nan)
    return fits


def _medians(groups: list[Array]) -> F64:
    known = (values[~np.isnan(values)] for values in groups)
    return np.array([np.median(values) if len(values) else np.nan for values in known], np.float64)


def _bests(groups: list[F64]) -> F64:
    return np.array([np.fmax.reduce(values, initial=np.nan) for values in groups], np.float64)
