# What `./dev test` adds: to write tables as other programs do, to check an export as a recipient
# would, and to check imported models and the Python package against PyTorch.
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
  - pytorch=*=cpu_*
  - torchvision=*=cpu_*
  - transformers
  - peft
  - pip
  - pytest
  - setuptools
  - tqdm
