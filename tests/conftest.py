import os

import hypothesis
import numpy as np
import pytest

import sratlas
from benchmarks.problems import PAPER
from sratlas_indexer.build import build
from sratlas_indexer.pipeline.plan import make_plan
from sratlas_indexer.settings import Settings
from sratlas_service.serving.server import Server
from tests import oracles

hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=60, database=None
)
hypothesis.settings.load_profile("seeded")
os.environ["COLUMNS"] = "100"  # reports are wrapped to the terminal's width


def _built(factory, **settings):
    path = factory.mktemp("atlases") / "test.atlas"
    build(path, make_plan(path, Settings(**settings)))
    return path


@pytest.fixture(scope="session")
def path(tmp_path_factory):
    """One variable and 9,458 expressions: large enough for every stage's real method."""
    return _built(tmp_path_factory, max_refs=4)


@pytest.fixture(scope="session")
def sharded_path(tmp_path_factory):
    """The same expressions in seven shards, on a map drawn from a fifth of them."""
    return _built(tmp_path_factory, max_refs=4, sample=1500, library_refs=1)


@pytest.fixture(scope="session")
def plane_path(tmp_path_factory):
    return _built(tmp_path_factory, variables=2, max_refs=2)


@pytest.fixture(scope="session")
def server(path):
    server = Server(path, "127.0.0.1:0")
    server.warm()
    yield server
    server.stop(0)


@pytest.fixture(scope="session")
def embedded(path):
    return sratlas.open(path)


@pytest.fixture(scope="session")
def remote(server):
    with sratlas.connect(server.address) as atlas:
        yield atlas


@pytest.fixture(scope="session", params=["embedded", "remote"])
def atlas(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def run(request, embedded):
    """A name for a run, which is deleted afterwards."""
    yield request.node.name
    embedded.delete_run(request.node.name)


@pytest.fixture(scope="session")
def stored(path):
    return oracles.Stored(path)


@pytest.fixture(scope="session")
def keijzer():
    return PAPER["Keijzer-4"].sample(0)[:2]


@pytest.fixture(scope="session")
def table():
    X = np.random.default_rng(0).uniform(0.5, 3, (120, 3))
    return X, 2 * X[:, 1] * np.sin(X[:, 1]) + 0.3 * X[:, 0] - 1
