"""The figures of Kronberger et al., as Matplotlib figures that need no display."""

import textwrap
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from sratlas.maps.space import Map
from sratlas_core.arrays import Array
from sratlas_proto.results import RunSummary
from sratlas_service.analysis.genotypes import GenotypicMap

CLUSTER_COLOURS = np.array([*colormaps["tab10"].colors, *colormaps["Dark2"].colors[:7]])  # type: ignore[attr-defined]
"""A cluster takes the colour at its id, modulo their number."""
FIT_COLOURS = colormaps["magma_r"](np.linspace(0.04, 0.92, 256))[:, :3]
FIT_COLOURS[:24] += (0.86 - FIT_COLOURS[:24]) * np.linspace(1, 0, 24)[:, None]  # no fit is grey

_POINTS = 400_000
_CURVES = 40
_BLUE, _GREY = "#1f5fa8", "#d4d4d4"
_STYLE: Any = {
    "text.parse_math": False,  # names stay text
    "text.usetex": False,
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "figure.dpi": 200,
    "figure.constrained_layout.use": True,
    "legend.frameon": False,
}


def _styled[**P](draw: Callable[P, Figure]) -> Callable[P, Figure]:
    @wraps(draw)
    def styled(*arguments: P.args, **options: P.kwargs) -> Figure:
        with rc_context(_STYLE):
            return draw(*arguments, **options)

    return styled


@_styled
def phenotypic_map(space: Map, by_cluster: bool = False) -> Figure:
    """Draw the map, with a point for each expression.

    An atlas of over 400,000 expressions is thinned to about that many.

    Parameters
    ----------
    space : Map
        The atlas to draw.
    by_cluster : bool, default False
        Whether to colour the points by cluster even if there is a target. Otherwise, with a
        target, they are coloured by their R².

    Returns
    -------
    matplotlib.figure.Figure
        Save it with its method `savefig`.

    Examples
    --------
    >>> from sratlas.maps import Map, figures
    >>> x = np.linspace(-4, 4, 100)
    >>> space = Map("default.atlas", x, x * np.sin(x))
    >>> figure = figures.phenotypic_map(space)
    >>> figure.axes[1].get_ylabel()
    'R² with y'
    """
    ids, expressions = space.shown(_POINTS), space.expressions
    axes = Figure((8, 7.2)).subplots()
    title = (
        f"{len(expressions.members.items):,} expressions in {len(expressions.members):,} clusters"
    )
    if space.target and not by_cluster:
        _by_fit(axes, expressions.coordinates[ids], space.target.r2[ids], space.target.name)
    else:
        _by_cluster(axes, expressions.coordinates[ids], expressions.clusters[ids])
    axes.set_title(title)
    return _figure(axes)


@_styled
def cluster_curves(space: Map, clusters: Sequence[int] | None = None) -> Figure:
    """Draw the outputs of up to 40 members of some clusters, over the target if there is one.

    Parameters
    ----------
    space : Map
        The atlas to draw.
    clusters : sequence of int, optional
        The clusters' ids. By default, the six that fit best, or without a target the six largest.

    Returns
    -------
    matplotlib.figure.Figure
        It has a panel for each cluster.

    Examples
    --------
    >>> from sratlas.maps import Map, figures
    >>> space = Map("default.atlas")
    >>> len(figures.cluster_curves(space, [0, 1]).axes)
    2
    """
    if clusters is None or not len(clusters):
        largest = np.argsort(-space.expressions.members.lengths, kind="stable")
        clusters = (space.target.best_clusters if space.target else largest)[:6].tolist()
    across = min(3, len(clusters))
    down = -(-len(clusters) // across)
    figure = Figure((3.4 * across, 2.6 * down))
    for place, cluster in enumerate(clusters):
        axes, members = figure.add_subplot(down, across, place + 1), space.members(cluster)
        defined = members[space.target.r2[members] > 0] if space.target else members
        _draw_curves(axes, space, (defined if len(defined) else members)[:_CURVES])
        fit = f", mean R² {space.target.mean_r2[cluster]:.2f}" if space.target else ""
        [text] = space.texts(members[:1])
        shortened = textwrap.shorten(text, 60, placeholder=" …")
        axes.set_title(f"Cluster {cluster}: {len(members):,} members{fit}\n{shortened}", fontsize=8)
    if space.target and len(space.variables) > 1 and not space.named:
        key = ", ".join(f"x{i} is “{_short(name)}”" for i, name in enumerate(space.variables))
        figure.supxlabel(key, fontsize=8)
    return figure


@_styled
def cluster_ranks(*spaces: Map) -> Figure:
    """Draw each cluster's mean R² against its rank, which shows how many clusters fit well.

    Parameters
    ----------
    *spaces : Map
        One map or several, each with a target.

    Returns
    -------
    matplotlib.figure.Figure
        It has a line for each target.

    Examples
    --------
    >>> from sratlas.maps import Map, figures
    >>> x = np.linspace(-4, 4, 100)
    >>> space = Map("default.atlas", x, x * np.sin(x))
    >>> other = Map("default.atlas", x, np.tanh(x), name="tanh")
    >>> len(figures.cluster_ranks(space, other).axes[0].lines)
    2
    """
    axes = Figure((6, 3.8)).subplots()
    targets = [space.needing_target() for space in spaces]
    lines = [
        axes.plot(np.arange(len(t.mean_r2)) + 1, t.mean_r2[t.best_clusters])[0] for t in targets
    ]
    axes.set(xscale="log", xlabel="cluster rank", ylabel="mean R²", ylim=(0, 1.02))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.legend(lines, [_short(target.name) for target in targets])
    return _figure(axes)


@_styled
def hierarchy(space: Map, groups: int = 40) -> Figure:
    """Draw the top of the tree that joins similar clusters into groups.

    Parameters
    ----------
    space : Map
        The atlas to draw.
    groups : int, default 40
        The most groups to show. Each is labelled with its shortest expression and its size.

    Returns
    -------
    matplotlib.figure.Figure
        Save it with its method `savefig`.

    Examples
    --------
    >>> from sratlas.maps import Map, figures
    >>> space = Map("default.atlas")
    >>> len(figures.hierarchy(space, groups=10).axes[0].get_yticks())
    10
    """
    tree, members = space.hierarchy, space.expressions.members
    parents, sizes = tree.parents.tolist(), tree.totals(members.lengths)
    shortest = np.pad(
        members.items[members.offsets[:-1]],
        (0, len(members) - 1),
        constant_values=len(space.expressions),
    )
    children: dict[int, list[int]] = {}
    for node, parent in enumerate(parents[:-1]):
        shortest[parent] = min(shortest[parent], shortest[node])
        children.setdefault(parent, []).append(node)
    first = max(len(members), len(parents) - groups + 1)  # the joins that are drawn
    leaves, waiting = [], [len(parents) - 1]
    while waiting:
        node = waiting.pop()
        waiting += children[node] if node >= first else []
        leaves += [node] if node < first else []
    rows: dict[int, float] = {leaf: row for row, leaf in enumerate(leaves)}
    lines, right = [], min(1.0, tree.correlations[first:].max(initial=0) + 0.05)
    for node in range(first, len(parents)):
        a, b = ((tree.correlations[c] if c >= first else right, rows[c]) for c in children[node])
        lines.append([a, (tree.correlations[node], a[1]), (tree.correlations[node], b[1]), b])
        rows[node] = (a[1] + b[1]) / 2
    axes = Figure((8, 1.2 + 0.18 * len(leaves))).subplots()
    axes.add_collection(LineCollection(lines, color=_BLUE, linewidth=1))
    texts = space.texts(shortest[leaves])
    labels = [f"{text}  ({size:,})" for text, size in zip(texts, sizes[leaves], strict=True)]
    axes.set_yticks(range(len(leaves)), labels, fontsize=8)
    axes.tick_params(left=False, labelleft=False, labelright=True)
    axes.spines["left"].set_visible(False)
    axes.set(xlim=(min(tree.correlations[-1], right) - 0.02, right), ylim=(-1, len(leaves)))
    axes.set(
        xlabel="mean correlation between the clusters' centres",
        title="Groups of clusters, with their shortest member and their size",
    )
    return _figure(axes)


@_styled
def genotypic_map(space: Map, genotypes: GenotypicMap) -> Figure:
    """Draw the same expressions twice: grouped by their trees, and grouped by their outputs.

    Parameters
    ----------
    space : Map
        The atlas to draw, with a target.
    genotypes : GenotypicMap
        The result of `space.genotypes`.

    Returns
    -------
    matplotlib.figure.Figure
        Its upper panels are coloured by cluster, and its lower ones by R².

    Examples
    --------
    >>> from sratlas.maps import Map, figures
    >>> x = np.linspace(-4, 4, 100)
    >>> space = Map("default.atlas", x, x * np.sin(x))
    >>> figure = figures.genotypic_map(space, space.genotypes(threshold=0.5))
    >>> figure.get_suptitle().endswith("expressions with R² above 0.5")
    True
    """
    figure, expressions, ids = Figure((9.5, 8.6)), space.expressions, genotypes.ids
    layouts = [
        ("Genotypic", genotypes.coordinates, genotypes.clusters, genotypes.quality),
        (
            "Phenotypic",
            expressions.coordinates[ids],
            expressions.clusters[ids],
            genotypes.phenotypic_quality,
        ),
    ]
    for (upper, lower), (name, points, labels, quality) in zip(
        figure.subplots(2, 2).T, layouts, strict=True
    ):
        _by_cluster(upper, points, labels)
        upper.set_title(f"{name}: {quality.clusters} clusters, silhouette {quality.silhouette:.2f}")
        _by_fit(lower, points, genotypes.r2, space.needing_target().name)
        lower.set_title(f"Clusters predict {quality.explained:.0%} of the variance in R²")
    figure.suptitle(f"{len(ids):,} expressions with R² above {genotypes.threshold:g}")
    return figure


@_styled
def run_course(*runs: RunSummary) -> Figure:
    """Draw how many clusters a run visits in each generation, and how good they are.

    Parameters
    ----------
    *runs : RunSummary
        One recorded run or several, from `Atlas.run_summary`.

    Returns
    -------
    matplotlib.figure.Figure
        It has three panels, each with a line for each run.

    Examples
    --------
    >>> from sratlas.maps import figures
    >>> x = np.linspace(-4, 4, 100)
    >>> with sratlas.open("default.atlas") as atlas:
    ...     hits = atlas.nearest(["x0", "sin(x0)"], x, run="course", y=np.tanh(x))
    ...     run = atlas.run_summary("course")
    ...     deleted = atlas.delete_run("course")
    >>> [axes.get_title("left") for axes in figures.run_course(run).axes]
    ['Clusters visited', 'Clusters visited so far', 'Median cluster rank (1 is best)']
    """
    figure = Figure((10, 3.3))
    panels = figure.subplots(1, 3)
    titles = "Clusters visited", "Clusters visited so far", "Median cluster rank (1 is best)"
    for run in runs:
        for axes, values in zip(
            panels, (run.clusters_visited, run.visited_so_far, run.median_rank), strict=True
        ):
            axes.plot(run.generations, values, marker="." if len(run.generations) < 30 else "")
    for axes, title in zip(panels, titles, strict=True):
        axes.set(title=title, xlabel="generation", ylim=(0, None))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    panels[0].legend(list(panels[0].lines), [_short(run.run) for run in runs])
    return figure


@_styled
def run_map(space: Map, run: RunSummary) -> Figure:
    """Draw where a run's individuals lie on the map, in up to six generations.

    Most of those generations are early ones, because that is when a population moves most.

    Parameters
    ----------
    space : Map
        The atlas to draw. With a target, its points are coloured by their R².
    run : RunSummary
        A run that was recorded on the same build, from `Atlas.run_summary`.

    Returns
    -------
    matplotlib.figure.Figure
        It has a panel for each generation shown.

    Examples
    --------
    >>> from sratlas.maps import Map, figures
    >>> space = Map("default.atlas")
    >>> x = np.linspace(-4, 4, 100)
    >>> with sratlas.open("default.atlas") as atlas:
    ...     hits = atlas.nearest(["x0", "sin(x0)"], x, run="mapped", y=np.tanh(x))
    ...     run = atlas.run_summary("mapped")
    ...     deleted = atlas.delete_run("mapped")
    >>> figures.run_map(space, run).axes[0].get_title("left")
    'Generation 0: 2 clusters'
    """
    space.check_run(run)
    turns = np.unique(np.geomspace(1, max(1, len(run.generations)), 6).round().astype(int) - 1)
    generations, centres = (
        run.generations[turns[: len(run.generations)]],
        space.expressions.centres(),
    )
    shown = space.shown(_POINTS // 4)
    points = space.expressions.coordinates[shown]
    across = int(np.clip(len(generations), 1, 3))
    down = max(1, -(-len(generations) // 3))
    figure = Figure((3.6 * across, 0.5 + 3.6 * down))
    for place, generation in enumerate(generations.tolist()):
        axes, turn = figure.add_subplot(down, across, place + 1), turns[place]
        unmatched = run.individuals[turn] - run.matched[turn]
        density = run.density(generation) * run.matched[turn] / max(1, run.individuals[turn])
        if space.target:
            dots = _fit_dots(axes, points, space.target.r2[shown], 0.2)
        else:
            _scatter(axes, points, _GREY, 0.25)
        axes.scatter(
            centres[density > 0, 0],
            centres[density > 0, 1],
            s=3 + 900 * density[density > 0],
            c=_BLUE,
            alpha=0.6,
            edgecolors="white",
            linewidths=0.3,
        )
        left_out = f", {unmatched:,} unmatched" if unmatched else ""
        axes.set_title(f"Generation {generation}: {(density > 0).sum():,} clusters{left_out}")
    if space.target and len(generations):
        _fit_key(figure.axes, dots, space.target.name)
    figure.suptitle(f"{_short(run.run)}\nA disc's area is its share of the population")
    return figure


def _short(name: str) -> str:
    return name if len(name) <= 32 else f"{name[:20]}…{name[-11:]}"


def _figure(axes: Axes) -> Figure:
    figure = axes.get_figure(root=True)
    assert figure
    return figure


def _scatter(axes: Axes, points: Array, colours: Any, scale: Any = 1.0, **options: Any) -> Any:
    axes.set_aspect("equal", "datalim")
    axes.set_axis_off()
    size = scale * np.clip(400 / len(points) ** 0.5, 0.5, 20)
    return axes.scatter(
        points[:, 0], points[:, 1], s=size, c=colours, linewidths=0, rasterized=True, **options
    )


def _by_cluster(axes: Axes, points: Array, labels: Array) -> None:
    _scatter(axes, points, CLUSTER_COLOURS[labels % len(CLUSTER_COLOURS)])


def _by_fit(axes: Axes, points: Array, r2: Array, name: str) -> None:
    _fit_key([axes], _fit_dots(axes, points, r2), name)


def _fit_dots(axes: Axes, points: Array, r2: Array, size: float = 1.0) -> Any:
    """Better fits are larger and lie on top."""
    order, top = np.argsort(r2, kind="stable"), r2.max() or 1.0
    scale = size * (1 + 2 * r2[order] / top)
    return _scatter(
        axes, points[order], r2[order], scale, cmap=ListedColormap(FIT_COLOURS), vmin=0, vmax=top
    )


def _fit_key(panels: list[Axes], dots: Any, name: str) -> None:
    key = _figure(panels[0]).colorbar(dots, ax=panels, shrink=0.6, label=f"R² with {_short(name)}")
    key.outline.set_visible(False)


def _draw_curves(axes: Axes, space: Map, ids: Array) -> None:
    curves = space.curves(ids)
    style: Any = (
        {"linewidth": 1}
        if len(space.variables) == 1
        else {"linestyle": "", "marker": ".", "markersize": 3}
    )
    if curves.target is not None:
        axes.plot(curves.x, curves.target, ".", color="black", markersize=2.5, zorder=3)
        low, high = curves.target.min(), curves.target.max()
        axes.set_ylim(low - 0.25 * (high - low), high + 0.25 * (high - low))
    if len(ids) > 1:
        axes.plot(curves.x, curves.outputs[1:].T, color=_BLUE, alpha=0.2, **style)
    axes.plot(curves.x, curves.outputs[0], color="#d1495b", **style)
    axes.set_xlabel(_short(space.against))
    axes.set_ylabel(_short(space.target.name) if space.target else "standardised output")
