"""Loading what recording and the queries on models need, before the first caller waits for it."""

import numpy as np

from sratlas_core.parse import parse


def warm_runs() -> None:
    """Run each kernel on one tree, and load Arrow. Nothing is written."""
    from sratlas_core.exact_text import exact_texts
    from sratlas_core.scaling import fit_of_trees
    from sratlas_search.models.blocks import Tally
    from sratlas_search.models.containing import Matcher
    from sratlas_search.models.identity import exact_hashes
    from sratlas_search.models.patterns import read_pattern
    from sratlas_service.runs.parquet import load_arrow

    trees, rows = parse("x0 + 1"), np.arange(3.0)
    exact_texts(trees)
    exact_hashes(trees)
    Tally(2, 3, None).add(0, trees, np.zeros(1, np.int32), fit_of_trees(trees, rows[:, None], rows))
    Matcher(read_pattern("?a + ?a", None, 1))(trees, np.ones(1, bool))
    load_arrow()
