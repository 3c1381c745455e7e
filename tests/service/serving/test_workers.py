"""Real worker processes, killed at every moment of their lives."""

import os
import shutil
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest

import sratlas
from sratlas_core.threads import only_while
from sratlas_indexer.storage.store import open_store
from sratlas_service.serving import workers as module
from sratlas_service.serving.failure import Failure
from sratlas_service.serving.sharing import SharedAtlas
from sratlas_service.serving.workers import Workers
from tests.service.serving import jobs
from tests.service.serving.support import eventually


class Pool(ThreadPoolExecutor):
    """Two workers, and threads to call them from."""

    def __init__(self, path):
        super().__init__(8)
        self.atlas = SharedAtlas(path, open_store(path))
        self.workers = Workers(2, jobs.nothing, lambda: None)
        self.workers.start(self.atlas)

    def run(self, job, request=None, cancelled=None):
        with only_while(lambda: not (cancelled and cancelled.is_set())):
            return self.workers.run(self.atlas, job, request)

    def occupy(self, file, job=jobs.held, cancelled=None):
        """Return a call that goes on until `file` is removed, and its worker's id."""
        call = self.submit(self.run, job, file, cancelled)
        eventually(file.exists)
        return call, int(file.read_text())

    def both(self, folder):
        """Have two workers answer at the same time, and return their ids."""
        calls = [self.occupy(folder / name)[0] for name in "xy"]
        for name in "xy":
            (folder / name).unlink()
        return {call.result() for call in calls}


@pytest.fixture(scope="module")
def pool(path):
    with Pool(path) as pool:
        yield pool
        pool.workers.stop()


def test_killing_a_busy_worker_costs_only_its_call(pool, tmp_path):
    (lost, victim), (kept, survivor) = (pool.occupy(tmp_path / name) for name in "ab")
    queued = pool.submit(pool.run, jobs.pid)
    os.kill(victim, signal.SIGKILL)
    with pytest.raises(sratlas.UnavailableError, match="killed"):
        lost.result()
    assert queued.result() not in (victim, survivor)
    (tmp_path / "b").unlink()
    assert kept.result() == survivor


@pytest.mark.parametrize("which", [min, max])
def test_killing_an_idle_worker_costs_nothing(pool, tmp_path, which):
    before = pool.both(tmp_path)
    os.kill(victim := which(before), signal.SIGSTOP)  # so that it can take no call as it dies
    os.kill(victim, signal.SIGKILL)
    assert pool.both(tmp_path) & before == before - {victim}


def test_a_worker_killed_in_mid_reply_is_replaced(pool, tmp_path):
    before = pool.both(tmp_path)
    with pytest.raises(sratlas.UnavailableError, match="killed"):
        pool.run(jobs.killed_in_mid_reply)
    assert len(pool.both(tmp_path) & before) == 1


def test_a_worker_killed_as_it_starts_is_replaced(path, monkeypatch):
    prepare, killed = module._Process.prepare, []

    def kill_the_first(process, atlas):
        if not killed:
            killed.append(process.child.pid)
            process.child.kill()
        prepare(process, atlas)

    monkeypatch.setattr(module._Process, "prepare", kill_the_first)
    pool = Pool(path)
    assert pool.run(jobs.pid) != killed[0]
    pool.workers.stop()


def test_calls_outlast_the_signals_that_go_to_every_process(pool, tmp_path):
    before = pool.both(tmp_path)
    call, busy = pool.occupy(tmp_path / "a")
    for pid in before:
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            os.kill(pid, number)
    (tmp_path / "a").unlink()
    assert call.result() == busy
    assert pool.both(tmp_path) == before


def test_workers_have_the_priority_of_the_server(pool):
    assert psutil.Process(pool.run(jobs.pid)).nice() == psutil.Process().nice()


@pytest.mark.parametrize(("job", "grace", "kept"), [(jobs.held, 300, 2), (jobs.stubborn, 0, 1)])
def test_a_cancelled_call_frees_its_worker(pool, tmp_path, monkeypatch, job, grace, kept):
    monkeypatch.setattr(module, "_GRACE", grace)
    before, cancelled = pool.both(tmp_path), threading.Event()
    call, _ = pool.occupy(tmp_path / "a", job, cancelled)
    cancelled.set()
    assert isinstance(call.exception(), sratlas.DeadlineError)
    assert len(pool.both(tmp_path) & before) == kept


def test_a_call_cancelled_in_the_queue_never_runs(pool, tmp_path):
    calls, cancelled = [pool.occupy(tmp_path / name)[0] for name in "ab"], threading.Event()
    cancelled.set()
    with pytest.raises(sratlas.DeadlineError):
        pool.run(jobs.held, tmp_path / "c", cancelled)
    for name in "ab":
        (tmp_path / name).unlink()
    assert {call.result() for call in calls} == pool.both(tmp_path)
    assert not (tmp_path / "c").exists()


def test_errors_come_back_and_unexpected_ones_lose_their_text(pool):
    with pytest.raises(sratlas.InputError, match="private"):
        pool.run(jobs.refuse, "private")
    with pytest.raises(Failure, match=r"(?s)KeyError.*jobs\.py") as error:
        pool.run(jobs.fail, "private")
    assert "private" not in str(error.value)


def test_a_call_stays_on_its_build_when_the_folder_is_replaced(pool, path, sharded_path, tmp_path):
    folder, builds = tmp_path / "a", []
    for source in (sharded_path, path):
        store = open_store(shutil.copytree(source, folder))
        builds.append((SharedAtlas(folder, store), store.index.links.items))
        shutil.rmtree(folder)
    assert not np.array_equal(builds[0][1], builds[1][1])
    for atlas, links in builds * 2:
        np.testing.assert_array_equal(pool.workers.run(atlas, jobs.links, None), links)
        assert links.tobytes() not in atlas.description  # it is mapped, and not copied


def test_stopping_ends_every_call_and_every_process(path, tmp_path):
    pool = Pool(path)
    calls, pids = zip(*(pool.occupy(tmp_path / name, jobs.stubborn) for name in "ab"), strict=True)
    queued = pool.submit(pool.run, jobs.pid)
    pool.workers.stop()
    assert all(isinstance(call.exception(), sratlas.UnavailableError) for call in (*calls, queued))
    assert not any(map(psutil.pid_exists, pids))
