"""Finding the operators that Operon prints by means of others, so that trees keep its lengths.

It prints `aq(a, b)` as `a / (sqrt(1 + b ^ 2))`. The 1 and the 2 of such an idiom have no decimal
point, unlike the model's own constants.
"""

import numpy as np

from sratlas_core.arrays import I32, U8, Bools
from sratlas_core.lazy import compiled
from sratlas_core.trees import CONSTANT, Trees, operator

# What a node is: a part of an idiom, the operator that a whole idiom stands for, or left out.
_PARTS = tuple(map(operator, ("add", "div", "pow", "sqrt", "log", "abs")))
_ADD, _DIV, _POW, _SQRT, _LOG, _ABS, _ONE, _TWO, _OTHER, _GONE = range(10)
_WHOLES = tuple(map(operator, ("aq", "square", "inv", "log1p", "logabs", "sqrtabs", "powabs")))
_AQ, _SQUARE, _INV, _LOG1P, _LOGABS, _SQRTABS, _POWABS = range(10, 17)


def contracted(trees: Trees, pointless: Bools, quick: bool) -> Trees:
    """Make each idiom one node. `pointless` marks the nodes that were spelt `1` or `2`."""
    own = [_PARTS.index(symbol) if symbol in _PARTS else _OTHER for symbol in trees.symbols]
    roles, marked = np.array(own, np.uint8)[trees.nodes], np.flatnonzero(pointless)
    marked = marked[np.array([s == CONSTANT for s in trees.symbols], bool)[trees.nodes[marked]]]
    values = trees.values[marked]
    roles[marked] = np.select([values == 1, values == 2], [_ONE, _TWO], _OTHER)
    kept, nodes = np.empty(len(roles) + 1, np.int32), trees.nodes.copy()
    (compiled(_contract) if quick else _contract)(nodes, roles, trees.arities, kept)
    stays = roles != _GONE
    if stays.all():
        return trees
    nodes, offsets = nodes[stays], kept[trees.offsets].astype(np.int64)
    return Trees((*trees.symbols, *_WHOLES), nodes, trees.values[stays], offsets, trees.errors)


def _contract(nodes: I32, roles: U8, arities: I32, kept: I32) -> None:
    """Relabel the idioms' roots, mark their other nodes, and count those kept before each node."""
    ends = np.empty(len(nodes), np.int32)  # where each node's subtree ends
    for at in range(len(nodes) - 1, -1, -1):
        first = end = at + 1
        for _ in range(arities[nodes[at]]):
            end = ends[end]
        ends[at], role = end, roles[at]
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
    kept[0] = 0
    for at in range(len(nodes)):
        kept[at + 1] = kept[at] + int(roles[at] != _GONE)
