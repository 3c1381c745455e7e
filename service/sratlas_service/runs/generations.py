"""The format of a generation's file, which has one row for each individual.

A row has the individual's visit, and says where its model is stored: `model_generation` and
`model_individual` give the row of the run in which that same tree first appeared. Only that row has
the model's own columns. Files of format 1 have the visits alone.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from sratlas_core.arrays import F64, I32, I64, U64, Array, Bools, Ragged, offsets_of
from sratlas_core.errors import InputError, StoreError
from sratlas_core.trees import Kind, Symbol, Trees
from sratlas_proto.results import Hits
from sratlas_service.runs.parquet import Column

FITTED = -1
"""The number under which a run's fitted model is kept, apart from its generations."""


@dataclass(frozen=True)
class NewModels:
    """The models that are first seen in a generation."""

    individuals: I64
    """Their positions in the generation, rising."""
    keys: U64
    """What tells whether a later individual is the same model. Nothing is the same as 0."""
    trees: Trees
    texts: Ragged
    hashes: U64
    fits: F64
    """Each one's R² as it stands, and after linear scaling."""


def place(generation: int | Array, individual: Array) -> I64:
    """Make one number of a generation and a position in it. Numbers rise in the order of rows."""
    return np.asarray((np.asarray(generation, np.int64) << 32) + individual)


def unplace(places: I64) -> tuple[I32, I32]:
    return (places >> 32).astype(np.int32), places.astype(np.int32)


def repeated(text: str, count: int) -> Column:
    return Column(Ragged.from_strings([text]).take(np.zeros(count, np.int64)), text=True)


def columns_of(
    run: str, generation: int, hits: Hits, places: I64, new: NewModels
) -> dict[str, Column]:
    """Return a generation's columns. `places` says where each individual's model is stored."""
    count, trees = len(places), new.trees

    def spread(values: Array) -> Array:
        everyone = np.zeros(count, values.dtype)
        everyone[new.individuals] = values
        return everyone

    def of_trees(values: Array) -> Column:
        return Column(spread(values), readable)

    def rows(items: Array, lengths: Array, text: bool = False) -> Column:
        return Column(Ragged(items, offsets_of(spread(lengths))), readable, text)

    def if_known(values: Array, known: Bools) -> Column:
        return Column(spread(values), spread(known))

    readable, constant = spread(trees.lengths > 0), _are_constants(trees.symbols)[trees.nodes]
    constants = np.diff(np.flatnonzero(constant).searchsorted(trees.offsets))
    ids, clusters, correlation = hits.ids[:, 0], hits.clusters[:, 0], hits.correlation[:, 0]
    model_generation, model_individual = unplace(places)
    return {
        "run": repeated(run, count),
        "generation": Column(np.full(count, generation, np.int32)),
        "individual": Column(np.arange(count, dtype=np.int32)),
        "status": Column(Ragged.from_strings(hits.status.tolist()), text=True),
        "expression_id": Column(ids, ids >= 0),
        "cluster_id": Column(clusters, clusters >= 0),
        "correlation": Column(correlation, ~np.isnan(correlation)),
        "model_generation": Column(model_generation),
        "model_individual": Column(model_individual),
        "text": rows(new.texts.items, new.texts.lengths, text=True),
        "hash": of_trees(new.hashes),
        "length": of_trees(trees.lengths.astype(np.int32)),
        "constants": of_trees(constants.astype(np.int32)),
        "r2": if_known(new.fits[:, 0], ~np.isnan(new.fits[:, 0])),
        "scaled_r2": if_known(new.fits[:, 1], ~np.isnan(new.fits[:, 1])),
        "key": of_trees(new.keys),
        "nodes": rows(trees.nodes.astype(_node_type(trees.symbols)), trees.lengths),
        "numbers": rows(trees.values[constant].astype("<f8"), constants),
    }


def notes_of(symbols: Sequence[Symbol], population: str) -> dict[str, str]:
    """Return a file's notes: the symbols that `nodes` refers to, and a digest of all its trees."""
    listed = [[int(s.kind), s.name, int(s.arity), int(s.column)] for s in symbols]
    return {"symbols": json.dumps(listed), "population": population}


def trees_in(columns: Mapping[str, Any], notes: Mapping[str, str]) -> Trees:
    """Return the trees stored in a file, which are those of its rows that have a length.

    If the column `numbers` was not read, every constant is 1.
    """
    try:
        symbols, lengths = _symbols(notes["symbols"]), columns["length"]
        nodes = columns["nodes"].items.view(_node_type(symbols)).astype(np.int32)
        values: Array = np.broadcast_to(1.0, len(nodes))
        if "numbers" in columns:
            values, constant = np.ones(len(nodes)), _are_constants(symbols).take(nodes)
            values[np.flatnonzero(constant)] = columns["numbers"].items.view("<f8")
        trees = Trees.from_arrays(symbols, nodes, values, lengths[lengths > 0])
        for cause in trees.errors.values():
            raise ValueError(cause)
    except (InputError, LookupError, TypeError, ValueError) as error:
        raise StoreError(f"the trees in a run's file are damaged: {error}") from None
    return trees


@lru_cache(maxsize=64)
def _symbols(note: str) -> tuple[Symbol, ...]:
    return tuple(Symbol(Kind(kind), *rest) for kind, *rest in json.loads(note))


def _are_constants(symbols: Sequence[Symbol]) -> Bools:
    return np.array([symbol.kind == Kind.CONSTANT for symbol in symbols], bool)


def _node_type(symbols: Sequence[Symbol]) -> str:
    return "u1" if len(symbols) <= 256 else "<i4"
