"""The `sratlas` command as a real process."""

import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

COMMAND = str(Path(sys.executable).with_name("sratlas"))
SHARDED = "--max-refs=4", "--sample=1500", "--library-refs=1"
"""The options for the atlas at `sharded_path`."""


def run(*arguments, **options):
    return subprocess.run(
        [COMMAND, *map(str, arguments)], capture_output=True, text=True, **options
    )


@contextmanager
def serving(path, listen="127.0.0.1:0", **environment):
    """Yield a server's process and its address, once it is ready."""
    command = [COMMAND, "serve", str(path), "--listen", listen]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env=os.environ | environment
    ) as process:
        try:
            yield process, process.stdout.readline().split()[-1]
        finally:
            process.kill()
