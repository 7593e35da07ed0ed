# shellcheck shell=bash
# For a server that has PyTorch, a compiler and CMake, but no network and no conda.

KIT=build/kit.tar.xz
RESULTS=build/server-results.txt
KIT_LIBRARIES=(archive curl exif expat fmt hwy iconv png16 sodium sqlite3 turbojpeg utf8proc z)
KIT_HEADERS=('archive*.h' 'boost/*.hpp' boost/{assert,config,container,core,describe,detail,exception,hash2}
  boost/{integer,lexical_cast,math,move,mp11,multiprecision,predef,preprocessor}
  CLI curl date eigen3 'expat*.h' fast_float fmt hwy
  iconv.h libexif nlohmann 'png*.h' sodium sodium.h sqlite3.h turbojpeg.h utf8proc.h zconf.h zlib.h)
KIT_PACKAGES=(lib/cmake/fmt lib/cmake/hwy share/cmake/CLI11 share/cmake/FastFloat
  share/cmake/nlohmann_json share/eigen3/cmake)

# pack_kit PREFIX PYTHON: packs the environment's libraries but LibTorch and Qt, and Opacus.
pack_kit() {
  local from="$1" python="$2" kit name
  kit="$(mktemp -d)"
  mkdir -p "$kit/lib" build
  # shellcheck disable=SC2068 # The patterns are to be expanded.
  (cd "$from" && cp -rL --parents ${KIT_HEADERS[@]/#/include/} "${KIT_PACKAGES[@]}" "$kit")
  # Highway's CMake package insists on its other two libraries.
  for name in "${KIT_LIBRARIES[@]}" hwy_contrib hwy_test stdc++; do
    cp -P "$from/lib/lib$name".so* "$kit/lib"
    ldd "$from/lib/lib$name.so" | sed -n 's/.* => \(.*\) (0x.*/\1/p' | { grep -F "$from" || true; } |
      while read -r needed; do cp -P "${needed%%.so*}".so* "$kit/lib"; done
  done
  "$python" -m pip install --quiet --no-deps --no-compile --target "$kit/python" \
    "$(grep '^opacus' tests/bench/requirements.txt)" opt-einsum
  tar -cJf "$KIT" -C "$kit" .
  rm -r "$kit"
  echo "Copy this checkout with $KIT ($(du -m "$KIT" | cut -f1) MB) to the server, and run ./dev server there."
}

# build_on_wheel PYTHON: builds the command line against that Python's PyTorch.
build_on_wheel() {
  local python="$1" kit="$PWD/build/kit" torch
  torch="$("$python" -c 'import torch; print(torch.utils.cmake_prefix_path)')" ||
    fail "$python has no PyTorch; set PYTHON to one that has"
  mkdir -p "$kit"
  tar -xJf "$KIT" -C "$kit" --no-same-owner || return
  # The kit's libraries need its libstdc++, which may be newer than the compiler's.
  local linking="-L'$kit/lib' -Wl,-rpath,'$kit/lib'"
  # The wheel has headers of fmt too, which must not come before the kit's.
  cmake --preset headless -DCMAKE_PREFIX_PATH="$kit;$torch" -Dcairo_LIBRARY= \
    -DCMAKE_CXX_FLAGS="-isystem '$kit/include'" -DCMAKE_EXE_LINKER_FLAGS="$linking" \
    -DCMAKE_SHARED_LINKER_FLAGS="$linking" || return
  cmake --build --preset headless --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"
}

# serve BENCHMARK ARGUMENTS: builds the command line, tests the device, and times it. It goes on
# after a failed check, and keeps all that the checks print in one file.
serve() {
  local python="${PYTHON:-python3}" cli=build/headless/bin/noisefloor-cli device=cpu word previous=""
  [ -e "$KIT" ] || fail "there is no $KIT; ./dev kit makes it, on a machine with a network"
  # The device is named, since `auto` would pass on the CPU if the GPU did not work.
  if nvidia-smi -L >/dev/null 2>&1; then device=cuda; fi
  for word in "$@"; do
    if [ "$previous" = --device ]; then device="$word"; fi
    previous="$word"
  done
  build_on_wheel "$python" || fail "the build failed"
  local status=0
  check() {
    echo "\$ $*"
    "$@" 2>&1 || { status=1 && echo "FAILED: $*"; }
  }
  export PYTHONPATH="$PWD/build/kit/python${PYTHONPATH:+:$PYTHONPATH}"
  {
    check "$cli" devices
    check "$cli" selftest --device "$device"
    [ "$device" = cpu ] || check "$python" -B tests/bench/whole_runs.py "$cli" "$device"
    check "$python" -B tests/bench/steps.py --cli "$cli" --device "$device" "$@"
    exit "$status"
  } | tee "$RESULTS"
}
