"""The interactive map: one HTML file that holds its data and its plotting library."""

import base64
import json
from collections.abc import Sequence
from importlib.resources import files
from os import PathLike
from pathlib import Path
from string import Template
from typing import Any

import numpy as np

from sratlas.maps.figures import CLUSTER_COLOURS, FIT_COLOURS
from sratlas.maps.space import Map
from sratlas_core.arrays import Array
from sratlas_proto.results import RunSummary

_CURVES = 10
"""Members drawn for each cluster."""
_ALL_CURVES = 30_000
_CURVE_POINTS = 200


def write_page(
    space: Map, path: str | PathLike[str], runs: Sequence[RunSummary] = (), points: int = 100_000
) -> None:
    """Write the interactive map as one HTML file, which works offline.

    Parameters
    ----------
    space : Map
        The atlas to draw. If it has a target, the page holds up to 200 rows of that data.
    path : str or path
        The file to write. An existing one is replaced.
    runs : sequence of RunSummary, optional
        Recorded runs, which the page can play generation by generation.
    points : int, default 100,000
        An atlas with more expressions than this is thinned to about this many.

    Examples
    --------
    >>> from pathlib import Path
    >>> from sratlas.maps import Map, write_page
    >>> space = Map("default.atlas")
    >>> write_page(space, "map.html", points=1000)
    >>> space.build_id in Path("map.html").read_text("utf-8")
    True
    """
    from plotly.offline import get_plotlyjs

    for run in runs:
        space.check_run(run)
    data = json.dumps(_data(space, runs, points), allow_nan=False, separators=(",", ":"))
    html, script = (
        files(__package__).joinpath(f"page.{kind}").read_text("utf-8") for kind in ("html", "js")
    )
    page = Template(html).substitute(
        data=data.replace("<", "\\u003c"), library=get_plotlyjs(), script=script
    )
    Path(path).write_text(page, encoding="utf-8")


def _data(space: Map, runs: Sequence[RunSummary], points: int) -> dict[str, Any]:
    expressions, target, ids = space.expressions, space.target, space.shown(points)
    if target:
        ids = ids[np.argsort(target.r2[ids], kind="stable")]  # the best are drawn last, on top
    return {
        "build": space.build_id,
        "total": len(expressions.members.items),
        "variables": space.variables,
        "named": space.named,
        "against": space.against,
        "ids": _packed(ids, "<i4"),
        "texts": space.texts(ids),
        "x": _packed(expressions.coordinates[ids, 0], "<f4"),
        "y": _packed(expressions.coordinates[ids, 1], "<f4"),
        "clusters": _packed(expressions.clusters[ids], "<i4"),
        "sizes": expressions.members.lengths.tolist(),
        "centres": space.expressions.centres().round(3).tolist(),
        "clusterColours": (255 * CLUSTER_COLOURS).round().tolist(),
        "fitColours": (255 * FIT_COLOURS[::5]).round().tolist(),
        "target": target
        and {
            "name": target.name,
            "r2": _packed(target.r2[ids], "<f4"),
            "means": target.mean_r2.round(5).tolist(),
        },
        "curves": _curves(space),
        "runs": [_run(run) for run in runs],
    }


def _curves(space: Map) -> dict[str, Any]:
    """Each cluster's first members, in bytes over the curve's own range; 255 is undefined."""
    count = len(space.expressions.members)
    each = int(np.clip(_ALL_CURVES // count, 1, _CURVES))
    ids = np.concatenate([space.members(cluster)[:each] for cluster in range(count)])
    curves = space.curves(ids, _CURVE_POINTS)
    low, high = (np.nan_to_num(f.reduce(curves.outputs, axis=1)) for f in (np.fmin, np.fmax))
    steps = (high - low) / 254
    levels = (curves.outputs - low[:, None]) / np.where(steps, steps, 1)[:, None]
    return {
        "ids": _packed(ids, "<i4"),
        "clusters": _packed(space.expressions.clusters[ids], "<i4"),
        "x": curves.x.tolist(),
        "target": None if curves.target is None else curves.target.tolist(),
        "lows": _packed(low, "<f8"),
        "steps": _packed(steps, "<f8"),
        "levels": _packed(np.nan_to_num(levels.round(), nan=255), "u1"),
    }


def _run(run: RunSummary) -> dict[str, Any]:
    return {
        "name": run.run,
        "generations": run.generations.tolist(),
        "visitedSoFar": run.visited_so_far.tolist(),
        "medianRank": np.nan_to_num(run.median_rank).tolist(),
        "firstVisit": run.first_visit.tolist(),
        "visits": _packed(run.visits, "<i4"),
    }


def _packed(array: Array, dtype: str) -> str:
    return base64.b64encode(array.astype(dtype).tobytes()).decode()
