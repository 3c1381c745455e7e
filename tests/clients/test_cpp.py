import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from tests import oracles


@pytest.mark.skipif(not shutil.which("grpc_cpp_plugin"), reason="needs gRPC's C++ packages")
def test_the_cpp_client_gets_distances_and_seeds(server, tmp_path):
    source = Path(__file__).parents[2] / "clients" / "cpp"
    subprocess.run(["make", "-C", source, f"BUILD={tmp_path}"], check=True)
    output = subprocess.check_output([tmp_path / "client", server.address], text=True)
    matrix, means, *seeds = (line.partition(": ")[2] for line in output.splitlines())

    texts = ["x0 + 3", "4 + x0", "sin(x0)"]
    expected = [oracles.distance(a, b) for a in texts for b in texts]
    assert list(map(float, matrix.split())) == pytest.approx(expected, abs=1e-5)
    expected = [sum(oracles.distance(a, b, True) for b in texts) / 2 for a in texts]
    assert list(map(float, means.split())) == pytest.approx(expected, abs=1e-5)
    x = np.linspace(0, 4.9, 50)
    assert len(seeds) == 3
    best = oracles.numpy_values(seeds[0].partition(" ")[2], x[:, None])
    np.testing.assert_allclose(best, 2 * x * np.sin(x) + 1, atol=1e-6)
