"""Reading a tree as an offset plus a weighted sum of terms, and giving it that shape.

A term's weight is held by its carrier: a constant or a variable's weight that the whole term is
proportional to, such as the 2 in `x0*(2*sin(x1))`. A tree whose terms all have carriers can be
scaled without new nodes, so scaling it again and again does not make it grow.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sratlas_core.arrays import F64, I32, I64, Array, Bools, offsets_of, plain
from sratlas_core.errors import InputError
from sratlas_core.jit import kernel
from sratlas_core.operators import OPERATORS
from sratlas_core.trees import CONSTANT, Kind, Trees, operator

ROLE = np.dtype(
    [
        ("length", np.int32),  # of the subtree under the node
        ("free", np.bool_),  # whether its value may be changed
        ("sign", np.int8),  # for a term's root or the offset: 1 if added, -1 if subtracted
        ("power", np.int8),  # for a carrier: 1 if it multiplies its term, -1 if it divides it
        ("offset", np.bool_),
        ("bare", np.bool_),  # whether it is the root of a term that has no carrier
    ],
    align=True,
)
"""What each node is to its tree's sum. `sign` and `power` are 0 where they do not apply."""

_SUM, _PRODUCT, _FACTOR, _OFFSET = range(4)
"""The nodes that may be added to a tree, as they stand in `add(mul(factor, tree), offset)`."""
_FIRST, _LATER = range(2)
_SIGNS = {"add": (1, 1), "sub": (1, -1), "neg": (-1, -1)}
"""The operators that make up a sum, with the sign of their first argument and of later ones."""
_POWERS = {"mul": (1, 1), "div": (1, -1), "neg": (1, 1), "inv": (-1, -1), "aq": (1, 0)}
"""The operators that are proportional to a power of an argument, with that power."""


@dataclass(frozen=True)
class Sums:
    """Trees that each have an offset, and a carrier in every term."""

    trees: Trees
    roles: Array
    """A `ROLE` for each node."""
    added: I64
    """(trees, 4): the nodes that were added, or -1. The columns are named below."""
    wrapped: Bools
    """Whether a tree's added factor multiplies several terms."""

    @cached_property
    def constants(self) -> I64:
        """How many values each tree has that may be changed."""
        return np.diff(offsets_of(self.roles["free"])[self.trees.offsets])

    def scaled(self, values: F64, slopes: F64, intercepts: F64) -> F64:
        """Return the values that make each tree `slope*tree + intercept`."""
        values, roles, lengths = values.copy(), self.roles, self.trees.lengths
        carriers, offsets = np.flatnonzero(roles["power"]), np.flatnonzero(roles["offset"])
        values[carriers] *= np.repeat(slopes, lengths)[carriers] ** roles["power"][carriers]
        shifts = intercepts[lengths > 0] * roles["sign"][offsets]
        values[offsets] = values[offsets] * slopes[lengths > 0] + shifts
        return values

    def tidied(self, values: F64, least_offset: float, least_factor: float) -> Trees:
        """Return the trees with these values, less any added nodes that change nothing.

        Those are an offset within `least_offset` of 0, and a factor within `least_factor` of 1.
        """
        trees, added = self.trees, self.added
        offset, factor = added[:, _OFFSET], added[:, _FACTOR]
        idle = added >= 0
        idle[offset >= 0, _OFFSET] = abs(values[offset[offset >= 0]]) <= least_offset
        idle[factor >= 0, _FACTOR] = abs(values[factor[factor >= 0]] - 1) <= least_factor
        # Several terms with an offset and no factor would get another offset the next time.
        idle[:, _FACTOR] &= idle[:, _OFFSET] | ~self.wrapped
        idle[:, _SUM], idle[:, _PRODUCT] = idle[:, _OFFSET], idle[:, _FACTOR]
        gone, offsets = added[idle], offsets_of(trees.lengths - idle.sum(axis=1))
        nodes, values = np.delete(trees.nodes, gone), np.delete(values, gone)
        return replace(trees, nodes=nodes, values=values, offsets=offsets)


def as_sums(trees: Trees, operators: frozenset[str], weighted: bool) -> Sums:
    """Give the trees the factors and offsets that they lack, with values that change nothing.

    If just one term lacks a carrier, that term gets a factor. If more do, the whole tree gets one,
    and becomes a single term. The new nodes are made of `operators`.

    With `weighted`, every variable has a weight. Otherwise only a weight other than 1 counts,
    because any other would take new nodes to write.
    """
    adding, multiplying = _scaling_operators(operators)
    powers = _POWERS | {multiplying: _POWERS[OPERATORS[multiplying].protects or multiplying]}
    roles = _roles(trees, powers, weighted)
    starts, ends = trees.offsets[:-1], trees.offsets[1:]
    bare = np.flatnonzero(roles["bare"])
    owners = trees.offsets.searchsorted(bare, "right") - 1
    counts = np.bincount(owners, minlength=len(trees))
    bare, owners, wrapped = bare[counts[owners] == 1], owners[counts[owners] == 1], counts > 1
    has_offset = np.diff(np.flatnonzero(roles["offset"]).searchsorted(trees.offsets)) > 0
    needs_offset = wrapped | (~has_offset & (starts < ends))

    wanted = np.column_stack([needs_offset, counts > 0, counts > 0, needs_offset])
    places = np.column_stack([starts, starts, ends, ends])
    places[owners, _PRODUCT], places[owners, _FACTOR] = bare, bare + roles["length"][bare]
    if multiplying == "mul":  # a factor stands first, and a divisor last
        places[:, _FACTOR] = places[:, _PRODUCT]
    new = operator(adding), operator(multiplying), CONSTANT, CONSTANT
    symbols = (*trees.symbols, *(symbol for symbol in new[:-1] if symbol not in trees.symbols))
    which = np.nonzero(wanted)[1]
    trees = replace(
        trees,
        symbols=symbols,
        nodes=np.insert(trees.nodes, places[wanted], np.array([*map(symbols.index, new)])[which]),
        values=np.insert(trees.values, places[wanted], which != _OFFSET),
        offsets=offsets_of(trees.lengths + wanted.sum(axis=1)),
    )
    added = np.full(wanted.shape, -1)
    added[wanted] = places[wanted] + np.arange(len(which))
    return Sums(trees, _roles(trees, powers, weighted), added, wrapped)


def _scaling_operators(operators: frozenset[str]) -> tuple[str, str]:
    """Choose the operators that add an offset and apply a factor."""
    divisions = sorted(n for n in operators if "div" in (n, OPERATORS[n].protects))
    adding = [name for name in ("add", "sub") if name in operators]
    multiplying = [name for name in ("mul", *divisions) if name in operators]
    if not (adding and multiplying):
        raise InputError(
            "individuals are scaled to fit the target, so the operators must include add or sub, "
            "and mul or div"
        )
    return adding[0], multiplying[0]


def _roles(trees: Trees, powers: dict[str, tuple[int, int]], weighted: bool) -> Array:

    def table(entries: dict[str, tuple[int, int]]) -> I64:
        rows = [entries.get(s.name, (0, 0)) if s.operator else (0, 0) for s in trees.symbols]
        return np.array(rows, np.int64).reshape(-1, 2)

    def of_kind(kind: Kind) -> Bools:
        return np.array([symbol.kind == kind for symbol in trees.symbols], bool)[trees.nodes]

    roles, constants = np.zeros(len(trees.nodes), ROLE), of_kind(Kind.CONSTANT)
    roles["free"] = constants | (of_kind(Kind.VARIABLE) & (weighted | (trees.values != 1)))
    tables, longest = (trees.arities, table(_SIGNS), table(powers)), trees.lengths.max(initial=0)
    _assign(plain(trees.nodes, np.int32), trees.offsets, constants, *tables, int(longest), roles)
    return roles


@kernel
def _assign(
    nodes: I32, offsets: I64, constants: Bools, arities: I32, signs: I64, powers: I64,
    longest: int, roles: Array,
) -> None:  # fmt: skip
    """Fill in the roles, given which nodes are free."""
    # For each node of a tree: its carrier, the carrier's power or 0, and its sign in the sum or 0.
    carrier, power = np.empty(longest, np.int64), np.empty(longest, np.int64)
    sign = np.empty(longest, np.int64)
    for tree in range(len(offsets) - 1):
        begin, end = offsets[tree], offsets[tree + 1]
        for at in range(end - 1, begin - 1, -1):
            own, child = at - begin, at + 1
            carrier[own], power[own], sign[own] = at, roles[at].free, at == begin
            for argument in range(arities[nodes[at]]):
                passed = power[child - begin] * powers[nodes[at], min(argument, _LATER)]
                # Take the nearest carrier, which is the added one if there is one.
                if passed and (not power[own] or roles[child].length == 1):
                    carrier[own], power[own] = carrier[child - begin], passed
                child += roles[child].length
            roles[at].length = child - at
        lacks_offset = True
        for at in range(begin, end):
            own, child = at - begin, at + 1
            if sign[own] and signs[nodes[at], _FIRST]:
                for argument in range(arities[nodes[at]]):
                    sign[child - begin] = sign[own] * signs[nodes[at], min(argument, _LATER)]
                    child += roles[child].length
            elif sign[own]:
                roles[at].sign = sign[own]
                if constants[at] and lacks_offset:
                    roles[at].offset, lacks_offset = True, False
                elif power[own]:
                    roles[carrier[own]].power = power[own]
                else:
                    roles[at].bare = True
