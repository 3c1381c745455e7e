"""Turning a generation's individuals into the models that a run stores."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from sratlas_core.arrays import F64, I64, U64
from sratlas_core.binary import as_binary
from sratlas_core.exact_text import exact_texts
from sratlas_core.hashing import canonical_hashes
from sratlas_core.trees import Kind, Symbol, Trees
from sratlas_service.runs.about import Fingerprint
from sratlas_service.runs.generations import NewModels, place
from sratlas_service.runs.remembered import NOWHERE

_LONGEST_NAME = 200
"""The characters that are kept of an unknown function's name, which is printed at every use."""


def storable(trees: Trees, table: Fingerprint) -> Trees:
    """Return the trees in the form in which they are printed and searched."""

    def tidied(symbol: Symbol) -> Symbol:
        if symbol.kind == Kind.CONSTANT:
            return Symbol(Kind.CONSTANT)
        if symbol.kind == Kind.VARIABLE:
            if symbol.column < table.width:
                return Symbol(Kind.VARIABLE, column=symbol.column)
            return Symbol(Kind.OPAQUE, f"x{symbol.column}")
        name = symbol.name[:_LONGEST_NAME].encode(errors="replace").decode()
        return Symbol(Kind.OPERATOR if symbol.operator else Kind.OPAQUE, name, symbol.arity)

    return as_binary(replace(trees, errors={}, names=None)).relabel(tidied)


def locate(keys: U64, stored: I64, generation: int) -> tuple[I64, I64]:
    """Return the place of each individual's model, and the individuals that bring a new one.

    `stored` gives the places of those that the run has already. A key of 0 is always new.
    """
    everyone = np.arange(len(keys))
    _, first, which = np.unique(keys, return_index=True, return_inverse=True)
    first = np.where(keys > 0, first[which], everyone)
    missing = stored == NOWHERE
    places = np.where(missing, place(generation, first), stored)
    return places, np.flatnonzero(missing & (first == everyone))


def describe(
    trees: Trees, keys: U64, new: I64, table: Fingerprint, fit: Callable[[Trees, I64], F64]
) -> NewModels:
    """Print, hash and score the individuals in `new`. `fit` is given their trees and positions."""
    trees = trees if len(new) == len(trees) else trees[new]
    texts, hashes = exact_texts(trees, table.names), canonical_hashes(trees)
    return NewModels(new, keys[new], trees, texts, hashes, fit(trees, new))
