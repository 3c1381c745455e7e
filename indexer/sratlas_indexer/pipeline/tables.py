"""The rows of the SQL tables, in batches of columns in the order of `schema.sql`."""

import json
from collections.abc import Iterator

import numpy as np

from sratlas_core import phenotype
from sratlas_core.arrays import Array, Ragged, batches, spans
from sratlas_core.hashing import canonical_hashes
from sratlas_core.printer import to_text
from sratlas_indexer.geometry.regions import Region
from sratlas_indexer.pipeline.assembly import Parts
from sratlas_indexer.pipeline.plan import Plan
from sratlas_indexer.storage.layout import FOLDER
from sratlas_indexer.storage.manifest import FORMAT_VERSION
from sratlas_search.expressions.phenotypes import Source
from sratlas_search.expressions.terms import Terms
from sratlas_search.index import Index

Columns = list[Array]
Batches = Iterator[tuple[str, Columns]]

_GROUP = 122_880
"""DuckDB's row group. Whole ones go straight to the file, each on its own thread."""


def rows_of(plan: Plan, parts: Parts, build_id: str) -> Batches:
    index = parts.work.get(FOLDER, Index)
    terms, library = index.space.terms, index.library.terms.with_own(index.library.own)
    yield from _expressions(index, parts)
    yield from (("neighbours", _neighbours(region)) for region in parts)
    yield "clusters", _clusters(index, parts)
    yield "hierarchy", _hierarchy(index)
    yield "terms", _listed(index.space.texts(Ragged.singles(len(terms))), terms.refs)
    yield "factors", _listed(to_text(terms.factors))
    yield from _term_factors(terms)
    yield "library", _listed(library.texts(), library.refs)
    yield "inputs", [np.arange(len(index.inputs)) + 1, index.inputs]
    about = build_id, FORMAT_VERSION, json.dumps(plan.settings)
    yield "build", [np.array([value]) for value in about]
    if plan.r2 is not None:
        names = plan.settings["table"]["names"] or [f"x{i}" for i in range(plan.inputs.shape[1])]
        yield "variables", _listed(names, first=1)
        yield "scores", [np.arange(len(plan.r2)), plan.r2]


def _expressions(index: Index, parts: Parts) -> Batches:
    space, placed, points = index.space, index.expressions, len(index.inputs)
    source, own = Source(space, index.inputs), canonical_hashes(index.library.own)
    shortest, outliers = np.append(parts.ids(), -1), parts.spread("outliers", placed.places, False)
    flags = (phenotype.CONSTANT, phenotype.PARTLY_UNDEFINED, phenotype.SPIKY)
    for ids in batches(len(space), 2 * _GROUP * 128 // max(128, points)):
        sums = space.sums(ids)
        phenotypes, hashes = source.phenotypes(sums), space.hashes(sums)
        np.multiply(phenotypes.units, points**0.5, out=phenotypes.units)
        yield "expressions", [
            *_listed(space.texts(sums), hashes, first=int(ids[0])),
            sums.reduce(np.add, space.terms.refs),
            sums.reduce(np.add, space.terms.lengths + 1) - 1,
            phenotypes.units[:, :points],
            *placed.coordinates[ids].T,
            _or_null(placed.clusters[ids]),
            _or_null(shortest[placed.places[ids]]),
            *(phenotypes.flags & flag > 0 for flag in flags),
            outliers[ids],
            np.isin(hashes, own),
        ]  # fmt: skip
        counts = sums.lengths
        positions = spans(np.zeros_like(counts), counts)
        yield "expression_terms", [np.repeat(ids, counts), positions, sums.items]


def _neighbours(region: Region) -> Columns:
    graph, others = region.graph, region.graph.others()
    return [
        np.repeat(region.ids, others.sum(axis=1)),
        others.cumsum(axis=1, dtype=np.int8)[others],
        region.ids[graph.neighbours[others]],
        1 - graph.distances[others] ** 2 / 2,
    ]


def _clusters(index: Index, parts: Parts) -> Columns:
    members, points = index.expressions.members, len(index.inputs)
    centres = parts.totals[:, :points] / members.lengths[:, None]
    return [
        np.arange(len(members)),
        members.lengths,
        members.items[members.offsets[:-1]],
        *index.expressions.centres().T,
        np.linalg.norm(centres, axis=1),
        centres * points**0.5,
    ]


def _hierarchy(index: Index) -> Columns:
    tree, sizes = index.hierarchy, index.expressions.members.lengths
    counts = tree.totals(np.ones_like(sizes)), tree.totals(sizes)
    return [np.arange(len(tree.parents)), _or_null(tree.parents), tree.correlations, *counts]


def _term_factors(terms: Terms) -> Batches:
    above = np.flatnonzero((terms.numerator >= 0) & (terms.numerator < len(terms.products)))
    below = np.flatnonzero(terms.denominator >= 0)
    divisors = terms.divisors.take(terms.denominator[below])
    halves = (above, terms.numerator[above]), (np.repeat(below, divisors.lengths), divisors.items)
    for in_divisor, (owners, products) in enumerate(halves):
        factors = terms.products.take(products)
        side = np.full(len(factors.items), bool(in_divisor))
        yield "term_factors", [np.repeat(owners, factors.lengths), factors.items, side]


def _listed(texts: list[str], *more: Array, first: int = 0) -> Columns:
    return [first + np.arange(len(texts)), np.array(texts, object), *more]


def _or_null(ids: Array) -> Array:
    """DuckDB reads a NaN from NumPy as NULL."""
    return np.where(ids < 0, np.nan, ids)
