"""A real server process, with much asked of it and things going wrong around it."""

import logging
import os
import re
import shutil
import signal
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

import grpc
import numpy as np
import pytest

import sratlas
from benchmarks import load
from sratlas_proto.calls import CALLS
from sratlas_proto.encoding import encode
from sratlas_proto.v1 import atlas_pb2 as pb
from sratlas_service.serving.server import Server
from tests import processes
from tests.service.serving.support import channel_to, eventually, health, unfinished

X = np.linspace(0, 10, 200)
NOISE = np.random.default_rng(0).normal(size=200)


def metrics(server):
    connection = HTTPConnection(server.monitor.address)
    connection.request("GET", "/metrics")
    lines = connection.getresponse().read().decode().splitlines()
    return {name: float(n) for name, n in (line.rsplit(" ", 1) for line in lines if line[0] != "#")}


def under_way(server):
    return metrics(server)["sratlas_calls_under_way"]


@pytest.fixture
def small(small_server):
    """A server that takes two calls, one of them long, and has none under way."""
    eventually(lambda: under_way(small_server) == 0)
    return small_server


@pytest.fixture(scope="module")
def small_server(path):
    server = Server(path, "127.0.0.1:0", metrics="127.0.0.1:0", max_calls=2)
    server.warm()
    yield server
    server.stop(0)


def test_sixteen_clients_get_the_answers_of_one(path, tmp_path):
    with processes.serving(path, "--runs", tmp_path, NUMBA_THREADING_LAYER="workqueue") as (
        process,
        address,
    ):
        alone = [load.alone(address, client) for client in range(4)]
        with ThreadPoolExecutor(16) as pool:
            tallies = pool.map(lambda i: load.mixing(address, 0.1, i, alone[i % 4]), range(16))
        assert sum(tallies, Counter()).keys() == {"same"}
        process.send_signal(signal.SIGTERM)
        assert process.wait() == 0


def endless_seeding(channel):
    request = CALLS["SeedPopulation"].request(x=X, y=NOISE, effort=1000)
    call = channel.stream_stream("/sratlas.v1.AtlasService/SeedPopulation")
    return call(encode(request, pb.SeedPopulationRequest.DESCRIPTOR))


def test_seeding_leaves_room_and_stops_when_it_is_cancelled(small):
    atlas = sratlas.connect(small.address, wait=0)
    with channel_to(small.address) as channel:
        long = endless_seeding(channel)
        eventually(lambda: small._servicer._admission.large.used)
        with pytest.raises(sratlas.BusyError, match="1 long or large calls at once"):
            atlas.seed_population(X, NOISE)
        with pytest.raises(sratlas.BusyError, match="1 long or large calls at once"):
            atlas.climb(X, NOISE, starts=1000)
        assert atlas.mean_distance(["x0", "x1"]).tolist() == [1, 1]
        assert len(atlas.climb(X, NOISE)) == 20
        long.cancel()
    eventually(lambda: under_way(small) == 0)
    assert metrics(small)["sratlas_reserved_bytes"] == 0
    assert atlas.seed_population(X, 2 * X, 1, effort=0.01)[0].r2 > 0.999


def test_expired_calls_free_their_places(small):
    atlas = sratlas.connect(small.address, wait=60)
    for _ in range(3):
        with pytest.raises((sratlas.DeadlineError, sratlas.BusyError)):
            atlas.seed_population(X, NOISE, effort=1000, timeout=0.3)
    assert atlas.seed_population(X, 2 * X, 1, effort=0.01)[0].r2 > 0.999


def test_overload_is_refused_and_a_patient_client_gets_through(small):
    hasty, patient = (sratlas.connect(small.address, wait=wait) for wait in (0, 300))
    refused = 'sratlas_calls_total{call="Nearest",status="UNAVAILABLE"}'
    with ThreadPoolExecutor() as pool:
        with unfinished(small.address), unfinished(small.address):
            eventually(lambda: under_way(small) == 2)
            with pytest.raises(sratlas.BusyError, match="2 calls at once"):
                hasty.nearest("x0")
            with channel_to(small.address) as channel, pytest.raises(grpc.RpcError) as error:
                list(channel.unary_stream("/sratlas.v1.AtlasService/Info")(b""))
            assert ("sratlas-refusal", "busy") in error.value.trailing_metadata()
            waiting = pool.submit(patient.nearest, "x0")
            eventually(lambda: metrics(small)[refused] > 6)  # gRPC's own retries stop at five
        assert waiting.result().status[0] == "ok"
    assert metrics(small)[f'sratlas_atlas_info{{build_id="{patient.info.build_id}"}}'] == 1


def test_a_caller_that_leaves_in_mid_reply_frees_its_place(small):
    request = pb.DistanceMatrixRequest(population={"texts": ["x0"] * 20_000})
    with channel_to(small.address) as channel:
        call = channel.unary_stream("/sratlas.v1.AtlasService/DistanceMatrix")
        pieces = call(request.SerializeToString())
        next(pieces)
        pieces.cancel()
        eventually(
            lambda: metrics(small).get(
                'sratlas_calls_total{call="DistanceMatrix",status="CANCELLED"}'
            )
        )
    assert metrics(small)["sratlas_calls_under_way"] == 0


def test_a_killed_seeding_process_is_replaced(small):
    atlas, killed = sratlas.connect(small.address, wait=0), eventually(lambda: small.workers.pids)
    for pid in killed:
        os.kill(pid, signal.SIGKILL)
    eventually(lambda: not set(killed) & set(small.workers.pids))
    assert atlas.seed_population(X, 2 * X, 1, effort=0.01)[0].r2 > 0.999
    assert health(small.address) == "SERVING"


def test_health_says_when_no_worker_can_start(small, monkeypatch):
    atlas = sratlas.connect(small.address, wait=0)
    with monkeypatch.context() as patch:
        patch.setattr("sys.executable", shutil.which("false"))
        for pid in small.workers.pids:
            os.kill(pid, signal.SIGKILL)
        eventually(lambda: health(small.address) == "NOT_SERVING")
        with pytest.raises(sratlas.UnavailableError, match="cannot start a worker") as error:
            atlas.seed_population(X, 2 * X)
        assert not isinstance(error.value, sratlas.BusyError)
        assert atlas.nearest("x0").status[0] == "ok"
    eventually(lambda: health(small.address) == "SERVING")
    assert atlas.seed_population(X, 2 * X, 1, effort=0.01)[0].r2 > 0.999


def test_a_failure_is_logged_without_its_text(small, monkeypatch, caplog):
    def fail(request):
        raise KeyError(request.population.texts[0])

    atlas = sratlas.connect(small.address)
    monkeypatch.setattr(small._servicer.served.queries, "answer", fail)
    with caplog.at_level(logging.INFO), pytest.raises(sratlas.SratlasError, match="its log"):
        atlas.duplicates(["private"])
    assert "KeyError" in caplog.text
    assert "private" not in caplog.text


def test_a_server_moves_to_a_rebuilt_atlas_without_failing_a_call(path, sharded_path, tmp_path):
    served, log, builds, done = (
        shutil.copytree(path, tmp_path / "a"),
        tmp_path / "log",
        [],
        threading.Event(),
    )
    with log.open("w") as file, processes.serving(served, log=file) as (process, address):
        atlas = sratlas.connect(address, wait=0)

        def ask():
            while not done.is_set():
                hits = atlas.nearest("3*x0*sin(x0)", X)
                assert hits.expressions[0, 0] == "x0*sin(x0)"
                builds.append(hits.build_id)

        with ThreadPoolExecutor() as pool:
            clients = [pool.submit(ask) for _ in range(3)]
            try:
                shutil.rmtree(served)
                process.send_signal(signal.SIGHUP)
                eventually(lambda: "keeping the old build: no atlas at" in log.read_text())
                shutil.copytree(sharded_path, served)
                process.send_signal(signal.SIGHUP)
                eventually(lambda: len(set(builds)) == 2)
            finally:
                done.set()
        assert [client.exception() for client in clients] == [None] * 3
        atlas.runs()
        assert atlas.climb(X, NOISE, starts=100).build_id == atlas.info.build_id
        assert "loading the query kernels" in log.read_text()
        assert atlas.info.build_id == sratlas.open(sharded_path).info.build_id


def test_servers_take_turns_and_one_may_stop(path, tmp_path, embedded):
    def answered(name):
        return len(re.findall("call=Nearest status=OK", (tmp_path / name).read_text()))

    options, expected = ("--runs", tmp_path / "runs"), embedded.nearest("tanh(x0)", X).ids
    with (
        (tmp_path / "a").open("w") as a,
        (tmp_path / "b").open("w") as b,
        processes.serving(path, *options, log=a) as (first, one),
        processes.serving(path, *options, log=b) as (_, other),
        sratlas.connect(f"{one},{other}") as atlas,
    ):
        # Calls go only to the servers that the client has connected to so far.
        eventually(lambda: atlas.nearest("x0") and answered("a") and answered("b"))
        before = answered("a"), answered("b")
        for generation in range(20):
            if generation == 10:
                assert (answered("a"), answered("b")) == (before[0] + 5, before[1] + 5)
                first.kill()
                first.wait()
            hits = atlas.nearest("tanh(x0)", X, run="shared", generation=generation, y=NOISE)
            assert hits.ids == expected
        assert atlas.run_summary("shared").generations.tolist() == list(range(20))
