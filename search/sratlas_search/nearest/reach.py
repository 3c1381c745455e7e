"""Which clusters a run can visit on its rows.

Clusters are drawn from the atlas's own inputs. On other rows, all of a cluster's members may be
undefined, or behave like shorter expressions elsewhere, which then take every match.
"""

import numpy as np

from sratlas_core.arrays import F64, Bools, Ragged, batches, spans
from sratlas_search.expressions.outputs import products_on
from sratlas_search.expressions.phenotypes import phenotypes_of
from sratlas_search.index import Index
from sratlas_search.nearest.views import View, Views, best_matches

_BATCH = 2**14
"""Members whose phenotypes are in memory at once."""
_ALL = 100_000
"""Up to this many members, asking all of them takes under a second."""


def reachable_clusters(index: Index, views: Views, X: F64, signed: bool) -> Bools:
    """Return the clusters in which some stored expression finds its nearest, on (rows, variables).

    A small view asks every member. In a large one most clusters are settled by their first member,
    so each round asks twice as many members of the clusters that are left.
    """
    if index.of_table and np.array_equal(X, index.inputs):
        view: View = index.cells
    else:
        view = views.on(X, False)
    products = products_on(index.space.terms, X)
    ids, clusters = np.sort(view.ids[view.ids >= 0]), index.expressions.clusters
    members = Ragged.from_labels(clusters[ids])
    reached, asked = np.zeros(len(index.expressions.members) + 1, bool), 0
    more = len(ids) if len(ids) <= _ALL else 1
    while len(left := np.flatnonzero(~reached[: len(members)] & (members.lengths > asked))):
        counts = np.minimum(members.lengths[left] - asked, more)
        queries = ids[members.items[spans(members.offsets[left] + asked, counts)]]
        for batch in batches(len(queries), _BATCH):
            units = phenotypes_of(products, index.space.sums(queries[batch])).units
            reached[clusters[best_matches(view, units, 1, signed)[0]]] = True
        asked, more = asked + more, 2 * more
    return reached[:-1]  # the last place took the matches that lie in no cluster
