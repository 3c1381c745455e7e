"""Which package may import which."""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGES = {
    "core": "sratlas_core",
    "proto": "sratlas_proto",
    "search": "sratlas_search",
    "indexer": "sratlas_indexer",
    "service": "sratlas_service",
    "clients/python": "sratlas",
}


def imports(folder):
    """Yield each file of a folder, with each module of the project that it imports."""
    for file in (ROOT / folder).rglob("*.py"):
        pattern = r"^ *(?:from|import) (sratlas[\w.]*)"
        for module in re.findall(pattern, file.read_text("utf-8"), re.MULTILINE):
            yield file, module


def test_imports_point_one_way():
    for level, folder in enumerate(PACKAGES, 1):
        for file, module in imports(folder):
            assert module.partition(".")[0] in list(PACKAGES.values())[:level], file


def test_the_algorithms_know_results_but_no_requests():
    known = {module for _, module in imports("search") if module.startswith("sratlas_proto")}
    assert known == {"sratlas_proto.results", "sratlas_proto.texts"}


REMOTE_CLIENT = """
import operator, sys
import numpy as np
from deap import gp
from gplearn.genetic import SymbolicRegressor
import sratlas
from sratlas.engines import AtlasRegressor, DeapAdapter, pysr_guesses

x, texts = np.linspace(1, 2, 30)[:, None], ["x0 + 1", "sin(x0)"]
y, quick = np.sin(3 * x[:, 0]), {"effort": 0.01}
atlas = sratlas.connect(sys.argv[1])
for individuals in (texts, sratlas.parse(texts)):
    atlas.nearest(individuals, x, run=sys.argv[2], y=y)
    atlas.distance_matrix(individuals), atlas.mean_distance(individuals)
    atlas.frequent_subtrees(individuals), atlas.duplicates(individuals)
atlas.rank_clusters(x, y), atlas.climb(x, y), atlas.seed_population(x, y, 5, **quick)
atlas.runs(), atlas.run_summary(sys.argv[2]), atlas.delete_run(sys.argv[2])

primitives = gp.PrimitiveSet("main", 1)
primitives.addPrimitive(operator.add, 2)
primitives.addPrimitive(operator.mul, 2)
primitives.addPrimitive(np.sin, 1)
adapter = DeapAdapter(atlas, primitives, x, y)
population = [gp.PrimitiveTree.from_string("add(ARG0, sin(ARG0))", primitives) for _ in range(4)]
adapter.nearest(population), adapter.mean_distance(population)
print(*sys.modules)

adapter.seed(population, 1.0, **quick), pysr_guesses(atlas, x, y, 3, **quick)
AtlasRegressor(SymbolicRegressor(population_size=20, generations=2), atlas, **quick).fit(x, y)
print(*sys.modules)
"""


def test_a_remote_client_loads_only_the_contract_and_the_core(server, run):
    """Numba is loaded only by an adapter that evaluates trees itself, to check its seeds."""
    script = [sys.executable, "-c", REMOTE_CLIENT, server.address, run]
    asking, seeding = (
        {name.partition(".")[0] for name in line.split()}
        for line in subprocess.check_output(script, text=True).splitlines()
    )
    assert {"sratlas_proto", "grpc", "deap"} <= asking
    assert "numba" not in asking
    assert not seeding & {"sratlas_service", "sratlas_indexer", "sratlas_search", "duckdb"}
