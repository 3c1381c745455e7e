"""Giving trees from every engine one shape, so that their lengths and parts can be compared."""

import numpy as np

from sratlas_core import limits
from sratlas_core.arrays import offsets_of
from sratlas_core.trees import CONSTANT, Kind, Symbol, Trees, operator


def as_binary(trees: Trees) -> Trees:
    """Write each weighted variable as a product, and each chain as operators of two arguments.

    These are the trees that their infix texts read back as. Their values do not change. A tree
    that grows past the limit on nodes is set aside.
    """
    written = [_binary(symbol) for symbol in trees.symbols]
    variables = np.array([symbol.kind == Kind.VARIABLE for symbol in written], bool)
    extra = trees.arities - np.array([symbol.arity for symbol in written], np.int32)
    weighted = variables[trees.nodes] & (trees.values != 1)
    if not extra.any() and not weighted.any():
        return trees
    # In prefix order, a chain that folds from the left has all its operators in front.
    copies = 1 + extra[trees.nodes] + 2 * weighted
    starts = offsets_of(copies)
    nodes, values = trees.nodes.repeat(copies), trees.values.repeat(copies)
    products = starts[:-1][weighted]
    nodes[products], nodes[products + 1] = len(written), len(written) + 1
    values[products] = values[products + 2] = 1.0
    symbols = (*written, operator("mul"), CONSTANT)
    grown = Trees(symbols, nodes, values, starts[trees.offsets], trees.errors, trees.names)
    most = limits.TREE_NODES.most
    large = np.flatnonzero(grown.lengths > most).tolist()
    return grown.without(dict.fromkeys(large, f"the tree has over {most:,} nodes"))


def _binary(symbol: Symbol) -> Symbol:
    return operator(symbol.name) if symbol.operator else symbol
