"""The memory budget: its default, what calls need of it, and the order in which they get it."""

import random
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import click
import numpy as np
import pytest

import sratlas
from sratlas.cli.serve import serve
from sratlas_core.threads import only_while
from sratlas_proto.calls import CALLS
from sratlas_proto.decoding import decode_request
from sratlas_proto.encoding import encode
from sratlas_proto.population import Population
from sratlas_search.seeding.sample import prepare
from sratlas_search.seeding.table import Table
from sratlas_service.answers import warm_worker
from sratlas_service.needs import unmeasured, view_need
from sratlas_service.serving import memory
from sratlas_service.serving.admission import Admission
from sratlas_service.serving.memory import GB, Budget
from sratlas_service.serving.served import Served
from sratlas_service.serving.server import Server
from tests import oracles
from tests.service.serving.support import eventually

_random = random.Random(0)
TEXTS = [oracles.random_text(_random, 25, 1) for _ in range(1000)]
X = np.linspace(1, 2, 512)
Y = np.sin(9 * X)


def trees(count):
    return Population(sratlas.parse(TEXTS)[np.arange(count) % len(TEXTS)])


def table(*shape):
    return np.random.default_rng(0).uniform(1, 2, shape)


def peak_of(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.fixture(scope="module")
def served(path, tmp_path_factory):
    served = Served(path, tmp_path_factory.mktemp("runs"))
    served.queries.warm()
    warm_worker(served.queries.store.index, None)
    for generation in range(10):
        texts = [oracles.random_text(_random, 25, 1) for _ in range(2000)]
        given = {"x": X[::9], "y": Y[::9], "run": "kept", "generation": generation}
        served.queries.answer(CALLS["Nearest"].request(population=Population(texts=texts), **given))
    return served


CASES = {
    "many matches": ("Nearest", lambda new: new(population=Population(texts=["2"] * 500), k=1000)),
    "a new view": ("Nearest", lambda new: new(population=trees(3000), x=X)),
    "outputs": ("Nearest", lambda new: new(outputs=table(2000, 512) + 99 * X, x=X + 1)),
    "many rows": ("Nearest", lambda new: new(population=trees(9), x=table(500_000))),
    "a summary": ("RunSummary", lambda new: new(run="kept")),
    "many models": ("BestModels", lambda new: new(pattern="?a + ?a", top=5000)),
    "a front": ("ModelFront", lambda new: new(without="sin(2)")),
    "blocks": ("BuildingBlocks", lambda new: new()),
    "long blocks": ("BuildingBlocks", lambda new: new(max_block_length=60, min_models=1)),
    "ranking": ("RankClusters", lambda new: new(x=X, y=Y, top=10**6, members=1000)),
    "matrix": ("DistanceMatrix", lambda new: new(population=trees(4000))),
    "mean distance": ("MeanDistance", lambda new: new(population=trees(50_000), mode="hybrid")),
    "texts": ("MeanDistance", lambda new: new(population=Population(texts=TEXTS * 20))),
    "dense texts": (
        "Duplicates",
        lambda new: new(population=Population(texts=["1+" * 50 + "1"] * 9000)),
    ),
    "bad texts": ("Duplicates", lambda new: new(population=Population(texts=["x0 +"] * 20_000))),
    "subtrees": ("FrequentSubtrees", lambda new: new(population=trees(30_000))),
    "all subtrees": ("FrequentSubtrees", lambda new: new(population=trees(1000), top=10**6)),
    "climbs": ("Climb", lambda new: new(x=X[::9], y=Y[::9], climbs=1500, patience=5)),
    "refining": ("Refine", lambda new: new(population=trees(2000), x=X, y=Y, steps=1)),
    "refining on many rows": (
        "Refine",
        lambda new: new(population=trees(20), x=table(300_000), y=np.arange(3e5), steps=1),
    ),
    "seeds": ("SeedPopulation", lambda new: new(x=table(512, 5000), y=Y, size=20, effort=1e-9)),
}


@pytest.mark.parametrize("case", CASES)
def test_an_estimate_covers_what_the_call_takes_and_is_not_far_above(served, case, monkeypatch):
    monkeypatch.setattr("sratlas_core.threads.THREADS", 1)  # so that the peak is always the same
    name, make = CASES[case]
    call = CALLS[name]
    pieces, estimate = list(encode(make(call.request), call.request_type)), []

    def answer():
        request = decode_request(pieces, call, estimate.append)
        estimate.append(served.queries.need(request, 0))
        for _ in encode(served.queries.answer(request), call.response_type):
            pass

    answer()  # or the peak might be that of compiling a kernel
    served.queries._views.on.cache.clear()
    estimate.clear()
    peak = peak_of(answer)
    assert peak <= sum(estimate) <= 10 * peak


def test_the_estimate_covers_recording_new_models(served):
    texts = [f"{i}.0123456789*{TEXTS[i % 999]}" for i in range(9000)]
    population = Population(sratlas.parse(texts))
    request = CALLS["Nearest"].request(population=population, x=X[::9], y=Y[::9], run="new")
    estimate = served.queries.need(request, 0)
    peak = peak_of(lambda: served.queries.answer(request))
    served.queries.answer(CALLS["DeleteRun"].request(run="new"))
    assert peak <= estimate <= 10 * peak


@pytest.mark.parametrize("case", ["matrix", "texts", "all subtrees", "ranking", "seeds"])
def test_a_call_with_no_estimate_is_allowed_as_much_as_those_that_have_one(served, case):
    name, make = CASES[case]
    request = make(CALLS[name].request)
    assert unmeasured(request) >= served.queries.need(request, 0)


def test_the_default_budget_has_room_for_a_view_of_millions_of_expressions(served, monkeypatch):
    index = served.queries.store.index
    monkeypatch.setattr(memory, "THREADS", 2)
    monkeypatch.setattr(type(index.space), "__len__", lambda _: 6_100_000)  # seven references
    budget = Budget.of(4 * GB, view_need(index, len(X)))
    request = CALLS["Nearest"].request(population=trees(1000), x=X, run="r", y=Y)
    assert served.queries.need(request, budget.new_view) < budget.large
    monkeypatch.setattr("sratlas_service.runs.files.RunFiles.about", lambda *_: "started")
    assert served.queries.need(request, budget.new_view) < budget.small / 2


def test_seeding_picks_the_best_columns_of_a_wide_table_without_copying_it():
    wide = table(400, 40_000)
    wide[:, ::2] = 1.5
    y = wide[:, 39_999] + 0.7 * wide[:, 5]
    assert peak_of(lambda: prepare(Table.of(wide, y), np.random.default_rng(0))) < wide.nbytes / 3
    columns = prepare(Table.of(wide, y), np.random.default_rng(0)).columns
    assert len(columns) == 256
    assert {5, 39_999} <= set(columns)
    assert (columns % 2 == 1).all()


class Room(Admission):
    """800 bytes for large calls, and 100 for small ones."""

    def __init__(self):
        super().__init__(Budget(1000, 1, 0, 0, 160, 100, 800), 64)

    @contextmanager
    def call(self, work, request=0, wanted=lambda: True):
        with self.ticket() as ticket:
            with only_while(wanted):
                ticket.receive(request)
                ticket.admit(work, long=False)
            yield

    def waiting(self, count):
        eventually(lambda: len(self.large._line) == count)


def test_a_large_call_neither_holds_up_small_ones_nor_is_passed_over():
    room, order = Room(), []

    def ask(work):
        with room.call(work):
            order.append(work)

    with ThreadPoolExecutor() as pool, room.call(300):
        pool.submit(ask, 800)
        room.waiting(1)
        pool.submit(ask, 200)  # it would fit, but it came later
        room.waiting(2)
        ask(50)
        assert order == [50]
    assert (order, room.reserved, room.calls.used) == ([50, 800, 200], 0, 0)


def test_a_call_that_expires_in_the_line_makes_way():
    room, expired = Room(), threading.Event()

    def ask(work, wanted=lambda: True):
        with room.call(work, 10, wanted):
            return room.large.used

    with ThreadPoolExecutor() as pool, room.call(300):
        first = pool.submit(ask, 700, lambda: not expired.is_set())
        room.waiting(1)
        second = pool.submit(ask, 200)
        room.waiting(2)
        expired.set()
        assert isinstance(first.exception(), sratlas.DeadlineError)
        assert second.result() == 510
    assert room.reserved == 0


def test_large_requests_that_arrive_together_all_get_through():
    room, together = Room(), threading.Barrier(6)

    def upload(_):
        with room.ticket() as ticket:
            ticket.receive(10)
            together.wait()
            for _ in range(39):
                ticket.receive(10)
            ticket.admit(300, long=True)
            return room.large.used

    with ThreadPoolExecutor(6) as pool:
        assert max(pool.map(upload, range(6))) <= 800
    assert room.reserved == 0


def test_requests_that_find_no_room_to_arrive_are_refused():
    room = Room()
    with ExitStack() as stack:
        for _ in range(8):
            stack.enter_context(room.ticket()).receive(20)
        with pytest.raises(sratlas.BusyError, match="160 bytes"), room.call(1, 1):
            pass
    assert room.reserved == 0


def test_a_server_refuses_what_can_never_fit_and_answers_the_rest_in_turn(path):
    server = Server(path, "127.0.0.1:0", memory=GB)
    server.warm()
    atlas, share = sratlas.connect(server.address, wait=0), server._servicer._admission.large
    try:
        with pytest.raises(sratlas.LimitError, match=r"budget of 1 GB.*--memory"):
            atlas.nearest(["2"] * 20_000, k=1000)
        with ThreadPoolExecutor() as pool:
            with server._servicer._admission.ticket() as ticket:
                ticket.admit(share.most, long=True)
                large = [pool.submit(atlas.nearest, ["2"] * 500, k=1000) for _ in range(2)]
                eventually(lambda: len(share._line) == 2)
                assert atlas.nearest("x0", X[:50]).status[0] == "ok"
                with pytest.raises(sratlas.DeadlineError):
                    atlas.seed_population(X, Y, timeout=0.1)
            assert [call.result().ids.shape for call in large] == [(500, 1000)] * 2
        assert atlas.seed_population(X, 2 * X, 1, effort=0.01)[0].r2 > 0.999
    finally:
        server.stop(0)


def test_views_are_kept_only_within_their_share(served):
    for shift in range(3):
        served.queries.answer(CALLS["Nearest"].request(population=trees(1), x=X[:9] + shift))
    assert len(cache := served.queries._views.on.cache) >= 3
    served.queries.trim_views(0)
    assert len(cache) == 1


@pytest.mark.parametrize("threads", [1, 2, 128])
@pytest.mark.parametrize("total", [GB, 4 * GB, 100 * GB])
def test_the_shares_add_up_to_no_more_than_the_budget(total, threads, monkeypatch):
    monkeypatch.setattr(memory, "THREADS", threads)
    budget = Budget.of(total, 2 * GB)
    shares = budget.views, budget.new_view, budget.arriving, budget.small, budget.large
    assert min(shares) > 0
    assert sum(shares) + (1 + budget.workers) * 0.3 * GB <= total


@pytest.mark.parametrize(
    ("groups", "files", "expected"),
    [
        ("0::/", {"memory.max": "max"}, 4 * GB),
        ("0::/", {"memory.max": 2 * GB}, 1.5 * GB),
        ("0::/job/step", {"job/memory.max": 4 * GB, "job/step/memory.max": "max"}, 3 * GB),
        ("4:memory:/docker/a\n3:cpu:/", {"memory/memory.limit_in_bytes": 2 * GB}, 1.5 * GB),
    ],
)
def test_the_default_fits_a_container(groups, files, expected, tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "THREADS", 2)
    machine = memory.psutil.virtual_memory()._replace(total=64 * GB)
    monkeypatch.setattr(memory.psutil, "virtual_memory", lambda: machine)
    named = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (named | {"proc/self/cgroup": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert memory.default_budget(tmp_path) == expected


def test_sizes_are_read_as_users_write_them(path):
    def read(text):
        return serve.make_context("serve", [str(path), "--memory", text]).params["memory"]

    assert list(map(read, ["4GB", "1.5g", "1500 MB", "2Gi"])) == [4e9, 1.5e9, 1.5e9, 2**31]
    with pytest.raises(click.BadParameter, match="its unit"):
        read("4")
    with pytest.raises(sratlas.InputError, match="at least 1 GB"):
        Server(path, "127.0.0.1:0", memory=read("500MB"))
