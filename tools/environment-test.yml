# What `./dev test` adds: to write tables as other programs do, and to check an export as a recipient would.
name: noisefloor-test
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.13
  - onnxruntime=*=*_cpu
  - pandas
  - odfpy
  - openpyxl
  - pyarrow
  - pyreadstat
  - xlwt
