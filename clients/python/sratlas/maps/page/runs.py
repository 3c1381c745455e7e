"""A recorded run as the page plays it."""

import math
from typing import Any

import numpy as np

from sratlas.atlas import Atlas
from sratlas.maps.page.assembly import Bulk
from sratlas.maps.space import Map
from sratlas_core.arrays import Array
from sratlas_proto.results import Models, RunSummary

_BEST = 3
"""A run's best models are mostly variants of one, so the shorter ones say more than a long list."""
_COURSES = (
    "individuals matched clusters_visited visited_so_far median_rank median_correlation "
    "best_r2 median_r2 best_scaled_r2 median_scaled_r2"
).split()


def run_of(space: Map, run: RunSummary, atlas: Atlas | None) -> dict[str, Any]:
    """Return a run's course and visits, and its best models if its `atlas` is given."""
    scored = np.isfinite(run.best_r2).any()  # a run of format 1 has no models
    return {
        "name": run.run,
        "generations": run.generations.tolist(),
        "courses": {name: _numbers(getattr(run, name)) for name in _COURSES},
        "visits": Bulk(run.visits, "i4"),
        "models": [],
        **(_models(space, run, atlas) if atlas and scored else {}),
    }


def _models(space: Map, run: RunSummary, atlas: Atlas) -> dict[str, Any]:
    """List each model once. `best` and `front` refer to them, for each of the two kinds of R²."""
    models: dict[str, dict[str, Any]] = {}

    def listed(found: Models) -> list[int]:
        fits = zip(_numbers(found.r2), _numbers(found.scaled_r2), strict=True)
        texts = []
        for at, (r2, scaled_r2) in enumerate(fits):
            if r2 is not None:
                texts.append(found.texts[at])
                models[texts[-1]] = {
                    "text": texts[-1],
                    "r2": r2,
                    "scaled_r2": scaled_r2,
                    "length": int(found.lengths[at]),
                    "generation": int(found.generations[at]),
                    "cluster": int(found.clusters[at]),
                }
        return list(map(list(models).index, texts))

    best, front = {}, {}
    for kind, scaled in (("r2", False), ("scaled_r2", True)):
        best[kind] = listed(found := atlas.best_models(_BEST, runs=run.run, scaled=scaled))
        front[kind] = listed(atlas.model_front(runs=run.run, scaled=scaled))
    names = [found.variables[c] if found.variables else f"x{c}" for c in run.columns]
    # A model can be drawn only if its columns are those that the page plots along.
    alike = space.index.of_table or space.columns in ((), run.columns) or names == space.variables
    return {
        "models": list(models.values()),
        "best": best,
        "front": front,
        "names": names if alike else [],
    }


def _numbers(values: Array) -> list[float | None]:
    return [value if math.isfinite(value) else None for value in values.tolist()]
