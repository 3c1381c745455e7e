import duckdb
import numpy as np
import pytest

import sratlas
from tests import oracles

X = np.linspace(0.2, 4, 60)[:, None]
Y = np.sin(1.7 * X[:, 0]) * X[:, 0]


def test_climbs_are_those_of_a_plain_climb_over_the_sql_graph(atlas, path, stored):
    outputs = stored.outputs(X)
    r2 = (
        (oracles.units(outputs) @ oracles.units([Y])[0]) ** 2 * np.isfinite(outputs).all(axis=1)
    ).round(9)
    with duckdb.connect(path / "atlas.duckdb", read_only=True) as database:
        edges = """SELECT id, neighbour_id FROM neighbours
                   UNION SELECT id, twin_id FROM expressions WHERE id != twin_id"""
        around = {}
        for a, b in database.sql(edges).fetchall():
            around.setdefault(a, set()).add(b)
            around.setdefault(b, set()).add(a)
    for twin, shortest in (
        stored.rows.query("id != twin_id").dropna()[["id", "twin_id"]].to_numpy(int)
    ):
        around[twin] = around[shortest] | {shortest}
    climbs = atlas.climb(X, Y, starts=np.flatnonzero(stored.clusters >= 0)[7::200])
    for climb, at in enumerate(climbs.starts.tolist()):
        seen, steps = {at} | around[at], 0
        while r2[best := max(sorted(around[at]), key=r2.__getitem__)] > r2[at]:
            at, steps, seen = best, steps + 1, seen | around[best]
        assert (climbs.ids[climb], climbs.steps[climb], climbs.evaluations[climb]) == (
            at,
            steps,
            len(seen),
        )
        assert climbs.r2[climb] == pytest.approx(r2[at], abs=1e-8)
        assert climbs.expressions[climb] == stored.texts[at]


def test_patience_gets_further_at_a_price(embedded):
    plain, patient = (embedded.climb(X, Y, starts=range(10, 40), patience=p) for p in (0, 30))
    assert (patient.r2 >= plain.r2).all()
    assert patient.r2.mean() > plain.r2.mean()
    assert (patient.evaluations >= plain.evaluations).all()


def test_random_starts_are_defined_on_the_rows(atlas, keijzer):
    assert (atlas.climb(*keijzer, starts=50).r2 > 0).all()


def test_a_start_must_exist(atlas):
    with pytest.raises(sratlas.InputError, match="no expression 99999"):
        atlas.climb(X, Y, starts=[99_999])


def test_a_large_climb_in_a_worker_is_the_embedded_one(remote, embedded):
    there, here = (atlas.climb(X, Y, starts=200, patience=3) for atlas in (remote, embedded))
    assert there.build_id == here.build_id
    for name in ("ids", "expressions", "r2", "steps", "evaluations"):
        np.testing.assert_array_equal(getattr(there, name), getattr(here, name))
