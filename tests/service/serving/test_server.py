import multiprocessing
import pickle
import random
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

import sratlas
from sratlas_proto.v1 import atlas_pb2 as pb
from sratlas_service.serving.server import Server
from tests import oracles, processes
from tests.service.serving.support import channel_to

_random = random.Random(0)
TEXTS = [oracles.random_text(_random, 25, 3) for _ in range(1500)]


def raw(address, method, request):
    """Call as a client in another language would: with the proto and default message limits."""
    with channel_to(address) as channel:
        call = channel.stream_stream(
            f"/sratlas.v1.AtlasService/{method}",
            type(request).SerializeToString,
            getattr(pb, f"{method}Response").FromString,
        )
        return list(call(iter([request]), timeout=300))


def floats(values):
    return pb.Array(type=pb.Array.TYPE_FLOAT64, data=np.array(values, float).tobytes())


def test_health_is_serving_only_when_warm(path):
    server = Server(path, "127.0.0.1:0")
    with channel_to(server.address) as channel:
        check, request = health_pb2_grpc.HealthStub(channel).Check, health_pb2.HealthCheckRequest()
        assert check(request).status == health_pb2.HealthCheckResponse.NOT_SERVING
        with pytest.raises(sratlas.UnavailableError, match="still warming up"):
            sratlas.connect(server.address, wait=0)
        server.warm()
        assert check(request).status == health_pb2.HealthCheckResponse.SERVING
        assert (
            "sratlas.v1.AtlasService" in ProtoReflectionDescriptorDatabase(channel).get_services()
        )
    server.stop()


def test_a_matrix_is_streamed_within_the_default_message_size(server, embedded):
    request = pb.DistanceMatrixRequest(population=pb.Population(texts=TEXTS))
    data = b"".join(
        piece.distances.data for piece in raw(server.address, "DistanceMatrix", request)
    )
    assert data == embedded.distance_matrix(TEXTS).tobytes()


def test_large_requests_are_streamed(remote, embedded):
    trees = sratlas.parse(TEXTS)[np.arange(60_000) % len(TEXTS)]
    np.testing.assert_array_equal(remote.mean_distance(trees), embedded.mean_distance(trees))
    X = embedded.inputs
    outputs = np.random.default_rng(0).normal(size=(6000, len(X))).cumsum(axis=1)
    assert (remote.nearest(outputs, X).ids == embedded.nearest(outputs, X).ids).all()


@pytest.mark.parametrize(
    ("method", "fields", "code", "cause"),
    [
        ("RankClusters", {}, "INVALID_ARGUMENT", "X is missing"),
        (
            "RankClusters",
            {"x": floats([1, 2, 3]), "y": floats([1, 2])},
            "INVALID_ARGUMENT",
            "3 rows",
        ),
        (
            "SeedPopulation",
            {"x": floats([1, 2, 3]), "y": floats([1, 1, 1])},
            "INVALID_ARGUMENT",
            "constant",
        ),
        ("Nearest", {"x": floats([1, np.nan, 3])}, "INVALID_ARGUMENT", "NaN"),
        (
            "Nearest",
            {"x": pb.Array(type=1, shape=[9, 9], data=b"12")},
            "INVALID_ARGUMENT",
            "2 bytes",
        ),
        ("Nearest", {"x": pb.Array(data=b"12345678")}, "INVALID_ARGUMENT", "no known type"),
        ("Nearest", {"k": 5000}, "RESOURCE_EXHAUSTED", "limit"),
        ("MeanDistance", {"mode": 7}, "INVALID_ARGUMENT", "unknown mode"),
        ("MeanDistance", {"population": {"trees": {"symbols": [{}]}}}, "INVALID_ARGUMENT", "kind"),
    ],
)
def test_bad_requests_get_the_fitting_status(server, method, fields, code, cause):
    with pytest.raises(grpc.RpcError) as error:
        raw(server.address, method, getattr(pb, f"{method}Request")(**fields))
    assert error.value.code().name == code
    assert cause in error.value.details()


def test_a_deadline_ends_a_call(atlas):
    X = np.random.default_rng(0).uniform(1, 2, (200_000, 1))
    with pytest.raises(sratlas.DeadlineError):
        atlas.rank_clusters(X, X[:, 0], timeout=0.01)


def test_a_dead_server_is_named():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(sratlas.UnavailableError, match=address):
            sratlas.connect(address, wait=0.2)


def test_a_client_waits_for_a_server_that_is_not_there_yet(path):
    first = Server(path, "127.0.0.1:0")
    first.warm()
    atlas = sratlas.connect(first.address, wait=300)
    first.stop(0)
    with ThreadPoolExecutor() as pool:
        hits = pool.submit(atlas.nearest, "x0")
        second = Server(path, first.address)
        second.warm()
        assert hits.result().status[0] == "ok"
    second.stop(0)


def test_the_server_leaves_the_seeding_modules_to_its_workers():
    code = "import sys, sratlas_service.serving.server; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "sratlas_service.queries" in modules
    assert not [name for name in modules if ".seeding" in name]


def test_a_taken_port_is_named(path, server):
    result = processes.run("serve", path, "--listen", server.address)
    assert (result.returncode, result.stderr.count("\n")) == (4, 1)
    assert f"cannot listen on {server.address}: the port is taken" in result.stderr


def test_stopping_lets_a_call_finish(path):
    server = Server(path, "127.0.0.1:0")
    server.warm()
    with channel_to(server.address) as channel, ThreadPoolExecutor() as pool:
        call = channel.stream_stream("/sratlas.v1.AtlasService/DistanceMatrix")
        request = pb.DistanceMatrixRequest(population=pb.Population(texts=TEXTS * 3))
        pieces = call(iter([request.SerializeToString()]))
        size = len(next(pieces))
        stopped = pool.submit(server.stop, 600)
        assert size + sum(map(len, pieces)) > 4 * 4500**2
        stopped.result()


def test_an_atlas_can_be_pickled(atlas):
    assert pickle.loads(pickle.dumps(atlas)).info.build_id == atlas.info.build_id


def test_a_client_works_after_a_fork(path):
    with processes.serving(path) as (_, address), sratlas.connect(address) as atlas:
        context = multiprocessing.get_context("fork")
        answers = context.Queue()
        child = context.Process(target=lambda: answers.put(atlas.nearest("x0").ids[0, 0]))
        child.start()
        try:
            assert answers.get(timeout=300) == atlas.nearest("x0").ids[0, 0]
        finally:
            child.kill()
