"""How much memory a call needs beside its decoded request, for its work, result and reply.

The numbers are bytes. Each was measured, and rounded up so that it errs on the safe side.
`tests/service/serving/test_memory.py` compares the estimates with what the calls really take.
"""

import math
from collections.abc import Sequence
from itertools import batched
from typing import Any

from sratlas_core import limits
from sratlas_core.threads import THREADS
from sratlas_proto import requests
from sratlas_proto.requests import Population
from sratlas_search.index import Index

_ANY_CALL = 4_000_000
"""A few pieces of the reply, in Python and in gRPC's buffers."""
_MATCH = 56
"""A match's id, text, correlation, cluster and coordinates, and finding the distinct texts."""
_TEXT = 600
"""Writing the text of one stored expression."""
_TREE, _PARSED_TREE = 120, 300
"""A tree's offsets, lengths and results, and the message that says why a text is unreadable."""
_PARSED_NODE = 40
"""A node made from text, which is copied when the parsed parts are joined."""
_PARSED_CHARACTER, _PARSED_AT_ONCE = 100, 2**18
"""The parser's arrays, and the characters that each of its threads reads at a time."""
_PRINTED_NODE = 200
"""Writing one node of a frequent subtree as text."""
_NODE = {
    requests.NearestRequest: 12,
    requests.DistanceMatrixRequest: 64,
    requests.MeanDistanceRequest: 22,
    requests.FrequentSubtreesRequest: 80,
    requests.DuplicatesRequest: 16,
}
"""What each query works with, for each node of a population."""
_QUERIES_AT_ONCE, _OUTPUT = 16_384, 24
"""How many individuals `nearest` evaluates at a time, and its copies of each of their outputs."""
_EXPRESSIONS_AT_ONCE, _EXPRESSION = 2**19, 160
"""How many stored expressions are scored at a time, and their terms and running sums."""
_INDEXED = 2**29
"""The most bytes of phenotypes that a view keeps."""
_SEARCH, _SEED = 80_000_000, 12_000
"""Seeding's dictionaries and candidates, and each seed with the models it was chosen from."""
_LOOKED_AT = 100
"""An expression that a climber has seen, in its set and on its heap."""


def need(index: Index, request: Any, new_view: int, starts_run: bool = False) -> int:
    """Estimate a call's peak memory.

    `new_view` bytes are set aside already for making a view. `starts_run` says that the call
    records a run's first generation, for which the clusters are ranked.
    """
    total = _ANY_CALL
    if population := getattr(request, "population", None):
        total += _population(population, request)
    match request:
        case requests.NearestRequest():
            total += _nearest(index, request, new_view)
            if starts_run and request.x is not None:
                total += _scoring(index, len(request.x), index.inputs.shape[1])
        case requests.RankClustersRequest():
            listed = min(request.top, len(index.expressions.members)) * request.members
            total += _scoring(index, *request.x.shape) + _matches(index, listed)
        case requests.ClimbRequest():
            total += _scoring(index, *request.x.shape) + _climbs(index, request)
        case requests.SeedPopulationRequest():
            total += _seeding(request)
        case requests.RunSummaryRequest() | requests.ListRunsRequest():
            total += 30_000_000  # a DuckDB connection
    return total


def view_need(index: Index, rows: int) -> int:
    """Estimate the peak memory of making a view on so many rows."""
    expressions = len(index.space)
    phenotypes = min(4 * expressions * (rows + 16), _INDEXED)
    finding_twins = 64 * expressions + _EXPRESSION * min(expressions, _EXPRESSIONS_AT_ONCE)
    return max(finding_twins, 2 * phenotypes + 16 * expressions) + _products(index, rows)


def _nodes_in(texts: Sequence[str]) -> int:
    """Estimate the nodes without parsing: two for each operator or comma, and one a bracket."""
    nodes = len(texts)
    for batch in batched(texts, 1024, strict=False):
        joined = "".join(batch).encode(errors="replace")
        nodes += 2 * (len(joined) - len(joined.translate(None, b"+-*/^,<>&|"))) + joined.count(b"(")
    return nodes


def _population(population: Population, request: Any) -> int:
    if (trees := population.trees) is not None:
        nodes, longest, total = len(trees.nodes), int(trees.lengths.max(initial=0)), 0
    else:
        nodes, lengths = _nodes_in(population.texts), list(map(len, population.texts))
        longest = max(lengths, default=0)
        at_once = min(sum(lengths), THREADS * (_PARSED_AT_ONCE + longest))
        total = _PARSED_NODE * nodes + _PARSED_CHARACTER * at_once + _PARSED_TREE * len(lengths)
    if isinstance(request, requests.FrequentSubtreesRequest):
        # Subtrees overlap: a node lies in as many as its depth, taken as the root of the length.
        overlapping = nodes * math.isqrt(longest)
        total += _PRINTED_NODE * min(request.top * longest, overlapping, limits.PRINTED_NODES.most)
    return total + _NODE[type(request)] * nodes + _TREE * population.size


def _nearest(index: Index, request: requests.NearestRequest, new_view: int) -> int:
    table = index.inputs if request.x is None else request.x
    (length, columns), variables = table.shape, index.inputs.shape[1]
    rows = min(length, max(limits.COMPARED_ROWS, len(index.inputs)))
    if request.outputs is not None:
        queries = len(request.outputs)
    else:
        queries = request.population.size if request.population else 0
    at_once = min(queries, _QUERIES_AT_ONCE)
    total = _matches(index, queries * request.k) + at_once * (rows * _OUTPUT + 12 * request.k)
    total += 2 * 8 * rows * columns + length * (48 + 24 * variables)  # choosing the rows
    if request.outputs is not None:
        total += at_once * length + _TREE * queries
    if request.x is not None:
        total += max(0, view_need(index, rows) - new_view)
    if request.run:
        total += 10_000_000  # a DuckDB connection
    return int(total)


def _matches(index: Index, count: int) -> int:
    return _MATCH * count + _TEXT * min(count, len(index.space))


def _products(index: Index, rows: int) -> int:
    terms = index.space.terms
    return 2 * 8 * rows * (len(terms.products) + len(terms.own))


def _scoring(index: Index, rows: int, columns: int) -> int:
    """Estimate what it takes to score every stored expression, and to choose the columns."""
    expressions, variables = len(index.space), index.inputs.shape[1]
    total = _EXPRESSION * min(expressions, _EXPRESSIONS_AT_ONCE) + 24 * expressions
    total += min(_products(index, min(rows, 256)), 2**28) + 8 * rows * (3 + 2 * variables)
    return int(total + (_sampling(rows, columns) if columns > variables else 0))


def _sampling(rows: int, columns: int) -> int:
    """Estimate `scores.sample_rows`, which sorts by 64 columns at most, and the rows it gives."""
    return 8 * rows * (6 + 3 * min(columns, 64)) + 8 * min(rows, 1024) * columns


def _climbs(index: Index, request: requests.ClimbRequest) -> int:
    """A climb takes about ten steps beyond its patience, and sees a few new links at each."""
    seen = min(len(index.space), 12 * (request.patience + 10))
    return request.climbs * (seen * _LOOKED_AT + _TEXT) + request.x.nbytes


def _seeding(request: requests.SeedPopulationRequest) -> int:
    """The worker has its own copy of the table."""
    rows, columns = request.x.shape
    samples = 8 * 6 * min(rows, 8192) * min(columns, 256)
    outputs = 8 * 4 * min(rows * (request.size + 100), max(2**23, rows))  # of the seeds
    return int(request.x.nbytes + 48 * rows + samples + outputs + _SEARCH + _SEED * request.size)
