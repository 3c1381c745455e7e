"""Trees that know their columns' names, and the digits of what is written."""

import numpy as np
import pandas as pd
import pytest

import sratlas

FRAME = pd.DataFrame(np.random.default_rng(0).uniform(1, 3, (80, 3)), columns=["a", "b c", "d"])


def test_trees_follow_their_columns_by_name():
    trees = sratlas.parse(["a - 2*b c", "a"], variables=FRAME.columns)
    expected = [FRAME.a - 2 * FRAME["b c"], FRAME.a]
    for same in (trees, trees[:], list(trees), [trees[0], "a"]):
        np.testing.assert_array_equal(sratlas.evaluate(same, FRAME[["b c", "a"]]), expected)
    np.testing.assert_array_equal(sratlas.evaluate(trees, FRAME.to_numpy()), expected)
    with pytest.raises(sratlas.InputError, match="missing: unknown column 'b c'"):
        sratlas.evaluate(trees, FRAME[["a", "d"]])


def test_to_text_matches_known_names_and_renames_by_new_ones():
    trees = sratlas.parse("a - b", variables=["a", "b"])
    assert sratlas.to_text(trees) == ["x0 - x1"]
    assert sratlas.to_text(trees, variables=["b", "z", "a"]) == ["a - b"]
    assert sratlas.to_text(trees, variables=["a", "beta"]) == ["a - beta"]
    with pytest.raises(sratlas.InputError, match="unknown column 'a'"):
        sratlas.to_text(trees, variables=["b", "z"])


def test_batches_with_different_columns_are_compared_by_name(atlas):
    batches = [sratlas.parse("a - b", variables=names) for names in (["a", "b"], ["b", "c", "a"])]
    assert atlas.distance_matrix(batches)[0, 1] == 0


def test_nearest_matches_columns_by_name(atlas):
    trees = sratlas.parse("a*sin(a)", variables=FRAME.columns)
    hits = atlas.nearest(trees, FRAME[["d", "a"]], columns="a")
    assert hits.expressions[0, 0] == "x0*sin(x0)"


@pytest.mark.parametrize("names", [["a", "b c", "d"], ["X1", "X2", "X3"]])
def test_seeds_keep_the_names_of_their_frame(atlas, names):
    frame = FRAME.set_axis(names, axis=1)
    y = FRAME.a / FRAME.d + 2
    seeds = atlas.seed_population(frame, y, 5, effort=0.05)
    assert sratlas.to_text(seeds.trees) == [seed.text for seed in seeds]
    np.testing.assert_allclose(sratlas.evaluate(seeds.trees[0], frame[names[::-1]])[0], y)
    np.testing.assert_allclose(sratlas.evaluate(seeds[0].text, frame)[0], y)


@pytest.mark.parametrize("offset", [1, 1e11 + 0.25, 5e11 + 0.0625])
def test_seeds_have_the_digits_that_they_need(embedded, offset):
    x = np.linspace(0.5, 6, 100)
    y = x * np.sin(x) + offset
    seeds = embedded.seed_population(x, y, 20, effort=0.05)
    outputs = sratlas.evaluate([seed.text for seed in seeds], x)
    assert 1 - ((outputs[0] - y) ** 2).mean() / y.var() > 1 - 1e-5
    # A model that was fitted by least squares has no mean error, unless its constant was cut.
    assert abs((outputs - y).mean(axis=1)).max() < 1e-3 + 4 * np.spacing(offset)
    if offset == 1:
        assert seeds[0].text == "x0*sin(x0) + 1.0"
