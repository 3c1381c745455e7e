import duckdb
import numpy as np
import pytest
from matplotlib.image import imread
from scipy.spatial.distance import cdist

import sratlas
from sratlas.maps import Map, figures
from sratlas_service.analysis.quality import cluster_quality
from tests import oracles


@pytest.fixture(scope="module")
def space(path, keijzer):
    return Map(path, *keijzer, impute=True, name=r"cost in $ \frac{ $")


def test_quality_is_that_of_the_stored_phenotypes(plane_path):
    rows = oracles.Stored(plane_path).rows.query("id == twin_id")
    units, places = np.stack(rows.phenotype) / 10, rows[["x", "y"]].to_numpy()
    true, mapped = (np.argsort(cdist(p, p), axis=1)[:, 1:16] for p in (units, places))
    kept = np.mean([len(set(a) & set(b)) / 15 for a, b in zip(true, mapped, strict=True)])
    labels = rows.cluster_id.to_numpy()
    r = [
        np.corrcoef(u, units[labels == c].mean(axis=0))[0, 1]
        for u, c in zip(units, labels, strict=True)
    ]
    quality = Map(plane_path).quality()
    assert quality.neighbours_kept == pytest.approx(kept, abs=0.01)
    assert quality.centre_correlation == pytest.approx(np.mean(r), abs=1e-4)


def test_the_hierarchy_is_one_tree_by_average_linkage(path):
    with duckdb.connect(path / "atlas.duckdb", read_only=True) as database:
        nodes = database.sql("FROM hierarchy ORDER BY id").df()
        centres = np.stack(database.sql("SELECT centre FROM clusters ORDER BY id").df().centre)
    r, under = np.corrcoef(centres), [[cluster] for cluster in range(len(centres))]
    for node in range(len(centres), len(nodes)):
        a, b = (under[child] for child in nodes.id[nodes.parent_id.fillna(-1) == node])
        under.append(a + b)
        assert nodes.correlation[node] == pytest.approx(r[np.ix_(a, b)].mean(), abs=1e-4)
        assert nodes["size"][node] == nodes["size"][a + b].sum()
    assert sorted(under[-1]) == list(range(len(centres)))


def test_curves_are_least_squares_fits(space, stored, keijzer):
    X, y = keijzer
    best = stored.texts.index("x0*sin(x0 + x0)")
    outputs = oracles.numpy_values(stored.texts[best], X)
    expected = np.polyval(np.polyfit(outputs, y, 1), outputs)
    curves = space.curves([best, stored.texts.index("log(x0)")])
    np.testing.assert_allclose(curves.outputs[0], expected, atol=1e-6)
    assert np.isnan(curves.outputs[1]).tolist() == [True] + [False] * 200


def test_the_genotypic_map_keeps_similar_trees_together(space, embedded, stored):
    genotypes = space.genotypes(0.1)
    assert (space.target.r2[genotypes.ids] > 0.1).all()
    distances = embedded.distance_matrix([stored.texts[i] for i in genotypes.ids])
    together = genotypes.clusters[:, None] == genotypes.clusters
    assert distances[together].mean() < distances[~together].mean() - 0.05
    assert "Genotypic" in figures.genotypic_map(space, genotypes).axes[0].get_title("left")
    with pytest.raises(sratlas.InputError, match="lower the threshold"):
        space.genotypes(0.99)


def test_only_real_clusters_predict_quality():
    random = np.random.default_rng(0)
    labels, points = np.arange(400) % 100, random.normal(size=(400, 2))
    real = cluster_quality(
        labels, cdist(points, points), points + 99 * labels[:, None], labels / 99
    )
    chance = cluster_quality(labels, cdist(points, points), points, random.random(400))
    assert (real.explained, real.map_silhouette) == pytest.approx((1, 1), abs=0.05)
    assert chance.explained < 0
    assert chance.silhouette < 0


def test_the_best_fits_are_drawn_last_and_names_are_not_mathematics(space, tmp_path):
    figure = figures.phenotypic_map(space)
    assert figure.axes[0].collections[0].get_array()[-1] == space.target.r2.max()
    for drawn in (figure, figures.cluster_curves(space), figures.cluster_ranks(space)):
        drawn.savefig(tmp_path / "figure.png", dpi=40)
        assert imread(tmp_path / "figure.png")[..., :3].std() > 0.02


def test_a_disc_counts_the_unmatched_in_its_population(space, embedded, run):
    X, y = space.target.X, space.target.y
    for generation, texts in enumerate([["x0"] * 10, ["x0"] + ["1"] * 9]):
        embedded.nearest(texts, X, run=run, generation=generation, y=y)
    panels = figures.run_map(space, embedded.run_summary(run)).axes[:2]
    whole, lone = (axes.collections[1].get_sizes()[0] for axes in panels)
    assert lone / whole == pytest.approx(0.1, abs=0.01)
    assert panels[1].get_title("left").endswith("9 unmatched")
