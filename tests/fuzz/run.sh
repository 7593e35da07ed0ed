#!/usr/bin/env bash
# usage: run.sh FUZZ_PARSERS. NOISEFLOOR_FUZZ_TRIALS makes it a long search.
set -euo pipefail
[ -n "${NOISEFLOOR_PYTHON:-}" ] || exit 77
folder="$(mktemp -d)"
"$NOISEFLOOR_PYTHON" -B "$(dirname "$0")/../engine/data/write_formats.py" "$folder" 12
# LibTorch never frees some of what it sets up.
if ! ASAN_OPTIONS=detect_leaks=0 "$1" "$folder" "${NOISEFLOOR_FUZZ_TRIALS:-400}"; then
  echo "The input is the newest mutated-* file in $folder." >&2
  exit 1
fi
rm -r "$folder"
