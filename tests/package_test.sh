#!/usr/bin/env bash
# Installs the build, and builds and runs examples/package against that, outside the tree.
# usage: package_test.sh BUILD_FOLDER PREFIXES_OF_LIBTORCH [CMAKE ARGUMENTS]
set -euo pipefail
build="$1" prefixes="$2"
shift 2
scratch="$(mktemp -d)"
trap 'rm -rf "$scratch"' EXIT
cmake --install "$build" --prefix "$scratch/a prefix" >/dev/null
cp -r "$(dirname "$0")/../examples/package" "$scratch/source"
cmake -S "$scratch/source" -B "$scratch/build" -DCMAKE_PREFIX_PATH="$scratch/a prefix;$prefixes" "$@"
cmake --build "$scratch/build"
"$scratch/build/account"
"$scratch/build/train"

# Only the program that trains loads LibTorch.
loads_torch() { [[ "$(ldd "$scratch/build/$1")" == *libtorch* ]]; }
loads_torch train
if loads_torch account; then echo "Noisefloor::accounting links LibTorch" && false; fi

# The installed command line finds its library and its data, and its flags complete.
PATH="$scratch/a prefix/bin:$PATH"
noisefloor-cli inspect digits | grep '1,797 rows'
# shellcheck source=installer/completion.bash
source "$scratch/a prefix/share/bash-completion/completions/noisefloor-cli"
completes() {
  local expected="$1"
  shift
  COMP_WORDS=(noisefloor-cli "$@") COMP_CWORD=$#
  _noisefloor_cli
  [ "${COMPREPLY[*]}" = "$expected" ] || { echo "$* completes to ${COMPREPLY[*]}" && false; }
}
completes calibrate cal
completes "--workspace --workers" train --wor
