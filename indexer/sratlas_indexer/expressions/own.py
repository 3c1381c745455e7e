"""The user's own expressions, which an atlas holds beside the grammar's."""

import numpy as np

from sratlas_core import limits
from sratlas_core.arrays import Bools, batches
from sratlas_core.dialects import DIALECTS
from sratlas_core.evaluate import valueless
from sratlas_core.hashing import canonical_hashes
from sratlas_core.operators import OPERATORS
from sratlas_core.rewrite import rewrite
from sratlas_core.trees import Trees
from sratlas_search.expressions.space import Space
from sratlas_search.expressions.terms import Terms


def mappable(trees: Trees, variables: int) -> Trees:
    """Use binary operators and no weights, and set aside the trees with no values or no infix."""
    limits.OWN_EXPRESSIONS.check(len(trees))
    trees = trees.without({i: cause for i, (_, cause) in valueless(trees, variables).items()})
    trees = rewrite(trees, frozenset(OPERATORS))
    return trees.without(rewrite(trees, frozenset(DIALECTS["infix"].printed)).errors)


def first_of_each(trees: Trees) -> Trees:
    """Keep one tree of each canonical form, and none that was set aside."""
    first = np.sort(np.unique(canonical_hashes(trees), return_index=True)[1])
    return trees[first[trees.lengths[first] > 0]]


def among(trees: Trees, terms: Terms, max_refs: int) -> Bools:
    """Return which trees are sums of these terms already."""
    hashes, found = canonical_hashes(trees), np.zeros(len(trees), bool)
    space = Space.of(terms, max_refs, printed=False)
    for ids in batches(len(space), 2**20):
        found |= np.isin(hashes, space.hashes(space.sums(ids)))
    return found
