"""Evaluating the expressions, and finding those that behave alike."""

from dataclasses import dataclass

import numpy as np

from sratlas_core import phenotype
from sratlas_core.arrays import F32, F64, I32, I64, U8, Array, Ragged
from sratlas_core.jit import kernel
from sratlas_core.phenotype import NOISE, fingerprints, padded, standardise
from sratlas_core.threads import parallel
from sratlas_indexer.terms import add_rows


@dataclass(frozen=True)
class Phenotypes:
    units: F32
    """(expressions, padded rows), each with zero mean and unit length, or all zero."""
    flags: U8
    distinct: I32
    """The first expression with each phenotype that is not constant, rising."""
    place: I32
    """Each expression's position in `distinct`; -1 if it is constant."""

    def spread(self, values: Array, missing: float) -> Array:
        """Give each expression the value of its phenotype, and constant ones `missing`."""
        spread: Array = values[self.place]
        spread[self.place < 0] = missing
        return spread


def phenotypes_of(term_outputs: F64, sums: Ragged, skip: int = 0) -> Phenotypes:
    """Standardise sums of (terms, rows) outputs. Those flagged `skip` are treated as constant."""
    units = np.empty((len(sums), padded(term_outputs.shape[1])), np.float32)
    flags, keys = np.empty(len(sums), np.uint8), np.empty(len(sums), np.uint64)

    def work(start: int, stop: int) -> None:
        offsets = sums.offsets[start : stop + 1]
        _standardise_sums(term_outputs, sums.items, offsets, units[start:stop], flags[start:stop])
        keys[start:stop] = fingerprints(units[start:stop])

    parallel(work, len(sums), 2048)
    varying = np.flatnonzero(flags & (phenotype.CONSTANT | skip) == 0)
    _, first, group = np.unique(keys[varying], return_index=True, return_inverse=True)
    place = np.full(len(sums), -1, np.int32)
    place[varying] = np.argsort(np.argsort(first))[group]
    return Phenotypes(units, flags, varying[np.sort(first)].astype(np.int32), place)


@kernel
def _standardise_sums(terms: F64, items: I32, offsets: I64, units: F32, flags: U8) -> None:
    values = np.empty(terms.shape[1])
    for row in range(len(units)):
        add_rows(terms, items, offsets, row, values)
        flags[row] = standardise(values, NOISE, units[row])
