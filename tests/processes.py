"""The `sratlas` command as a real process."""

import subprocess

from benchmarks.timing import COMMAND, serving

__all__ = ["COMMAND", "SHARDED", "run", "run_on_full_disk", "serving"]

SHARDED = "--max-refs=4", "--sample=1500", "--library-refs=1"
"""The options for the atlas at `sharded_path`."""


def run(*arguments, **options):
    return subprocess.run(
        [COMMAND, *map(str, arguments)], capture_output=True, text=True, **options
    )


def run_on_full_disk(most, *arguments):
    """Run with a limit on files' sizes. A `preexec_fn` would race with gRPC's fork handlers."""
    command = ["prlimit", f"--fsize={most}", COMMAND, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)
