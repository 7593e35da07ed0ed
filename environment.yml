# What `./dev` builds with. For the GPU flavour it swaps the `libtorch` line for the packages in
# tools/environment-cuda.txt.
name: noisefloor
channels:
  - conda-forge
  - nodefaults
dependencies:
  - libtorch=2.10.*=cpu_mkl*
  - qt6-main=6.11.1
  - qt6-charts=6.11.1
  - libgl-devel
  - gxx=14
  - cmake>=3.25
  - ninja
  - ccache
  - cairo=1.*
  - cli11=2.*
  - eigen>=3.4
  - expat=2.*
  - fast_float=8.*
  - fmt>=11
  - howardhinnant_date=3.*
  - libarchive=3.*=lgpl*
  - libboost-headers>=1.88
  - libcurl=8.*
  - libexif=0.6.*
  - libhwy=1.*
  - libiconv=1.*
  - libjpeg-turbo=3.*
  - libpng=1.6.*
  - libprotobuf
  - libsodium=1.0.*
  - libsqlite=3.*
  - libutf8proc=2.*
  - nlohmann_json=3.*
  - openmpi=5.*
  - zlib=1.*
