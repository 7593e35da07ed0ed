#!/usr/bin/env bash
# usage: run.sh FOLDER_OF_THE_PROGRAMS [PYTEST ARGUMENTS]
# It needs $NOISEFLOOR_PYTHON, which `./dev test` sets to a Python with PyTorch.
set -euo pipefail
[ -n "${NOISEFLOOR_PYTHON:-}" ] || exit 77
NOISEFLOOR_BIN="$1" PYTHONPATH="$(cd "$(dirname "$0")/../../python" && pwd)" OMP_NUM_THREADS=1 \
  exec "$NOISEFLOOR_PYTHON" -B -m pytest -q -p no:cacheprovider -W ignore "${@:2}"
