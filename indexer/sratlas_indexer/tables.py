"""The rows of the SQL tables, as columns in the order of `schema.sql`."""

import json
from dataclasses import asdict

import numpy as np

from sratlas_core import phenotype
from sratlas_core.arrays import Array, spans
from sratlas_indexer.canonical import Forms
from sratlas_indexer.clusters import Clustering
from sratlas_indexer.grammar import Space
from sratlas_indexer.graph import Graph
from sratlas_indexer.index import Index
from sratlas_indexer.manifest import FORMAT_VERSION
from sratlas_indexer.phenotypes import Phenotypes
from sratlas_indexer.settings import Settings
from sratlas_indexer.terms import Terms

Columns = list[Array]


def expression_rows(
    index: Index, space: Space, forms: Forms, phenotypes: Phenotypes, clustering: Clustering
) -> Columns:
    expressions, points = index.expressions, len(index.inputs)
    flags = (phenotype.CONSTANT, phenotype.PARTLY_UNDEFINED, phenotype.SPIKY)
    return [
        np.arange(len(expressions)),
        np.array(forms.texts, object),
        forms.hashes,
        space.refs,
        expressions.lengths,
        phenotypes.units[:, :points] * points**0.5,
        *expressions.coordinates.T,
        _or_null(expressions.clusters),
        _or_null(expressions.twins),
        *(phenotypes.flags & flag > 0 for flag in flags),
        phenotypes.spread(clustering.outliers, False),
    ]


def cluster_rows(index: Index, centres: Array) -> Columns:
    members, points = index.expressions.members, len(index.inputs)
    sizes = members.lengths
    return [
        np.arange(len(members)),
        sizes,
        members.items[members.offsets[:-1]],
        *index.expressions.centres().T,
        np.linalg.norm(centres, axis=1),
        centres * points**0.5,
    ]


def hierarchy_rows(index: Index) -> Columns:
    tree, sizes = index.hierarchy, index.expressions.members.lengths
    counts = tree.totals(np.ones_like(sizes)), tree.totals(sizes)
    return [np.arange(len(tree.parents)), _or_null(tree.parents), tree.correlations, *counts]


def term_rows(terms: Terms) -> Columns:
    return [np.arange(len(terms)), np.array(terms.texts, object), terms.refs]


def expression_term_rows(space: Space) -> Columns:
    counts = space.sums.lengths
    owners = np.repeat(np.arange(len(counts)), counts)
    return [owners, spans(np.zeros_like(counts), counts), space.sums.items]


def neighbour_rows(phenotypes: Phenotypes, graph: Graph) -> Columns:
    other = (graph.neighbours != np.arange(len(graph.neighbours))[:, None]) & (
        graph.neighbours >= 0
    )
    return [
        phenotypes.distinct[np.nonzero(other)[0]],
        other.cumsum(axis=1)[other],
        phenotypes.distinct[graph.neighbours[other]],
        1 - graph.distances[other] ** 2 / 2,
    ]


def input_rows(index: Index) -> Columns:
    return [np.arange(len(index.inputs)) + 1, index.inputs]


def build_rows(build_id: str, settings: Settings) -> Columns:
    return [np.array([value]) for value in (build_id, FORMAT_VERSION, json.dumps(asdict(settings)))]


def _or_null(ids: Array) -> Array:
    """DuckDB reads a NaN from NumPy as NULL."""
    return np.where(ids < 0, np.nan, ids)
