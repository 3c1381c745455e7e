"""How much memory a call needs beside its decoded request, for its work, result and reply.

The numbers are bytes. Each was measured, and rounded up so that it errs on the safe side.
`tests/service/serving/test_memory.py` compares the estimates with what the calls really take.
A row of `answers.ANSWERS` names the estimate of its call, whose parameters are filled by name: from
the request's fields, the parts of the atlas, `request` itself, and `new_view`.
"""

import math
from collections.abc import Callable, Sequence
from itertools import batched
from typing import TYPE_CHECKING

import numpy as np

from sratlas_core import limits
from sratlas_core.arrays import F64, Array
from sratlas_core.threads import THREADS
from sratlas_proto.calls import Request
from sratlas_proto.population import Population

if TYPE_CHECKING:
    from sratlas_search.index import Index
    from sratlas_service.runs.family import RunFamily
    from sratlas_service.runs.files import RunFiles, Size

ANY_CALL = 4_000_000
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
_NEAREST_NODE, _SUBTREES_NODE, _START_NODE = 12, 80, 40
"""What those queries work with, for each node of a population."""
_UNMEASURED, _COPIES = 100_000_000, 8
"""What a call with no estimate of its own is allowed, and how many copies of each of its arrays."""
_QUERIES_AT_ONCE, _OUTPUT = 16_384, 24
"""How many individuals `nearest` evaluates at a time, and its copies of each of their outputs."""
_EXPRESSIONS_AT_ONCE, _EXPRESSION = 2**19, 160
"""How many stored expressions are scored at a time, and their terms and running sums."""
_INDEXED = 2**29
"""The most bytes of phenotypes that a view keeps."""
_SEARCH, _SEED = 80_000_000, 12_000
"""Seeding's dictionaries and candidates, and each seed with the models it was chosen from."""
_REFINED_NODE, _REFINED_TREE = 120, 800
"""Refining's copies of each node, and each tree's scores and the nodes that scaling adds to it."""
_SCORED_AT_ONCE, _LARGEST_FIT, _GRAMS = 2**22, 105_000_000, 2_000_000
"""The outputs that it holds at a time, the most that a thread needs for one tree, and the part of
that which does not grow with the rows."""
_LOOKED_AT = 100
"""An expression that a climber has seen, in its set and on its heap."""
_ARROW = 4_000_000
"""Arrow's buffers for reading or writing a run's file."""
_RECORDED, _RECORDED_NODE = 600, 250
"""Recording an individual, and printing and storing one of its nodes."""
_SUMMED, _SCANNED = 100, 160
"""An individual's columns in a run's summary, and in a query on models."""
_READ_NODE, _LISTED = 50, 6000
"""Searching a node of a file's trees, and returning one model of a hundred nodes."""
_BLOCK = 160
"""A building block's row in a table that may be mostly empty, and in the one that it outgrew."""


def nothing() -> int:
    """Estimate a call that does no work to speak of."""
    return 0


def unmeasured(request: Request) -> int:
    """Allow a call as much as the hungriest of the others would take for the same inputs."""
    total = _UNMEASURED
    for value in vars(request).values():
        if isinstance(value, Population):
            total += _population(value, _SUBTREES_NODE + _PRINTED_NODE)
        elif isinstance(value, np.ndarray):
            total += _COPIES * value.nbytes
    return total


def per_node(size: int) -> Callable[[Population | None], int]:
    """Return the estimate of a call that works with so many bytes for each node of its trees."""
    return lambda population: _population(population, size)


def subtrees(population: Population | None, top: int) -> int:
    """Estimate `frequent_subtrees`, with the texts that it writes."""
    return _population(population, _SUBTREES_NODE, printed=top)


def ranking(index: Index, X: F64, top: int, members: int) -> int:
    """Estimate `rank_clusters`."""
    listed = min(top, len(index.expressions.members)) * members
    return _scoring(index, *X.shape) + _matches(index, listed)


def summary(runs: RunFiles, run: str) -> int:
    """Estimate `run_summary`."""
    return _ARROW + _SUMMED * sum(size.individuals for size in runs.sizes(run))


def models(family: RunFamily, run_names: Sequence[str] | None, top: int = 100) -> int:
    """Estimate `best_models` and `model_front`."""
    return _scan(_sizes(family, run_names), top)


def _sizes(family: RunFamily, run_names: Sequence[str] | None) -> list[Size]:
    return [size for runs, about in family.find(run_names) for size in runs.sizes(about.run)]


def _scan(sizes: list[Size], top: int) -> int:
    """Estimate reading the models of some files, of which each thread holds one at a time."""
    individuals = sum(size.individuals for size in sizes)
    reading = _READ_NODE * THREADS * max((size.nodes for size in sizes), default=0)
    return _ARROW + _SCANNED * individuals + reading + _LISTED * min(top, individuals)


def blocks(
    family: RunFamily, run_names: Sequence[str] | None, top: int, max_block_length: int,
    min_block_length: int,
) -> int:  # fmt: skip
    """Estimate `building_blocks`, which keeps every tree and a table of the distinct blocks."""
    sizes = _sizes(family, run_names)
    nodes = sum(size.nodes for size in sizes)
    # No two blocks of one length overlap, and short blocks are seldom new.
    share = min(1.0, (max_block_length - min_block_length + 1) / 2, max_block_length / 40)
    tally = _BLOCK * min(share * nodes + 2**17, limits.BLOCKS.most)
    return int(_scan(sizes, top) + 4 * nodes + tally)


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


def _population(population: Population | None, per_node: int, printed: int = 0) -> int:
    """Estimate parsing a population, working on its nodes, and writing `printed` subtrees."""
    if population is None:
        return 0
    if (trees := population.trees) is not None:
        nodes, longest, total = len(trees.nodes), int(trees.lengths.max(initial=0)), 0
    else:
        nodes, lengths = _nodes_in(population.texts), list(map(len, population.texts))
        longest = max(lengths, default=0)
        at_once = min(sum(lengths), THREADS * (_PARSED_AT_ONCE + longest))
        total = _PARSED_NODE * nodes + _PARSED_CHARACTER * at_once + _PARSED_TREE * len(lengths)
    if printed:
        # Subtrees overlap: a node lies in as many as its depth, taken as the root of the length.
        overlapping = nodes * math.isqrt(longest)
        total += _PRINTED_NODE * min(printed * longest, overlapping, limits.PRINTED_NODES.most)
    return total + per_node * nodes + _TREE * population.size


def nearest(
    index: Index, runs: RunFiles, population: Population | None, outputs: Array | None,
    X: F64 | None, k: int, run: str, new_view: int,
) -> int:  # fmt: skip
    """Estimate `nearest`. `new_view` bytes are set aside already for making a view."""
    table = index.inputs if X is None else X
    (length, columns), variables = table.shape, index.inputs.shape[1]
    rows = min(length, max(limits.COMPARED_ROWS, len(index.inputs)))
    queries = (population or Population()).size if outputs is None else len(outputs)
    at_once = min(queries, _QUERIES_AT_ONCE)
    total = _matches(index, queries * k) + at_once * (rows * _OUTPUT + 12 * k)
    total += 2 * 8 * rows * columns + length * (48 + 24 * variables)  # choosing the rows
    if outputs is not None:
        total += at_once * length + _TREE * queries
    if X is not None:
        total += max(0, view_need(index, rows) - new_view)
    if run:
        total += _ARROW + _RECORDED * queries + 8 * (min(length * queries, 2**22) + length) * 2
        total += 3 * table.nbytes + 3 * runs.memory.largest()  # digests, and merging known keys
        if runs.about(run) is None:  # its first generation ranks the clusters
            total += _scoring(index, length, variables)
    return int(total + _population(population, _RECORDED_NODE if run else _NEAREST_NODE))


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


def climbing(index: Index, X: F64, climbs: int, patience: int) -> int:
    """Estimate `climb`. A climb takes about ten steps beyond its patience, to a few links each."""
    seen = min(len(index.space), 12 * (patience + 10))
    return climbs * (seen * _LOOKED_AT + _TEXT) + X.nbytes + _scoring(index, *X.shape)


def seeding(X: F64, size: int, start: Population | None) -> int:
    """Estimate `seed_population`. The worker has its own copy of the table."""
    rows, columns = X.shape
    samples = 8 * 6 * min(rows, 8192) * min(columns, 256)
    trees = max(size + 100, start.size if start else 0)
    outputs = 8 * 4 * min(rows * trees, max(2**23, rows))
    given = 2 * _population(start, _START_NODE)  # in the server, and again in the worker
    return int(X.nbytes + 48 * rows + samples + outputs + given + _SEARCH + _SEED * size)


def table_atlas(X: F64, size: int) -> int:
    """Estimate `for_table`: the search, the libraries of the map, and copies of the phenotypes."""
    phenotypes = 4 * size * min(len(X), limits.COMPARED_ROWS)
    return seeding(X, 1000, None) + 300_000_000 + 5000 * size + 5 * phenotypes


def refining(population: Population | None, X: F64, texts: bool, sample_weight: F64 | None) -> int:
    """Estimate `refine`. The worker has its own copy of the table, and another by columns."""
    rows, trees = len(X), population.size if population else 0
    outputs = 8 * min(rows * trees, max(_SCORED_AT_ONCE, rows))
    tapes = min(THREADS, trees) * min(_LARGEST_FIT, 32 * rows * _longest(population) + _GRAMS)
    per_node = _REFINED_NODE + texts * _PRINTED_NODE
    total = 3 * X.nbytes + 40 * rows + _sampling(*X.shape) + 2 * outputs + tapes
    if sample_weight is not None:  # the rows that count are copied, and sorted by weight
        total += X.nbytes + 80 * rows
    return int(total + _population(population, per_node) + _REFINED_TREE * trees)


def _longest(population: Population | None) -> int:
    """Return a bound on the nodes of any one tree."""
    if population and population.trees is not None:
        return int(population.trees.lengths.max(initial=0))
    return max(map(len, population.texts if population else ()), default=0)
