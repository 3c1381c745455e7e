"""Loading problems, and running, resuming and reporting a benchmark of known laws."""

import json

import numpy as np
import pytest
from click.testing import CliRunner

from benchmarks.laws import Formula, load, methods, rejudge, report
from benchmarks.laws.__main__ import main


@pytest.fixture
def data(tmp_path):
    columns = [
        {"name": "x1", "low": 1, "high": 5, "units": [1, 0, 0, 0, 0]},
        {"name": "x0", "low": 1, "high": 2, "units": [0, 1, 0, 0, 0]},
    ]
    laws = [
        {"name": name, "formula": formula, "units": [1, power, 0, 0, 0], "variables": columns}
        for name, formula, power in [("speed", "x1/x0", -1), ("fall", "2*x1/x0**2", -2)]
    ]
    (tmp_path / "feynman.jsonl").write_text("\n".join(map(json.dumps, laws)))
    return tmp_path


def test_noise_is_a_share_of_the_root_mean_square_and_only_in_training(data):
    clean, noisy = load(data, "feynman")[1], load(data, "feynman", 0.1, only=["fall"])[0]
    assert clean.truth == "2*x0/x1**2"
    assert clean.units == ("meter**1", "second**1", "meter**1 * second**-2")
    np.testing.assert_array_equal(noisy.y_test, Formula(clean.truth)(clean.X_test))
    assert np.std(noisy.y - clean.y) == pytest.approx(0.1 * np.sqrt(np.mean(clean.y**2)), rel=0.03)


def test_a_run_resumes_and_its_report_names_the_losses(data, monkeypatch):
    asked = []

    def always_a_ratio(name, X, y, seconds):
        asked.append(seconds)
        return "x0/x1", seconds

    def run(command, *arguments):
        return CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)

    monkeypatch.setattr(methods, "run_peer", always_a_ratio)
    log = data / "log.jsonl"
    arguments = data, "--set=feynman", "--method=eggp", f"--log={log}"
    assert "give --seconds" in run(main, *arguments).output
    run(main, *arguments, "--seconds=1", "--only=speed")
    assert "1 of 2, 2.00 s each" in run(main, *arguments, "--seconds=3").output
    assert asked == [1, 3]
    run(rejudge.main, log)
    tables = run(report.main, log).output
    assert "| feynman | 0 | eggp | 1 of 2 | 1 of 2 | 2 | 3 |" in tables
    assert "| feynman | 0 | eggp | fall |" in tables
