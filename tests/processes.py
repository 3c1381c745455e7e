"""The `sratlas` command as a real process."""

import resource
import subprocess

from benchmarks.timing import COMMAND, serving

__all__ = ["COMMAND", "SHARDED", "limited", "run", "serving"]

SHARDED = "--max-refs=4", "--sample=1500", "--library-refs=1"
"""The options for the atlas at `sharded_path`."""


def run(*arguments, **options):
    return subprocess.run(
        [COMMAND, *map(str, arguments)], capture_output=True, text=True, **options
    )


def limited(kind, most):
    """Return a `preexec_fn` that caps a resource."""
    return lambda: resource.setrlimit(kind, (most, most))
