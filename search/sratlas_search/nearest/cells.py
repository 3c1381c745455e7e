"""The search index: phenotypes grouped into cells, each close to a subspace of low rank.

For a query q and a row u of a cell, split along the cell's subspace and across it:
|q.u| <= |q_along . u_along| + |q_across| |u_across|. That bound costs RANK + 1 products, and rules
out nearly every row. Any grouping gives exact answers; a better one gives them sooner.
"""

from dataclasses import dataclass

import numpy as np

from sratlas_core.arrays import F32, I32, I64, Array, offsets_of
from sratlas_core.threads import check_wanted
from sratlas_search.nearest.alignment import LINE, aligned, aligned_copy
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
    """(blocks * FAN, dimensions or more): zeros may fill a row up to whole cache lines."""
    ids: I32
    """Each row's expression; -1 for the rows that fill up a cell's last block."""


def build_cells(units: F32, ids: I32, share: float = 1.0) -> Cells:
    """Index unit vectors by rounds of k-subspaces. A `share` under 1 makes fewer cells.

    For a part of what is searched, its share of the whole gives the right number.
    """
    bases = _subspaces(units, share)
    members = _members(_assign(units, bases)[0], len(bases))
    _fit(units, members, bases)
    bases, members = bases[[len(rows) > 0 for rows in members]], [r for r in members if len(r)]

    blocks = offsets_of([-(-len(rows) // FAN) for rows in members])
    sketches = np.zeros((blocks[-1] * FAN, RANK + 1), np.float32)
    dimensions = units.shape[1]
    ordered = aligned((len(sketches), dimensions + -dimensions % LINE))
    ordered[:] = 0
    ordered_ids, enclosing = np.full(len(sketches), -1, np.int32), []
    for rows, basis, start in zip(members, bases, blocks * FAN, strict=False):
        vectors = units[rows]
        along = vectors @ basis
        sketch = np.column_stack([along, np.linalg.norm(vectors - along @ basis.T, axis=1)])
        order, span = box_order(sketch), slice(start, start + len(rows))
        sketches[span], ordered[span, :dimensions] = sketch[order], vectors[order]
        ordered_ids[span] = ids[rows[order]]
        enclosing.append([boxes(sketches[span], size) for size in (FAN * FAN, FAN)])
    groups, by_block = (
        aligned_copy(np.concatenate(level)) for level in zip(*enclosing, strict=True)
    )
    farthest = np.maximum.reduceat(sketches[:, RANK], blocks[:-1] * FAN)
    sketches = aligned_copy(sketches.reshape(-1, FAN, RANK + 1).transpose(0, 2, 1))
    return Cells(bases, blocks, farthest, groups, by_block, sketches, ordered, ordered_ids)


def subspace_distances(units: F32) -> F32:
    """Return how far each unit vector would lie from its cell's subspace."""
    return np.sqrt((1 - _assign(units, _subspaces(units, 1.0))[1]).clip(0))


def _subspaces(units: F32, share: float) -> F32:
    """Learn the cells' bases from a sample of the rows."""
    random = np.random.default_rng(0)
    count = max(1, int(0.4 * (len(units) * share) ** 0.5))  # balances projecting against scanning
    sample = units[random.permutation(len(units))[: count * _SAMPLE]]
    bases = random.standard_normal((count, units.shape[1], RANK), np.float32)
    cell = _assign(sample, sample[:count, :, None])[0]
    for _ in range(3):
        _fit(sample, _members(cell, count), bases)
        cell = _assign(sample, bases)[0]
    return bases


def _assign(units: F32, bases: F32) -> tuple[Array, F32]:
    """Return the subspace that holds the most of each row, and the row's squared length there."""
    cells, dimensions, rank = bases.shape
    directions = bases.transpose(1, 2, 0).reshape(dimensions, -1)
    nearest, held = np.empty(len(units), np.int64), np.empty(len(units), np.float32)
    for start in range(0, len(units), 1024):
        check_wanted()
        along = (units[start : start + 1024] @ directions).reshape(-1, rank, cells)
        squares, span = np.einsum("nrc,nrc->nc", along, along), slice(start, start + 1024)
        nearest[span], held[span] = squares.argmax(axis=1), squares.max(axis=1)
    return nearest, held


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
