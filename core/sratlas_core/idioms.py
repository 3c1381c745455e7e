"""Finding the operators that Operon prints by means of others, so that trees keep its lengths.

It prints `aq(a, b)` as `a / (sqrt(1 + b ^ 2))`. The 1 and the 2 of such an idiom have no decimal
point, unlike the model's own constants.
"""

import numpy as np

from sratlas_core.arrays import F64, I32, U8, Bools
from sratlas_core.lazy import compiled
from sratlas_core.trees import CONSTANT, Trees, operator

# What a node is: a part of an idiom, the operator that a whole idiom stands for, or left out.
_NAMES = ("add", "div", "pow", "sqrt", "log", "abs")
_PARTS = {operator(name): role for role, name in enumerate(_NAMES)}
_ADD, _DIV, _POW, _SQRT, _LOG, _ABS, _ONE, _TWO, _OTHER, _GONE = range(10)
_WHOLES = tuple(map(operator, ("aq", "square", "inv", "log1p", "logabs", "sqrtabs", "powabs")))
_AQ, _SQUARE, _INV, _LOG1P, _LOGABS, _SQRTABS, _POWABS = range(10, 17)


def contracted(trees: Trees, pointless: Bools, quick: bool) -> Trees:
    """Make each idiom one node, reusing the trees' arrays.

    `pointless` marks the nodes that were spelt `1` or `2`.
    """
    parts = _PARTS | {CONSTANT: _ONE}
    roles = np.array([parts.get(symbol, _OTHER) for symbol in trees.symbols], np.uint8)
    nodes, values, run = trees.nodes, trees.values, compiled(_contract) if quick else _contract
    kept = run(nodes, values, pointless, roles, trees.arities)
    offsets = kept[trees.offsets].astype(np.int64)
    return Trees((*trees.symbols, *_WHOLES), nodes[: kept[-1]], values[: kept[-1]], offsets)


def _contract(nodes: I32, values: F64, pointless: Bools, own_roles: U8, arities: I32) -> I32:
    """Shorten `nodes` and `values` in place. Return how many nodes were kept before each."""
    ends, roles = np.empty(len(nodes), np.int32), np.empty(len(nodes), np.uint8)
    for at in range(len(nodes) - 1, -1, -1):
        first = end = at + 1
        for _ in range(arities[nodes[at]]):
            end = ends[end]
        role = own_roles[nodes[at]]
        if role == _ONE:  # any constant, so far
            role = _OTHER if not pointless[at] or values[at] < 0 else _ONE + int(values[at] == 2)
        ends[at], roles[at] = end, role
        if role == _POW and roles[ends[first]] == _TWO:
            roles[at], roles[ends[first]] = _SQUARE, _GONE
        elif _POW <= role <= _LOG and roles[first] == _ABS:
            roles[at] = _POWABS if role == _POW else _SQRTABS if role == _SQRT else _LOGABS
            roles[first] = _GONE
        elif role == _LOG and roles[first] == _ADD and roles[ends[first + 1]] == _ONE:
            roles[at], roles[first], roles[ends[first + 1]] = _LOG1P, _GONE, _GONE
        elif role == _DIV:
            second = ends[first]
            root = roles[second] == _SQRT and roles[second + 1] == _ADD
            if root and roles[second + 2] == _ONE and roles[second + 3] == _SQUARE:
                roles[at] = _AQ
                for part in range(second, second + 4):
                    roles[part] = _GONE
            elif roles[first] == _ONE:
                roles[at], roles[first] = _INV, _GONE
        if roles[at] >= _AQ:
            nodes[at] = len(arities) + int(roles[at]) - _AQ
    kept, count = np.zeros(len(nodes) + 1, np.int32), 0
    for at in range(len(nodes)):
        nodes[count], values[count] = nodes[at], values[at]
        count += int(roles[at] != _GONE)
        kept[at + 1] = count
    return kept
