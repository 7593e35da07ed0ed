# What `./dev lint` adds. It is apart from environment.yml so that `./dev run` does not fetch it.
name: noisefloor-lint
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clang-tools=22.*
  - clang=22.*
  - python=3.12
  - ruff
  - mypy
  - shellcheck
  # The headers of Windows, and the standard library of macOS.
  - libstdcxx-devel_win-64=15.*
  - mingw-w64-ucrt-x86_64-headers-git
  - mingw-w64-ucrt-x86_64-winpthreads-git
  - libcxx-headers=22.*
