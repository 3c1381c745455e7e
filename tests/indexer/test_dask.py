import os
import signal

import numpy as np
import pytest
from distributed import Client, LocalCluster

import sratlas
from sratlas_indexer.build import build
from sratlas_indexer.pipeline.plan import make_plan
from sratlas_indexer.pipeline.work import Work
from sratlas_indexer.settings import Settings
from sratlas_indexer.storage.manifest import read_manifest
from tests import oracles


def test_a_cluster_that_loses_a_worker_builds_the_same_atlas(sharded_path, tmp_path):
    path, killed = tmp_path / "a", []
    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with cluster, Client(cluster, set_as_default=False) as client:
        processes = client.run(os.getpid)

        def kill_a_busy_worker(stage):
            if stage.startswith("indexing regions: 1 of"):
                busy = next(worker for worker, tasks in client.processing().items() if tasks)
                os.kill(processes[busy], signal.SIGKILL)
                killed.append(busy)

        plan = make_plan(path, Settings(**read_manifest(sharded_path).settings))
        build(path, plan, False, kill_a_busy_worker, cluster.scheduler_address)
        assert killed[0] not in client.run(os.getpid)
    spread, local = oracles.Stored(path).rows, oracles.Stored(sharded_path).rows
    columns = ["text", "hash", "twin_id", "cluster_id"]
    assert spread[columns].equals(local[columns])
    np.testing.assert_array_equal(np.stack(spread.phenotype), np.stack(local.phenotype))
    assert sratlas.open(path).nearest("2*sin(x0)").expressions[0, 0] == "sin(x0)"


def test_a_worker_that_cannot_see_the_folder_says_so(tmp_path):
    with pytest.raises(sratlas.StoreError, match="a folder that all share"):
        Work(tmp_path / "elsewhere", "identity").keep("shard", lambda: np.zeros(1))
