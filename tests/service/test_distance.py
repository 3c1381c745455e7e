import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sratlas
from benchmarks.populations import random_trees
from tests import oracles

MODES = ["structural", "hybrid"]


@pytest.mark.parametrize(
    ("first", "second", "structural", "hybrid"),
    [
        ("1.5 + 1.5", "4.0 + 4.0", 3, 0),
        ("x0 + 3.0", "3.0 + x0", 3, 3),
        ("x0 - x1", "x1 - x0", 2, 2),
        ("(x0 + x1) + x2", "x0 + (x1 + x2)", 3, 3),
        ("x0*x0 + x0*x0", "x0*x0", 3, 3),
        ("x0 + sin(x0)", "sin(x0)", 2, 2),
    ],
)
def test_known_mappings(atlas, first, second, structural, hybrid):
    nodes = sratlas.parse([first, second]).lengths.sum()
    for mode, shared in zip(MODES, (structural, hybrid), strict=True):
        assert oracles.mapping_size(first, second, mode == "hybrid")[0] == shared
        distance = atlas.distance_matrix([first, second], mode)[0, 1]
        assert distance == pytest.approx(1 - 2 * shared / nodes)


def check(atlas, texts, mode):
    expected = np.array([[oracles.distance(a, b, mode == "hybrid") for a in texts] for b in texts])
    np.testing.assert_allclose(atlas.distance_matrix(texts, mode), expected, atol=1e-6)
    means = expected.sum(axis=1) / (len(texts) - 1)
    np.testing.assert_allclose(atlas.mean_distance(sratlas.parse(texts), mode), means, atol=1e-12)


@given(st.lists(oracles.texts(("sin", "wobble")), min_size=2, max_size=6), st.sampled_from(MODES))
def test_distances_are_those_of_the_bottom_up_mapping(atlas, texts, mode):
    check(atlas, texts, mode)


def test_rare_and_common_subtrees_count_alike(embedded):
    source = random.Random(0)
    check(
        embedded,
        [oracles.random_text(source, source.randint(1, 12), 4) for _ in range(130)],
        "hybrid",
    )


@pytest.mark.parametrize("mode", MODES)
def test_means_of_many_trees_are_those_of_the_matrix(embedded, mode):
    trees = random_trees(4000, 3)
    means = embedded.distance_matrix(trees, mode).sum(axis=1, dtype=float) / 3999
    np.testing.assert_allclose(embedded.mean_distance(trees, mode), means, atol=1e-6)


def test_large_trees_overflow_no_counter(atlas):
    texts = ["+".join(["x0"] * count) for count in (40_000, 35_000)]
    expected = 1 - 2 * 69_999 / (79_999 + 69_999)
    assert atlas.distance_matrix(texts)[0, 1] == pytest.approx(expected, abs=1e-6)
    assert atlas.mean_distance(texts) == pytest.approx([expected] * 2)


def test_weights_count_only_in_hybrid_mode(atlas):
    texts = ["((2.0 * X1) + (3.0 * X2))", "((3.0 * X2) + (5.0 * X1))"]
    assert atlas.distance_matrix(texts, dialect="operon")[0, 1] == 0
    assert atlas.distance_matrix(texts, "hybrid", dialect="operon")[0, 1] == pytest.approx(2 / 3)


def test_an_unreadable_tree_is_left_out(atlas):
    with pytest.warns(RuntimeWarning, match="individual 1"):
        means = atlas.mean_distance(["x0 + 1", "x0 +", "x0"])
    np.testing.assert_allclose(means, [0.5, np.nan, 0.5])


def test_tiny_populations(atlas):
    assert atlas.mean_distance(["x0"]).tolist() == [0]
    assert atlas.mean_distance([]).shape == (0,)
    assert atlas.distance_matrix([]).shape == (0, 0)


def test_too_large_a_matrix_is_refused(atlas):
    with pytest.raises(sratlas.LimitError, match="30,000"):
        atlas.distance_matrix(["x0"] * 30_001)


def test_frequent_subtrees(atlas):
    found = atlas.frequent_subtrees(["sin(x0*x1) + x1*x0", "x0*x1 - 2", "sin(x1*x0)", "x2"], top=2)
    assert found.texts == ("x0*x1", "sin(x0*x1)")
    assert (found.support.tolist(), found.occurrences.tolist()) == ([3, 2], [4, 2])
    assert len(atlas.frequent_subtrees(["x0", "("])) == 0


def test_duplicates(atlas, stored):
    texts = ["x0 + x1 + 2", "x0*x1", "2 + (x1 + x0)", "x0 + x1 + 3", "(", "(", "x1*x0"]
    assert atlas.duplicates(texts).groups == [[0, 2], [1, 6]]
    assert atlas.duplicates(texts, "structural").groups == [[0, 2, 3], [1, 6]]
    assert atlas.duplicates(stored.texts[-1:]).hashes[0] == stored.rows.hash.iloc[-1]
