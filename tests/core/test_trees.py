import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sratlas
from sratlas_core.hashing import canonical_hashes
from sratlas_core.trees import CONSTANT, Trees, operator, variable

SYMBOLS = [CONSTANT, variable(0), operator("add")]


def test_a_malformed_tree_is_set_aside_alone():
    trees = Trees.from_arrays(SYMBOLS, [2, 1, 2, 1, 0, 1, 2, 1], np.ones(8), [2, 3, 3])
    assert list(trees.errors) == [0, 2]
    with pytest.warns(RuntimeWarning, match="arities"):
        np.testing.assert_array_equal(sratlas.evaluate(trees, [2.0]), [[np.nan], [3], [np.nan]])


@pytest.mark.parametrize(
    ("nodes", "values", "lengths"),
    [([3], [1], [1]), ([-1], [1], [1]), ([1], [], [1]), ([1], [1], [2]), ([1, 1], [1, 1], [-1, 3])],
)
def test_arrays_that_disagree_are_refused(nodes, values, lengths):
    with pytest.raises(sratlas.InputError):
        Trees.from_arrays(SYMBOLS, nodes, values, lengths)


@pytest.mark.parametrize(
    ("name", "expected"),
    [("length", 6), ("depth", 3), ("visitation_length", 14), ("variables", 2), ("complexity", 10)],
)
def test_measures(name, expected):
    assert sratlas.measure(["sin(x0) + 2*x1"], name) == [expected]


def test_a_weighted_variable_is_one_node_only_where_the_engine_says_so():
    assert sratlas.parse("((2.5 * X1) + 1)", "operon").lengths == [3]
    assert sratlas.parse("((2.5 * x0) + 1)").lengths == [5]


def test_canonical_hashes_ignore_only_the_order_of_sums_and_products():
    same = ["x0 + x1*x2*x0 + 2", "2 + (x2*(x0*x1) + x0)"]
    others = ["x0 + x1*x2*x0 + 3", "x0 - x1", "x1 - x0", "x0/x1", "x1/x0", "x0*x0", "x0 + x0", "x0"]
    hashes = canonical_hashes(sratlas.parse(same + others)).tolist()
    assert hashes[0] == hashes[1]
    assert len(set(hashes)) == len(others) + 1


def test_canonical_hashes_are_stable():
    assert canonical_hashes(sratlas.parse("x0*sin(x0) + 1/exp(x0)")).tolist() == [
        15523001489187441766
    ]


@given(st.lists(st.lists(st.sampled_from([0, 0, 1, 2, 3]), max_size=7), max_size=4))
def test_only_whole_trees_are_kept(batch):
    def after_one_tree(arities):
        rest = arities[1:] if arities else None
        for _ in range(arities[0] if arities else 0):
            rest = after_one_tree(rest)
        return rest

    symbols = [CONSTANT, operator("sin"), operator("add"), operator("where")]
    nodes = [arity for tree in batch for arity in tree]
    trees = Trees.from_arrays(symbols, nodes, np.ones(len(nodes)), list(map(len, batch)))
    assert set(trees.errors) == {i for i, tree in enumerate(batch) if after_one_tree(tree) != []}


def test_trees_changed_by_hand_are_checked_again(embedded):
    trees = sratlas.parse(["x0 + 1", "sin(x0)"])
    trees.nodes[1] = trees.nodes[0]
    assert embedded.nearest(trees).status.tolist() == ["unparsable", "ok"]
    trees.nodes[1] = 99
    for use in (embedded.mean_distance, lambda batch: sratlas.evaluate(batch, [1.0])):
        with pytest.raises(sratlas.InputError, match="symbol outside"):
            use(trees)
