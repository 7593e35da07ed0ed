# For a LibTorch with CUDA: Turing to Hopper as machine code, and later GPUs through the driver.
if(NOT DEFINED TORCH_CUDA_ARCH_LIST AND NOT DEFINED ENV{TORCH_CUDA_ARCH_LIST})
  set(TORCH_CUDA_ARCH_LIST "7.5;8.0;9.0+PTX")
endif()
find_package(Torch REQUIRED)
set(CMAKE_CUDA_STANDARD 20)
if(CMAKE_VERSION VERSION_LESS 3.25.2)
  # It does not know that nvcc has C++20.
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
endif()
set(CMAKE_CUDA_RUNTIME_LIBRARY Shared)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(Threads REQUIRED)
find_package(CLI11 REQUIRED)
find_package(CURL 7.85 REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(EXPAT REQUIRED)
find_package(FastFloat REQUIRED)
find_package(fmt REQUIRED)
find_package(hwy REQUIRED)
find_package(Iconv REQUIRED)
find_package(LibArchive REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PNG REQUIRED)
find_package(ZLIB REQUIRED)

# These do not always ship a CMake package, or ship one that needs programs that we do not.
find_path(boost_INCLUDE_DIR boost/hash2/sha1.hpp REQUIRED)
find_path(date_INCLUDE_DIR date/date.h REQUIRED)
foreach(name boost date)
  add_library(external::${name} INTERFACE IMPORTED)
  target_include_directories(external::${name} INTERFACE ${${name}_INCLUDE_DIR})
endforeach()
# Months are read in English, whatever the user's locale.
target_compile_definitions(external::date INTERFACE ONLY_C_LOCALE=1)
foreach(name exif sodium sqlite3 turbojpeg utf8proc)
  find_path(${name}_INCLUDE_DIR NAMES ${name}.h lib${name}/${name}-data.h REQUIRED)
  find_library(${name}_LIBRARY ${name} REQUIRED)
  add_library(external::${name} UNKNOWN IMPORTED)
  set_target_properties(external::${name} PROPERTIES IMPORTED_LOCATION ${${name}_LIBRARY}
                        INTERFACE_INCLUDE_DIRECTORIES ${${name}_INCLUDE_DIR})
endforeach()

# Without Cairo, reports are written as HTML only.
find_path(cairo_INCLUDE_DIR cairo-pdf.h PATH_SUFFIXES cairo)
find_library(cairo_LIBRARY cairo)

# Without Protocol Buffers, an export has no ONNX file. A PyTorch wheel hides the real library
# behind headers of its own and an empty target named dummy.
if(NOT TARGET dummy)
  find_package(Protobuf CONFIG QUIET)
endif()

# Without these, Parquet and Arrow files are refused; and those of SPSS, Stata and SAS.
find_package(Parquet CONFIG QUIET)
if(Parquet_VERSION VERSION_LESS 22)
  set(Parquet_FOUND FALSE)
endif()
find_path(readstat_INCLUDE_DIR readstat.h)
find_library(readstat_LIBRARY readstat)

# Without MPI there is one worker. Without NCCL, several GPUs meet through the host's memory.
if(NOISEFLOOR_MPI AND NOT WIN32)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI COMPONENTS CXX)
  # PyTorch's wheel brings NCCL in a package beside its own.
  set(wheel_nccl ${TORCH_INSTALL_PREFIX}/../nvidia/nccl)
  find_path(nccl_INCLUDE_DIR nccl.h HINTS ${wheel_nccl}/include)
  find_library(nccl_LIBRARY NAMES nccl libnccl.so.2 HINTS ${wheel_nccl}/lib)
endif()

if(NOISEFLOOR_GUI)
  find_package(Qt6 6.5 REQUIRED COMPONENTS Widgets Charts Svg)
endif()
