"""The interactive map: one HTML file that holds its data, its styles and its scripts."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from sratlas.atlas import Atlas
from sratlas.maps.page.assembly import assembled
from sratlas.maps.page.disclosure import disclosed
from sratlas.maps.page.formulas import formulas_of
from sratlas.maps.page.language import language
from sratlas.maps.page.runs import run_of
from sratlas.maps.space import Map
from sratlas_core.errors import InputError
from sratlas_proto.results import RunSummary


def write_page(
    space: Map, path: str | PathLike[str], runs: Sequence[RunSummary] = (), points: int = 100_000,
    *, atlas: Atlas | None = None, include_rows: bool = False,
) -> str:  # fmt: skip
    """Write the interactive map as one HTML file, which works offline.

    Parameters
    ----------
    space : Map
        The atlas to draw.
    path : str or path
        The file to write. An existing one is replaced.
    runs : sequence of RunSummary, optional
        Recorded runs, which the page plays side by side, generation by generation.
    points : int, default 100,000
        An atlas with more expressions than this is thinned to about this many.
    atlas : Atlas, optional
        The atlas that recorded the runs. With it, the page also lists each run's best models.
    include_rows : bool, default False
        Whether to put up to 200 rows of your data in the page, so that it can draw formulas over
        them. Anyone who has the page can then read those rows.

    Returns
    -------
    str
        What the page holds of your data, in the words that the page itself uses.

    Examples
    --------
    >>> from sratlas.maps import Map, write_page
    >>> write_page(Map("default.atlas"), "map.html", points=1000)
    'The page holds nothing from your data.'
    """
    if points < 1:
        raise InputError(f"points must be at least 1, not {points}")
    for run in runs:
        space.check_run(run)
    played = [run_of(space, run, atlas) for run in runs if len(run.generations)]
    shared = disclosed(space, include_rows, played)
    data = {
        "build": space.build_id,
        "language": language(),
        "runs": played,
        **shared,
        **formulas_of(space, points),
    }
    Path(path).write_text(assembled(data), encoding="utf-8")
    return " ".join(shared["notice"])
