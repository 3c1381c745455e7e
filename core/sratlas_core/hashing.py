"""Stable 64-bit hashes of subtrees and of canonical forms.

Adding the children's well-mixed hashes is as good as sorting them, so commutative operators need
no sort. Stored atlases hold canonical hashes: the constants here are part of the format.
"""

import hashlib
from functools import lru_cache

import numpy as np

from sratlas_core.arrays import F64, I32, I64, U64, Array, Bools, Ragged, plain
from sratlas_core.errors import InputError, unknown
from sratlas_core.jit import kernel
from sratlas_core.threads import parallel
from sratlas_core.trees import CONSTANT, MODES, Kind, Symbol, Trees

_ORDERED = np.uint64(0x9E3779B97F4A7C15)
_OTHER, _ADD, _SUB, _NEG, _MUL, _DIV, _INV, _NUMBER, _WEIGHTED = range(9)
_ROLES = {"add": _ADD, "sub": _SUB, "neg": _NEG, "mul": _MUL, "div": _DIV, "inv": _INV}


def subtree_hashes(trees: Trees, mode: str = "structural") -> U64:
    """Hash the subtree under every node, as it stands: nothing is flattened or simplified."""
    hybrid = _is_hybrid(mode)
    valued = np.array([hybrid and s.kind <= Kind.VARIABLE for s in trees.symbols], bool)
    labels, steps = _labels(trees)
    hashes = np.empty(len(trees.nodes), np.uint64)

    def work(start: int, stop: int) -> None:
        span = slice(trees.offsets[start], trees.offsets[stop])
        tables = trees.arities, labels, steps, valued
        values = plain(trees.values[span], np.float64) if hybrid else np.empty(0)
        _subtrees(trees.nodes[span], values, *tables, hashes[span])

    parallel(work, len(trees), 4096)
    return hashes


def canonical_hashes(trees: Trees, mode: str = "hybrid") -> U64:
    """Hash each tree's canonical form; an empty tree gives 0.

    Sums and products are flattened and unordered, `a - b` is `a + -b`, `a/b` is `a*(1/b)`, and a
    factor of 1 is dropped. The structural mode takes all constants as alike, and ignores weights.
    """
    hybrid = _is_hybrid(mode)
    roles = np.array([_role(symbol) for symbol in trees.symbols], np.int32)
    labels, steps = _labels(trees)
    hashes, values = np.zeros(len(trees), np.uint64), plain(trees.values, np.float64)

    def work(start: int, stop: int) -> None:
        arrays = trees.nodes, values, trees.offsets[start : stop + 1], trees.arities
        longest = int(trees.lengths[start:stop].max())
        _canonical(*arrays, labels, steps, roles, hybrid, longest, hashes[start:stop])

    parallel(work, len(trees), 4096)
    return hashes


def hashes_of_sums(summands: U64, sums: Ragged) -> U64:
    """Return the canonical hashes of sums, from those of summands that are not sums themselves."""
    totals = sums.reduce(np.add, summands)
    return np.where(sums.lengths > 1, mix(totals + _SUM), totals)  # type: ignore[arg-type]


def _is_hybrid(mode: str) -> bool:
    if mode not in MODES:
        raise InputError(unknown("mode", mode, MODES))
    return mode == "hybrid"


@lru_cache(maxsize=4096)
def _label(symbol: Symbol) -> np.uint64:
    if symbol.kind <= Kind.VARIABLE:
        text = f"variable {symbol.column}" if symbol.kind == Kind.VARIABLE else "constant"
    else:
        text = f"operator {symbol.arity} {symbol.name}"
    digest = hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest()
    return np.uint64(int.from_bytes(digest, "little"))


def _labels(trees: Trees) -> tuple[U64, U64]:
    """Return each symbol's hash, and the factor applied between children: 1 ignores their order."""
    rows = [symbol.operator for symbol in trees.symbols]
    steps = [1 if row and row.commutative else _ORDERED for row in rows]
    return np.array([_label(s) for s in trees.symbols], np.uint64), np.array(steps, np.uint64)


def _role(symbol: Symbol) -> int:
    if symbol.kind <= Kind.VARIABLE:
        return _NUMBER if symbol.kind == Kind.CONSTANT else _WEIGHTED
    return _ROLES.get(symbol.name, _OTHER) if symbol.operator else _OTHER


_SUM, _PRODUCT, _NEGATED, _INVERTED = (
    _label(Symbol(Kind.OPAQUE, name)) for name in ("(sum)", "(product)", "(negated)", "(inverted)")
)
_CONSTANT = _label(CONSTANT)


@kernel
def mix(h: np.uint64) -> np.uint64:
    """Scramble 64 bits, with SplitMix64's finaliser."""
    h = (h ^ (h >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    h = (h ^ (h >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return h ^ (h >> np.uint64(31))


@kernel
def _number(value: float) -> np.uint64:
    """Hash a constant. Both zeros are one value, and so are all NaNs."""
    return mix(np.float64(value + 0.0 if value == value else np.nan).view(np.uint64))


@kernel
def _subtrees(
    nodes: I32, values: F64, arities: I32, labels: U64, steps: U64, valued: Bools, hashes: U64
) -> None:
    """Fill `hashes` for a run of whole trees. Their roots just pile up on the stack."""
    stack, top, hybrid = np.empty(len(nodes) + 3, np.uint64), 2, valued.any()
    for at in range(len(nodes) - 1, -1, -1):
        symbol = np.uint32(nodes[at])
        arity, step = arities[symbol], steps[symbol]
        # Arities are unpredictable, so the usual ones take products and no branch.
        h = stack[np.uint64(top - 1)] * np.uint64(arity > 0)
        two = np.uint64(arity > 1)
        h += two * (h * (step - np.uint64(1)) + stack[np.uint64(top - 2)])
        if arity > 2:
            for child in range(3, arity + 1):
                h = h * step + stack[top - child]
        if hybrid:
            h += _number(values[at]) * np.uint64(valued[symbol])
        top += 1 - arity
        hashes[at] = stack[np.uint64(top - 1)] = mix(h + labels[symbol])


@kernel
def _canonical(
    nodes: I32, values: F64, offsets: I64, arities: I32, labels: U64, steps: U64, roles: I32,
    hybrid: bool, longest: int, hashes: U64,
) -> None:  # fmt: skip
    """Fill `hashes`, one a tree.

    A stack entry holds a subtree's hash, and what it adds to an enclosing sum and to an enclosing
    product: its own hash, or the total of its arguments' if it is itself a sum or a product.
    """
    stack: Array = np.empty((longest + 1, 3), np.uint64)
    zero, one = np.uint64(0), mix(_number(1.0) + _CONSTANT)
    for tree in range(len(hashes)):
        top = 0
        for at in range(offsets[tree + 1] - 1, offsets[tree] - 1, -1):
            symbol = nodes[at]
            role, arity = roles[symbol], arities[symbol]
            top -= arity
            total, count, alone = zero, 0, -1
            for child in range(top + arity - 1, top - 1, -1):
                h, later = stack[child, 0], child < top + arity - 1
                if role == _NEG or (role == _SUB and later):
                    total += mix(h + _NEGATED)
                elif role == _INV or (role == _DIV and later):
                    total, count, alone = total + mix(h + _INVERTED), count + 1, -1
                elif role in (_ADD, _SUB):
                    total += stack[child, 1]
                elif role not in (_MUL, _DIV):
                    total = total * steps[symbol] + h
                elif h != one:
                    total, count, alone = total + stack[child, 2], count + 1, child
            if count == 1 and alone >= 0:
                h, in_sum, in_product = stack[alone, 0], stack[alone, 1], stack[alone, 2]
            elif role in (_ADD, _SUB):
                h = in_product = mix(total + _SUM)
                in_sum = total
            elif count > 1:
                h = in_sum = mix(total + _PRODUCT)
                in_product = total
            elif role in (_NEG, _INV, _MUL, _DIV):
                h = in_sum = in_product = total if count or role == _NEG else one
            else:
                if role == _NUMBER and hybrid:
                    total = _number(values[at])
                h = in_sum = in_product = mix(total + labels[symbol])
                if role == _WEIGHTED and hybrid and values[at] != 1.0:
                    in_product = h + mix(_number(values[at]) + _CONSTANT)
                    h = in_sum = mix(in_product + _PRODUCT)
            stack[top, 0], stack[top, 1], stack[top, 2] = h, in_sum, in_product
            top += 1
        if top:
            hashes[tree] = stack[0, 0]
