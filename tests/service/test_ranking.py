import numpy as np
import pytest

import sratlas
from tests import oracles


@pytest.mark.parametrize("impute", [False, True])
@pytest.mark.parametrize("rows", [(0, 10, 201), (-3, 2, 50), (100, 900, 300)])
def test_ranking_is_that_of_direct_evaluation(atlas, stored, rows, impute):
    X = np.linspace(*rows)[:, None]
    y = np.sin(7 * X[:, 0] / rows[1]) * X[:, 0]
    outputs = stored.outputs(X)
    defined = np.isfinite(outputs).all(axis=1)
    r2 = (oracles.units(outputs) @ oracles.units([y])[0]) ** 2 * (defined | impute)

    ranking = atlas.rank_clusters(X, y, top=None, impute=impute)
    assert sorted(ranking.clusters) == list(range(stored.clusters.max() + 1))
    assert (np.diff(ranking.mean_r2) <= 0).all()
    for place, cluster in enumerate(ranking.clusters):
        members = stored.clusters == cluster
        assert ranking.size[place] == members.sum()
        assert ranking.mean_r2[place] == pytest.approx(r2[members].mean(), abs=1e-6)
        assert ranking.defined[place] == pytest.approx(defined[members].mean())
        assert ranking.best_r2[place] == pytest.approx(r2[members].max(), abs=1e-6)
        best = ranking.best_ids[place][ranking.best_ids[place] >= 0]
        assert (members & (defined | impute))[best].all()
        np.testing.assert_allclose(ranking.member_r2[place, : len(best)], r2[best], atol=1e-6)


def test_the_targets_units_change_nothing(atlas, keijzer):
    X, y = keijzer
    plain, scaled = atlas.rank_clusters(X, y), atlas.rank_clusters(X, 1e200 * y)
    np.testing.assert_allclose(plain.mean_r2, scaled.mean_r2)


def test_the_best_column_is_found_and_reported(atlas, table):
    assert atlas.rank_clusters(*table).columns == (1,)
    assert atlas.rank_clusters(*table, columns=[2]).columns == (2,)


def test_two_variables_find_their_columns(plane_path, table):
    X = table[0]
    ranking = sratlas.open(plane_path).rank_clusters(X, X[:, 2] / X[:, 0], top=None)
    assert set(ranking.columns) == {0, 2}
    assert ranking.best_r2.max() == pytest.approx(1)


@pytest.mark.parametrize("query", ["rank_clusters", "seed_population"])
@pytest.mark.parametrize(
    ("X", "y", "cause"),
    [
        (np.arange(5), np.arange(4), "X has 5 rows"),
        (np.arange(5), np.full(5, 0.1), "constant"),
        (np.arange(4), [1, 2, np.nan, 4], "y is NaN at row 2"),
        ([[1], [np.inf], [3]], [1, 2, 3], "X is infinite at row 1, column 0"),
        (["a", "b", "c"], [1, 2, 3], "real numbers"),
    ],
)
def test_bad_data_names_its_cause(atlas, query, X, y, cause):
    with pytest.raises(sratlas.InputError, match=cause):
        getattr(atlas, query)(X, y)
