"""Sizes of trees: depth, and the secondary objectives of Burlacu et al."""

import numpy as np

from sratlas_core.arrays import F64, I32, I64
from sratlas_core.errors import InputError, unknown
from sratlas_core.jit import kernel
from sratlas_core.trees import MEASURES, Kind, Symbol, Trees

# Recursive complexity (Kommenda et al. 2015): how a node combines its children's complexities.
_CONSTANT, _VARIABLE, _SUM, _PRODUCT, _SQUARE, _CUBE, _EXPONENTIAL = range(7)
_RULES = {
    **dict.fromkeys(("add", "sub", "neg"), _SUM),
    **dict.fromkeys(
        ("mul", "div", "inv", "aq", "gplearn_div", "gplearn_inv", "deap_div"), _PRODUCT
    ),
    **dict.fromkeys(("sqrt", "sqrtabs", "cube", "cbrt"), _CUBE),
    "square": _SQUARE,
}


def measure(trees: Trees, name: str) -> F64:
    """Return one of `MEASURES` for each tree, or NaN for a tree that could not be read.

    `visitation_length`, or nested size, adds up the lengths of all subtrees. `variables` counts
    references to variables. `complexity` saturates at the largest float.
    """
    if name not in MEASURES:
        raise InputError(unknown("measure", name, MEASURES))
    rules = np.array([_rule(symbol) for symbol in trees.symbols], np.int32)
    table = _measure(trees.nodes, trees.offsets, trees.arities, rules)
    return table[:, MEASURES.index(name)].copy()


def subtree_lengths(trees: Trees) -> I32:
    """Return the length of the subtree under every node."""
    return _subtree_lengths(trees.nodes, trees.arities)


@kernel
def _subtree_lengths(nodes: I32, arities: I32) -> I32:
    lengths = np.ones(len(nodes), np.int32)
    for at in range(len(nodes) - 1, -1, -1):
        for _ in range(arities[nodes[at]]):
            lengths[at] += lengths[at + lengths[at]]
    return lengths


def _rule(symbol: Symbol) -> int:
    if symbol.arity == 0:
        return _VARIABLE if symbol.kind == Kind.VARIABLE else _CONSTANT
    return _RULES.get(symbol.name, _EXPONENTIAL)


@kernel
def _measure(nodes: I32, offsets: I64, arities: I32, rules: I32) -> F64:
    """Return a (trees, measures) table."""
    table = np.full((len(offsets) - 1, 5), np.nan)
    stack = np.empty((1 + (np.diff(offsets).max() if len(table) else 0), 3))
    for tree in range(len(table)):
        top, visited, variables = 0, 0.0, 0
        for symbol in nodes[offsets[tree] : offsets[tree + 1]][::-1]:
            rule = rules[symbol]
            length, depth, total, product = 1.0, 0.0, 0.0, 1.0
            for _ in range(arities[symbol]):
                top -= 1
                length += stack[top, 0]
                depth = max(depth, stack[top, 1])
                total += stack[top, 2]
                product *= stack[top, 2] + 1.0
            options = (1.0, 2.0, total, product, total**2, total**3, 2.0**total)
            stack[top, 0], stack[top, 1] = length, depth + 1.0
            stack[top, 2] = min(options[rule], np.finfo(np.float64).max)
            top += 1
            visited += length
            variables += rule == _VARIABLE
        if top:
            table[tree] = stack[0, 0], stack[0, 1], visited, stack[0, 2], float(variables)
    return table
