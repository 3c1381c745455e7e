"""The queries on the models of recorded runs: the best, the front, and building blocks."""

from typing import Any

import numpy as np

from sratlas_core import limits
from sratlas_core.arrays import I64, Array, Ragged
from sratlas_core.errors import InputError
from sratlas_core.exact_text import decoded, exact_texts
from sratlas_core.trees import Symbol, Trees
from sratlas_proto.results import Blocks, Models
from sratlas_search.models import choosing
from sratlas_search.models.blocks import Tally
from sratlas_search.models.patterns import pattern_texts
from sratlas_service.runs.family import RunFamily
from sratlas_service.runs.generations import trees_in
from sratlas_service.runs.scanning import ModelFilter, Scan, scan


def best_models(family: RunFamily, top: int, scaled: bool, **wanted: Any) -> Models:
    """Return the best of the models that pass a `ModelFilter`."""
    found = scan(family, ModelFilter(**wanted))
    rows, lengths, fits = _distinct(found, scaled)
    return _models(family, found, rows[choosing.best(lengths, fits, top)], len(rows))


def model_front(family: RunFamily, scaled: bool, **wanted: Any) -> Models:
    """Return the front of accuracy against size among the models that pass a `ModelFilter`."""
    found = scan(family, ModelFilter(**wanted))
    rows, lengths, fits = _distinct(found, scaled)
    return _models(family, found, rows[choosing.front(lengths, fits)], len(rows))


def building_blocks(
    family: RunFamily, top: int, min_block_length: int, max_block_length: int, depth: int | None,
    min_models: int, by_fit: bool, among_best: int | None, scaled: bool, **wanted: Any,
) -> Blocks:  # fmt: skip
    """Count the building blocks of the models that pass a `ModelFilter`."""
    if min_block_length > max_block_length:
        raise InputError(f"min_block_length is above max_block_length, which is {max_block_length}")
    kept: dict[int, Any] = {}
    found = scan(family, ModelFilter(**wanted), kept)
    rows, lengths, fits = _distinct(found, scaled)
    if among_best is not None:
        rows = np.sort(rows[choosing.best(lengths, fits, among_best)])
    tally = Tally(min_block_length, max_block_length, depth)
    for file, own in _by_file(found, rows):
        trees, counted = trees_in(*kept[file]), found.columns["tree"][rows[own]]
        # One wild model would otherwise decide the mean, so none counts as worse than a constant.
        pairs = [np.fmax(found.columns[name][rows[own]], 0.0) for name in ("r2", "scaled_r2")]
        tally.add(file, trees, counted, np.column_stack(pairs))
    blocks = tally.rows(min_models)
    means = {name: blocks[name] / blocks["models"] for name in ("r2", "scaled_r2")}
    merit = blocks["models"].astype(np.float64)
    if by_fit:
        merit = means["scaled_r2" if scaled else "r2"]
    chosen = choosing.best(-blocks["length"], merit, top)
    limits.PRINTED_NODES.check(int(blocks["length"][chosen].sum()))
    prefixes: list[list[Symbol | None]] = [[] for _ in chosen]
    for file in np.unique(blocks["batch"][chosen]).tolist():
        trees = trees_in(*kept[file])
        for at in np.flatnonzero(blocks["batch"][chosen] == file).tolist():
            prefixes[at] = tally.prefix(trees, int(blocks["node"][chosen[at]]))
    return Blocks(
        texts=tuple(pattern_texts(prefixes, found.names, found.width)),
        lengths=blocks["length"][chosen],
        models=blocks["models"][chosen].astype(np.int64),
        occurrences=blocks["occurrences"][chosen].astype(np.int64),
        mean_r2=means["r2"][chosen],
        mean_scaled_r2=means["scaled_r2"][chosen],
        total=len(rows),
    )


def matching_rows(family: RunFamily, scaled: bool, **wanted: Any) -> dict[str, list[Any]]:
    """Say where each distinct model that passes a filter is stored, however many there are."""
    found = scan(family, ModelFilter(**wanted))
    rows = _distinct(found, scaled)[0]
    groups = _by_file(found, rows)
    return {
        "run": [found.files[file].run for file, _ in groups],
        "generation": [found.files[file].generation for file, _ in groups],
        "individuals": [found.columns["individual"][rows[own]].tolist() for _, own in groups],
    }


def _distinct(found: Scan, scaled: bool) -> tuple[I64, Array, Array]:
    """Return one row for each canonical hash, with its length and the R² by which it is judged."""
    lengths, fits = found.columns["length"], found.columns["scaled_r2" if scaled else "r2"]
    rows = choosing.distinct(found.columns["hash"], lengths, fits)
    return rows, lengths[rows], fits[rows]


def _by_file(found: Scan, rows: I64) -> list[tuple[int, Array]]:
    """Return each file that holds some of the rows, with their positions among `rows`."""
    groups = Ragged.from_labels(found.columns["file"][rows]) if len(rows) else Ragged.singles(0)
    return [(file, groups[file]) for file in np.flatnonzero(groups.lengths).tolist()]


def _models(family: RunFamily, found: Scan, rows: I64, total: int) -> Models:
    """Fetch the trees of the chosen rows, and print them all in the same names."""
    columns = {name: values[rows] for name, values in found.columns.items()}
    limits.PRINTED_NODES.check(int(columns["length"].sum()))
    batches, order = [], np.zeros(len(rows), np.int64)
    clusters, constants = np.zeros(len(rows), np.int32), np.zeros(len(rows), np.int32)
    fetched = 0
    for file, own in _by_file(found, rows):
        read = "length", "nodes", "numbers", "cluster_id", "constants"
        stored, notes = found.files[file].read(read)
        batches.append(trees_in(stored, notes)[columns["tree"][own]])
        clusters[own] = stored["cluster_id"][columns["individual"][own]]
        constants[own] = stored["constants"][columns["individual"][own]]
        order[own], fetched = fetched + np.arange(len(own)), fetched + len(own)
    trees = Trees.concatenate(batches)[order]
    sources = [found.files[file] for file in columns["file"].tolist()]
    # Clusters are numbered within one build, and a result can name only one.
    builds = {source.runs.build_id for source in found.files}
    build_id = builds.pop() if len(builds) == 1 else family.own.build_id
    clusters[np.array([source.runs.build_id != build_id for source in sources], bool)] = -1
    return Models(
        build_id=build_id,
        trees=trees,
        texts=tuple(decoded(exact_texts(trees, found.names))),
        variables=found.names or (),
        hashes=columns["hash"],
        lengths=columns["length"],
        constants=constants,
        r2=columns["r2"],
        scaled_r2=columns["scaled_r2"],
        runs=tuple(source.run for source in sources),
        generations=np.array([source.generation for source in sources], np.int32),
        individuals=columns["individual"],
        clusters=clusters,
        total=total,
    )
