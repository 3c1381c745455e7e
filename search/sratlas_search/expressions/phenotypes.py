"""Standardising sums of terms, and finding those that behave alike."""

from dataclasses import dataclass

import numpy as np

from sratlas_core.arrays import F32, F64, I32, I64, U8, U64, Array, Ragged
from sratlas_core.jit import kernel
from sratlas_core.noise import NOISE
from sratlas_core.phenotype import (
    CONSTANT,
    PARTLY_UNDEFINED,
    fingerprints,
    padded,
    standardise,
)
from sratlas_core.threads import parallel
from sratlas_search.expressions.outputs import BLOCK, Products, add_up, new_memo, products_on
from sratlas_search.expressions.space import Space


@dataclass(frozen=True)
class Phenotypes:
    units: F32
    """(sums, padded rows), each with zero mean and unit length, or all zero."""
    flags: U8
    deviations: F64
    keys: U64
    """Equal for equal phenotypes, and 0 for a constant."""


@dataclass(frozen=True)
class Source:
    """What any expression's phenotype is made from. That is quicker than reading it back."""

    space: Space
    inputs: F64

    def phenotypes(self, sums: Ragged, keep: bool = True) -> Phenotypes:
        terms, sums = self.space.terms.needed_for(sums)
        return phenotypes_of(products_on(terms, self.inputs), sums, keep=keep)

    def units(self, ids: Array) -> F32:
        return self.phenotypes(self.space.sums(ids)).units


def phenotypes_of(
    products: Products, sums: Ragged, impute: bool = True, keep: bool = True
) -> Phenotypes:
    """Without `impute`, a sum that is not finite on every row counts as a constant.

    Without `keep`, `units` is empty.
    """
    count, width = len(sums), padded(products.values.shape[1])
    units = np.zeros((count * keep, width), np.float32)
    columns: tuple[Array, ...] = (
        np.empty(count, np.uint8),
        np.empty(count),
        np.empty(count, np.uint64),
    )

    def work(start: int, stop: int) -> None:
        offsets, filled = sums.offsets[start : stop + 1], (c[start:stop] for c in columns)
        _fill(products, sums.items, offsets, impute, units[start:stop], *filled)

    parallel(work, count, 8192)
    return Phenotypes(units, *columns)


def twins_of(keys: U64) -> I32:
    """Return the first position with each one's key, or -1 for a key of 0."""
    twins = np.full(len(keys), -1, np.int32)
    parts = 1 + len(keys) // 2**20  # taken in turn, which bounds the memory for sorting
    part_of = (keys % np.uint64(parts)).astype(np.int16)
    part_of[keys == 0] = -1
    for part in range(parts):
        ids = np.flatnonzero(part_of == part)
        _, first, group = np.unique(keys[ids], return_index=True, return_inverse=True)
        twins[ids] = ids[first][group]
    return twins


def distinct(twins: I32) -> I32:
    """Return the positions that are their own twins."""
    return np.flatnonzero(twins == np.arange(len(twins), dtype=np.int32)).astype(np.int32)


@kernel
def _fill(
    products: Products, items: I32, offsets: I64, impute: bool, units: F32, flags: U8,
    deviations: F64, keys: U64,
) -> None:  # fmt: skip
    rows = products.values.shape[1]
    memo, outputs, made = new_memo(rows), np.empty((BLOCK, rows)), np.empty(BLOCK, np.bool_)
    scratch = np.empty((BLOCK, units.shape[1]), np.float32)
    for start in range(0, len(flags), BLOCK):
        stop = min(start + BLOCK, len(flags))
        add_up(products, memo, items, offsets[start : stop + 1], impute, outputs, made)
        block = units[start:stop] if len(units) else scratch[: stop - start]
        standardise(outputs[: stop - start], made, NOISE, block, flags[start:], deviations[start:])
        fingerprints(block, keys[start:stop])
        for row in range(start, stop):
            if flags[row] & (CONSTANT if impute else CONSTANT | PARTLY_UNDEFINED):
                keys[row] = 0
