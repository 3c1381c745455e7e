"""The search index: phenotypes grouped into cells, each close to a subspace of low rank.

For a query q and a row u of a cell, split along the cell's subspace and across it:
|q.u| <= |q_along . u_along| + |q_across| |u_across|. That bound costs RANK + 1 products, and rules
out nearly every row. Any grouping gives exact answers; a better one gives them sooner.
"""

from dataclasses import dataclass

import numpy as np

from sratlas_core.arrays import F32, I32, I64, Array, offsets_of, plain
from sratlas_core.threads import check_wanted
from sratlas_search.nearest.boxes import FAN, box_order, boxes

RANK = 8
_SAMPLE = 48
"""Rows per cell that the subspaces are learnt from."""


@dataclass(frozen=True)
class Cells:
    """Rows lie in blocks of `FAN`, cell after cell."""

    bases: F32
    """(cells, dimensions, RANK): orthonormal columns."""
    offsets: I64
    """(cells + 1,): where each cell's blocks begin."""
    farthest: F32
    """(cells,): the largest length across."""
    group_boxes: F32
    block_boxes: F32
    """The `boxes` of each cell's groups, and of its blocks."""
    sketches: F32
    """(blocks, RANK + 1, FAN): each row's coordinates in the subspace, then its length across."""
    units: F32
    """(blocks * FAN, dimensions)"""
    ids: I32
    """Each row's expression; -1 for the rows that fill up a cell's last block."""


def build_cells(units: F32, ids: I32, share: float = 1.0) -> Cells:
    """Index unit vectors by rounds of k-subspaces. A `share` under 1 makes fewer cells.

    For a part of what is searched, its share of the whole gives the right number.
    """
    random = np.random.default_rng(0)
    count = max(1, int(0.4 * (len(units) * share) ** 0.5))  # balances projecting against scanning
    sample = units[random.permutation(len(units))[: count * _SAMPLE]]
    bases = random.standard_normal((count, units.shape[1], RANK), np.float32)
    cell = _assign(sample, sample[:count, :, None])
    for _ in range(3):
        _fit(sample, _members(cell, count), bases)
        cell = _assign(sample, bases)
    members = _members(_assign(units, bases), count)
    _fit(units, members, bases)
    bases, members = bases[[len(rows) > 0 for rows in members]], [r for r in members if len(r)]

    blocks = offsets_of([-(-len(rows) // FAN) for rows in members])
    sketches = np.zeros((blocks[-1] * FAN, RANK + 1), np.float32)
    ordered = np.zeros((len(sketches), units.shape[1]), np.float32)
    ordered_ids, enclosing = np.full(len(sketches), -1, np.int32), []
    for rows, basis, start in zip(members, bases, blocks * FAN, strict=False):
        vectors = units[rows]
        along = vectors @ basis
        sketch = np.column_stack([along, np.linalg.norm(vectors - along @ basis.T, axis=1)])
        order, span = box_order(sketch), slice(start, start + len(rows))
        sketches[span], ordered[span] = sketch[order], vectors[order]
        ordered_ids[span] = ids[rows[order]]
        enclosing.append([boxes(sketches[span], size) for size in (FAN * FAN, FAN)])
    groups, by_block = (
        plain(np.concatenate(level), np.float32) for level in zip(*enclosing, strict=True)
    )
    farthest = np.maximum.reduceat(sketches[:, RANK], blocks[:-1] * FAN)
    sketches = sketches.reshape(-1, FAN, RANK + 1).transpose(0, 2, 1).copy()
    return Cells(bases, blocks, farthest, groups, by_block, sketches, ordered, ordered_ids)


def _assign(units: F32, bases: F32) -> Array:
    """Return the subspace that holds the most of each row."""
    cells, dimensions, rank = bases.shape
    directions = bases.transpose(1, 2, 0).reshape(dimensions, -1)
    nearest = np.empty(len(units), np.int64)
    for start in range(0, len(units), 1024):
        check_wanted()
        along = (units[start : start + 1024] @ directions).reshape(-1, rank, cells)
        nearest[start : start + 1024] = np.einsum("nrc,nrc->nc", along, along).argmax(axis=1)
    return nearest


def _members(cell: Array, count: int) -> list[Array]:
    sizes = np.bincount(cell, minlength=count)
    return np.split(np.argsort(cell, kind="stable"), np.cumsum(sizes)[:-1])


def _fit(units: F32, members: list[Array], bases: F32) -> None:
    """Turn each basis toward its rows' leading directions, by subspace iteration."""
    for _ in range(2):
        for rows, basis in zip(members, bases, strict=True):
            vectors = units[rows]
            basis[:] = vectors.T @ (vectors @ basis)
        bases[:] = np.linalg.qr(bases.astype(np.float64)).Q
