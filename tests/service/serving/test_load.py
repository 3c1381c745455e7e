"""A real server process, with much asked of it and things going wrong around it."""

import logging
import re
import shutil
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

import grpc
import numpy as np
import pytest

import sratlas
from benchmarks import load
from sratlas_proto.v1 import atlas_pb2 as pb
from sratlas_service.serving.server import Server
from tests import processes

X = np.linspace(0, 10, 200)
NOISE = np.random.default_rng(0).normal(size=200)


def eventually(condition):
    deadline = time.monotonic() + 60
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value


def metrics(server):
    connection = HTTPConnection(server.monitor.address)
    connection.request("GET", "/metrics")
    lines = connection.getresponse().read().decode().splitlines()
    return {name: float(n) for name, n in (line.rsplit(" ", 1) for line in lines if line[0] != "#")}


@pytest.fixture(scope="module")
def small(path):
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
        assert process.wait(20) == 0


def test_seeding_leaves_room_and_stops_at_its_deadline(small):
    atlas = sratlas.connect(small.address, wait=0)
    with ThreadPoolExecutor() as pool:
        long = pool.submit(atlas.seed_population, X, NOISE, effort=1000, timeout=1.5)
        eventually(lambda: metrics(small)["sratlas_calls_under_way"] == 1)
        with pytest.raises(sratlas.BusyError, match="1 seeding calls at once"):
            atlas.seed_population(X, NOISE)
        assert atlas.mean_distance(["x0", "x1"]).tolist() == [1, 1]
        assert isinstance(long.exception(), sratlas.DeadlineError)
    expired = 'sratlas_calls_total{call="SeedPopulation",status="DEADLINE_EXCEEDED"}'
    eventually(lambda: metrics(small).get(expired) == 1)
    # Were the expired search still going, both processes would be taken after one more.
    with pytest.raises(sratlas.DeadlineError):
        atlas.seed_population(X, NOISE, effort=1000, timeout=0.3)
    eventually(lambda: metrics(small).get(expired) == 2)
    assert atlas.seed_population(X, 2 * X, 1, effort=0.01, timeout=60)[0].r2 > 0.999


def test_overload_is_refused_and_a_patient_client_gets_through(small):
    rows = np.random.default_rng(0).uniform(1, 2, 2_000_000)
    hasty, patient = sratlas.connect(small.address, wait=0), sratlas.connect(small.address, wait=60)
    with ThreadPoolExecutor() as pool:
        for _ in range(2):
            pool.submit(hasty.rank_clusters, rows, rows, timeout=1.5)
        eventually(lambda: metrics(small)["sratlas_calls_under_way"] == 2)
        with pytest.raises(sratlas.BusyError, match="2 calls at once"):
            hasty.nearest("x0")
        assert patient.nearest("x0").status[0] == "ok"
    eventually(lambda: metrics(small)["sratlas_calls_under_way"] == 0)
    assert metrics(small)[f'sratlas_atlas_info{{build_id="{patient.info.build_id}"}}'] == 1


def test_a_caller_that_leaves_in_mid_reply_frees_its_place(small):
    request = pb.DistanceMatrixRequest(population={"texts": ["x0"] * 20_000})
    with grpc.insecure_channel(small.address, [("grpc.enable_http_proxy", 0)]) as channel:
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
    atlas = sratlas.connect(small.address)
    first, *others = small._seeders._pool._processes.values()
    first.kill()
    eventually(lambda: small._seeders._pool._broken)
    assert atlas.seed_population(X, 2 * X, 1, effort=0.01)[0].r2 > 0.999
    eventually(lambda: not any(process.is_alive() for process in others))


def test_seeding_outlasts_a_sigterm_to_every_process(small):
    atlas = sratlas.connect(small.address, timeout=float("inf"), wait=0)
    for process in small._seeders._pool._processes.values():
        process.terminate()
    assert atlas.seed_population(X, 2 * X, 1, effort=0.01)[0].r2 > 0.999
    assert not small._seeders._pool._broken


def test_a_failure_is_logged_without_its_text(small, monkeypatch, caplog):
    def fail(call, request):
        raise KeyError(request.population.texts[0])

    atlas = sratlas.connect(small.address)
    monkeypatch.setattr(small._servicer.queries, "answer", fail)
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
        for generation in range(20):
            if generation == 10:
                assert min(answered("a"), answered("b")) >= 3
                first.kill()
            hits = atlas.nearest("tanh(x0)", X, run="shared", generation=generation, y=NOISE)
            assert hits.ids == expected
        assert atlas.run_summary("shared").generations.tolist() == list(range(20))
