"""What users bring is answered, and what is past a limit is refused before it takes memory."""

import subprocess
import sys

import numpy as np
import pytest

import sratlas
from sratlas_proto.calls import CALLS
from sratlas_proto.decoding import decode_request
from sratlas_proto.v1 import atlas_pb2 as pb

REFUSALS = """
import itertools, resource, sys
import numpy as np
import sratlas

atlas, x = sratlas.open(sys.argv[1]), np.arange(9.0)
chain = sratlas.parse("sin(" * 5000 + "x0" + ")" * 5000)
atlas.frequent_subtrees(chain, top=1), atlas.nearest(chain)
size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (size + 2**28, size + 2**28))
many = lambda *shape: np.broadcast_to(np.uint8(0), shape)
for attempt in (
    lambda: atlas.mean_distance(itertools.repeat("x0")),
    lambda: atlas.mean_distance(["x0 + " * 200_000 + "1"] * 1000),
    lambda: atlas.distance_matrix(["x0"] * 30_001),
    lambda: atlas.nearest("x0", k=1001),
    lambda: atlas.nearest(["x0"] * 100_000, k=1000),
    lambda: atlas.nearest(many(10**8, 9), x),
    lambda: atlas.rank_clusters(many(10**7 + 1, 1), x),
    lambda: atlas.rank_clusters(many(3, 100_001), x),
    lambda: atlas.rank_clusters(many(10**6, 10**4), x),
    lambda: atlas.seed_population(x, x, 10**6),
    lambda: atlas.climb(x, x, starts=10**6),
    lambda: atlas.frequent_subtrees(chain, top=10**6),
    lambda: sratlas.evaluate(["x0"] * 10_000, np.zeros(10**5)),
    lambda: sratlas.Trees.from_arrays(chain.symbols, many(10**9), many(10**9), [10**9]),
):
    try:
        print("no refusal:", attempt())
    except sratlas.LimitError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_refusals_name_the_limit_under_a_memory_cap(path):
    lines = subprocess.check_output([sys.executable, "-c", REFUSALS, path], text=True).splitlines()
    assert len(lines) == 14
    assert all(line.startswith("too many") and "the limit is" in line for line in lines), lines


def test_the_wire_refuses_before_it_makes_objects():
    piece = pb.DuplicatesRequest(
        population={"trees": {"symbols": [{}] * 60_000}}
    ).SerializeToString()
    with pytest.raises(sratlas.LimitError, match="symbols"):
        decode_request(iter(lambda: piece, None), CALLS["Duplicates"])


def test_a_tree_past_the_limit_is_set_aside_alone(atlas):
    hits = atlas.nearest(["x0+" * 100_000 + "x0", "min(" + "x0," * 200_001 + "1)", "x0"])
    assert hits.status.tolist() == ["unparsable", "unparsable", "ok"]
    assert "over 200,000 nodes" in hits.errors[0]


def test_large_populations_and_bloated_trees_are_answered(atlas):
    bloated = sratlas.parse(["(x0 + sin(" * 3333 + "x0" + "))" * 3333, "x0*1.5 + " * 2500 + "x0"])
    assert bloated.lengths.min() >= 10_000
    population = sratlas.Trees.concatenate([bloated, sratlas.parse(["x0*x0"] * 100_000)])
    assert (atlas.nearest(population).status == "ok").all()
    assert np.isfinite(atlas.mean_distance(population)).all()
    assert atlas.frequent_subtrees(bloated, top=3).support.tolist() == [1, 1, 1]
