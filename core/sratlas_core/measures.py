"""Sizes of trees: depth, and the secondary objectives of Burlacu et al."""

import numpy as np

from sratlas_core.arrays import F64, I32, I64
from sratlas_core.errors import InputError, unknown
from sratlas_core.jit import kernel
from sratlas_core.operator_row import Complexity
from sratlas_core.operators import OPERATORS
from sratlas_core.trees import MEASURES, Kind, Symbol, Trees

_CONSTANT, _VARIABLE = -1, -2
"""The complexity rules of leaves, beside those in `Complexity`."""
_LARGEST = float(np.finfo(np.float64).max)


def measure(trees: Trees, name: str) -> F64:
    """Return one of `MEASURES` for each tree, or NaN for a tree that could not be read.

    `visitation_length`, or nested size, adds up the lengths of all subtrees. `variables` counts
    references to variables. `complexity` saturates at the largest float.
    """
    if name not in MEASURES:
        raise InputError(unknown("measure", name, MEASURES))
    rules = np.array([_rule(symbol) for symbol in trees.symbols], np.int32)
    table = np.full((len(MEASURES), len(trees)), np.nan)
    longest = int(trees.lengths.max(initial=0))
    _measure(trees.nodes, trees.offsets, trees.arities, rules, longest, *table)
    return np.array(table[MEASURES.index(name)])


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
    row = OPERATORS.get(symbol.name)
    return row.complexity if row else Complexity.EXPONENTIAL


@kernel
def _measure(
    nodes: I32, offsets: I64, arities: I32, rules: I32, longest: int,
    lengths: F64, depths: F64, visitation_lengths: F64, complexities: F64, variables: F64,
) -> None:  # fmt: skip
    """Fill in the `MEASURES` of each tree that is not empty."""
    length_stack, depth_stack = np.empty(longest), np.empty(longest)
    complexity_stack = np.empty(longest)
    for tree in range(len(lengths)):
        top, visited, references = 0, 0.0, 0
        for at in range(offsets[tree + 1] - 1, offsets[tree] - 1, -1):
            rule = rules[nodes[at]]
            length, depth, total, product = 1.0, 0.0, 0.0, 1.0
            for _ in range(arities[nodes[at]]):
                top -= 1
                length += length_stack[top]
                depth = max(depth, depth_stack[top])
                total += complexity_stack[top]
                product *= complexity_stack[top] + 1.0
            if rule < 0:
                total = 2.0 if rule == _VARIABLE else 1.0
            elif rule == Complexity.PRODUCT:
                total = product
            elif rule == Complexity.SQUARE:
                total = total * total
            elif rule == Complexity.CUBE:
                total = total * total * total
            elif rule == Complexity.EXPONENTIAL:
                total = 2.0**total
            length_stack[top], depth_stack[top] = length, depth + 1.0
            complexity_stack[top] = min(total, _LARGEST)
            top += 1
            visited += length
            references += rule == _VARIABLE
        if top:
            lengths[tree], depths[tree] = length_stack[0], depth_stack[0]
            complexities[tree] = complexity_stack[0]
            visitation_lengths[tree], variables[tree] = visited, references
