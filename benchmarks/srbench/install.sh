#!/bin/bash
# SRBench runs this in the method's environment. Set SRATLAS_SOURCE to a clone of sratlas, or to its
# address as git+URL@TAG. In a Docker build, write that address here.
set -euo pipefail
python -m pip install "${SRATLAS_SOURCE:?must name a clone or a git address of sratlas}"
# Compile the kernels now, so that no fit is charged for them.
sratlas compile
