# What `./dev test` adds, to check an export's scorer and its ONNX file as a recipient would.
name: noisefloor-test
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - onnxruntime=*=*_cpu
  - pandas
