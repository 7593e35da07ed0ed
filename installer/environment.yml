# The tools that `./dev package` runs.
name: noisefloor-package
channels:
  - conda-forge
  - nodefaults
dependencies:
  - patchelf
  - python=3.12
  - xz
