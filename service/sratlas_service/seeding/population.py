"""The seeded population."""

import numpy as np

from sratlas_core.measures import measure
from sratlas_core.printer import to_text
from sratlas_indexer.index import Index
from sratlas_service.requests import SeedPopulationRequest
from sratlas_service.results import Seed, Seeds
from sratlas_service.scores import sample_rows
from sratlas_service.seeding.candidates import Candidates, finish
from sratlas_service.seeding.rules import Rules
from sratlas_service.seeding.selection import diverse
from sratlas_service.seeding.stored import stored_candidates

_CHOICE = 6
"""Candidates considered for each seed."""
_ROUND = 1000
"""Seeds chosen at a time, which bounds the distances computed for each."""


def seed_population(index: Index, request: SeedPopulationRequest) -> Seeds:
    X, y, rules = request.x, request.y, Rules.of(request)
    random, rows = np.random.default_rng(request.random_state), sample_rows(X, y)
    supply = stored_candidates(index, X[rows], y[rows], rules, 20_000 + 20 * request.size)
    pool = kept = Candidates.concatenate([])
    while len(kept) < request.size:
        wanted = min(request.size - len(kept), _ROUND)
        while len(pool) < _CHOICE * wanted and (batch := next(supply, None)) is not None:
            pool = Candidates.concatenate([pool, batch])
        if not len(pool):
            break
        chosen = diverse(pool, wanted, random)
        kept = Candidates.concatenate([kept, finish(pool[chosen], X, y, rules)])
        pool = pool[np.setdiff1d(np.arange(len(pool)), chosen)]

    kept = kept[np.argsort(-kept.r2, kind="stable")]
    lengths, depths = kept.trees.lengths.tolist(), measure(kept.trees, "depth").astype(int).tolist()
    seeds = map(Seed, to_text(kept.trees), kept.r2.tolist(), lengths, depths, kept.sources)
    shortfall = (
        f"only {len(kept):,} of the {request.size:,} seeds asked for exist: no other expression "
        "in the atlas is distinct, finite and correlated with the target on these rows, within "
        "the operators, length and depth allowed"
    )
    return Seeds(tuple(seeds), rules.native(kept.trees), shortfall * (len(kept) < request.size))
