"""Timings and comparisons, each beside its baseline. Run one with `python -m benchmarks.NAME`."""

import os
import sys

# Some machines pin OpenBLAS to an old kernel, which halves the speed of the NumPy baselines and so
# flatters us. This runs before a benchmark imports NumPy, and not when a test imports a benchmark.
if sys.argv[0] == "-m" and any(word.startswith(f"{__name__}.") for word in sys.orig_argv):
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(name, None)
