"""The build: its stages, in order. One that an earlier attempt has finished is skipped."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from sratlas_core.arrays import F32, I32, Ragged
from sratlas_core.errors import InputError, SratlasError
from sratlas_indexer.geometry.graph import neighbour_graph
from sratlas_indexer.geometry.placing import lay_out
from sratlas_indexer.geometry.regions import Landmarks, find_centres, nearest_centres
from sratlas_indexer.pipeline.assembly import Parts, write_index
from sratlas_indexer.pipeline.plan import Plan
from sratlas_indexer.pipeline.publish import check_destination, publish
from sratlas_indexer.pipeline.schedulers import scheduler_at
from sratlas_indexer.pipeline.shards import Keys, Shards
from sratlas_indexer.pipeline.tables import rows_of
from sratlas_indexer.pipeline.work import working
from sratlas_indexer.storage.database import write_database
from sratlas_indexer.storage.layout import FOLDER
from sratlas_indexer.storage.manifest import DATABASE, Manifest, build_id, digest, files_in
from sratlas_search.expressions.phenotypes import Source, distinct, twins_of


def build(
    path: Path,
    plan: Plan,
    overwrite: bool = False,
    progress: Callable[[str], object] = lambda _: None,
    scheduler: str | None = None,
) -> Manifest:
    """Build an atlas at `path`, calling `progress` as the work goes on."""
    check_destination(path, overwrite)
    with scheduler_at(scheduler) as run, working(path, plan.identity, plan.of_table) as work:
        source, shards = (
            Source(plan.space, plan.inputs),
            Shards(work, plan.sample, len(plan.space)),
        )

        def spread(doing: str, stage: Callable[[int], None], count: int) -> None:
            left = [i for i in range(count) if not work.has(f"{stage.__name__}-{i}")]
            progress(f"{doing}: {count - len(left)} of {count} done")
            for done, _ in enumerate(run(stage, left), count - len(left) + 1):
                if done < count and done * 10 // count > (done - 1) * 10 // count:
                    progress(f"{doing}: {done} of {count} done")

        work.keep("source", lambda: source)
        spread("evaluating shards", shards.evaluate, len(shards))
        work.keep("twins", partial(_twins, shards))
        work.keep("distinct", lambda: distinct(shards.array("twins")))

        count = len(shards.array("distinct"))
        progress(
            f"drawing the map from {min(count, plan.sample):,} of {count:,} phenotypes; "
            "the first map on a machine also waits about a minute for UMAP to compile"
        )
        work.keep("landmarks", partial(_landmarks, plan, shards, source))

        work.keep("centres", partial(_centres, plan, shards, source))
        spread("sorting shards into regions", shards.assign, len(shards))
        work.keep("members", partial(_members, shards))
        parts = Parts(work, len(work.get("members", Ragged)))
        spread("indexing regions", shards.index, parts.count)

        progress("joining the regions")
        work.fill(FOLDER, partial(write_index, plan, shards.array("twins"), parts))
        progress("writing the database")
        work.fill("atlas", partial(_describe, plan, parts))
        if plan.of_table:  # it holds the user's rows
            (work.folder / "atlas").chmod(0o700)
        return publish(work.folder / "atlas", work.folder / FOLDER, path, overwrite)


def _describe(plan: Plan, parts: Parts, atlas: Path) -> None:
    """Write the database and the manifest."""
    folder = parts.work.folder / FOLDER
    files = {f"{FOLDER}/{name}": digest(folder / name) for name in files_in(folder)}
    name = build_id(plan.settings, files)
    write_database(atlas, plan.inputs.shape, plan.of_table, rows_of(plan, parts, name))
    Manifest(name, plan.settings, files | {DATABASE: digest(atlas / DATABASE)}).write(atlas)


def _twins(shards: Shards) -> I32:
    keys = [shards.work.get(f"evaluate-{shard}", Keys) for shard in range(len(shards))]
    hashes = np.concatenate([part.hashes for part in keys])
    hashes.sort()
    if (hashes[1:] == hashes[:-1]).any():
        raise SratlasError("two canonical forms share a hash; please report these settings")
    return twins_of(np.concatenate([part.phenotypes for part in keys], out=hashes))


def _landmarks(plan: Plan, shards: Shards, source: Source) -> Landmarks:
    ids = shards.array("distinct")
    if not len(ids):
        raise InputError("every expression is constant on this range; choose a wider one")
    ids = np.sort(np.random.default_rng(plan.seed).permutation(ids)[: plan.sample])
    units = source.units(ids)
    graph = neighbour_graph(units)
    return Landmarks(
        ids, graph, lay_out(units, graph, plan.seed, None if plan.r2 is None else plan.r2[ids])
    )


def _centres(plan: Plan, shards: Shards, source: Source) -> F32:
    """Return the regions' centres. Each is the nearest to some landmark."""
    ids = shards.work.get("landmarks", Landmarks).ids
    count = min(-(-len(shards.array("distinct")) // len(ids)), len(ids) // 4 + 1)
    units = source.units(ids if count > 1 else ids[:1])
    centres = find_centres(units, count, plan.seed)
    return centres[np.unique(nearest_centres(units, centres))]


def _members(shards: Shards) -> Ragged:
    """Return each region's expressions."""
    regions = np.concatenate([*(shards.array(f"assign-{i}") for i in range(len(shards))), [-1]])
    return Ragged.from_labels(regions[shards.array("twins")])
