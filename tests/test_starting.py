"""Starting where numba can keep its kernels neither beside the package nor in the home."""

import os
import stat
import subprocess
import sys

import pytest

from sratlas_core import kernel_cache
from sratlas_core.jit import NOTICE

# Root can write anywhere, so the script makes those two places fail as read-only ones do.
SCRIPT = """
import tempfile
from numba.core import caching

def refuse(*_):
    raise PermissionError("read-only")

ensure = caching._CacheLocator.ensure_cache_path
caching._CacheLocator.ensure_cache_path = lambda self: (
    ensure(self) if {temporary} and "sratlas-kernels" in self.get_cache_path() else refuse()
)
import sratlas
print(sratlas.evaluate("2*x0", [1.0, 4.0]).tolist())
"""


def evaluate(folder, temporary):
    environment = {k: v for k, v in os.environ.items() if not k.startswith("NUMBA_CACHE")}
    command = [sys.executable, "-c", SCRIPT.format(temporary=temporary)]
    result = subprocess.run(
        command, env=environment | {"TMPDIR": str(folder)}, capture_output=True, text=True
    )
    assert result.stdout == "[[2.0, 8.0]]\n", result.stderr
    return result.stderr


def test_kernels_are_kept_in_a_private_temporary_folder(tmp_path):
    assert evaluate(tmp_path, True) == NOTICE + "\n"
    [folder] = tmp_path.iterdir()
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    assert evaluate(tmp_path, True) == ""


def test_kernels_are_compiled_with_nowhere_to_keep_them(tmp_path):
    assert evaluate(tmp_path, False) == NOTICE + "\n"


@pytest.mark.parametrize("plant", ["open", "link"])
def test_a_folder_that_others_could_fill_is_not_used(tmp_path, monkeypatch, plant):
    usual = tmp_path / f"sratlas-kernels-{os.geteuid()}"
    if plant == "open":
        usual.mkdir()
        usual.chmod(0o777)
    else:
        usual.symlink_to(tmp_path)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    assert kernel_cache.private_folder.__wrapped__() != usual
