"""Choosing among models by their hashes, lengths and fits."""

import numpy as np

from sratlas_core.arrays import F64, I32, I64, U64

_TIE = 1e-12
"""A longer model joins the front only if it gains more than this, which rounding alone can give."""


def distinct(hashes: U64, lengths: I32, fits: F64) -> I64:
    """Return one position for each hash, rising: the shortest, and of those the best and first."""
    order = np.argsort(hashes)
    repeated = hashes[order[1:]] == hashes[order[:-1]]
    rivals = np.union1d(order[1:][repeated], order[:-1][repeated])
    rivals = rivals[np.lexsort((-fits[rivals], lengths[rivals], hashes[rivals]))]
    kept = np.ones(len(hashes), bool)
    kept[rivals[1:][hashes[rivals[1:]] == hashes[rivals[:-1]]]] = False
    return np.flatnonzero(kept)


def best(lengths: I32, fits: F64, top: int) -> I64:
    """Return the positions of the best fits, with shorter models first among equals.

    Models whose fit is NaN come last.
    """
    losses = np.where(np.isnan(fits), np.inf, -np.round(np.maximum(fits, -1e290), 12))
    near = np.arange(len(fits))
    if top < len(fits):
        near = np.flatnonzero(losses <= np.partition(losses, top - 1)[top - 1])
    return near[np.lexsort((lengths[near], losses[near]))][:top]


def front(lengths: I32, fits: F64) -> I64:
    """Return the positions of the models that fit better than all others as short or shorter."""
    records = np.full(lengths.max(initial=0) + 1, -np.inf)
    np.fmax.at(records, lengths, fits)
    shorter = np.append(-np.inf, np.maximum.accumulate(records)[:-1])
    leaders = np.flatnonzero((fits == records[lengths]) & (fits > shorter[lengths] + _TIE))
    return leaders[np.unique(lengths[leaders], return_index=True)[1]]
