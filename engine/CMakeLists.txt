include(${PROJECT_SOURCE_DIR}/cmake/Layers.cmake)

file(GENERATE OUTPUT tensor_headers.cpp CONTENT "")
add_library(noisefloor_tensor_headers OBJECT ${CMAKE_CURRENT_BINARY_DIR}/tensor_headers.cpp)
target_link_libraries(noisefloor_tensor_headers PRIVATE noisefloor_options noisefloor_tensors nlohmann_json::nlohmann_json)
target_precompile_headers(noisefloor_tensor_headers PRIVATE compute/tensor.h <nlohmann/json.hpp> <fmt/format.h>
                          <fmt/ranges.h> <filesystem>)
noisefloor_optimise(noisefloor_tensor_headers)

# These need flags of their own, which also keep them out of the unity builds.
if(NOT MSVC)
  # The arithmetic that a GPU shares must round as it does there: no fused multiply-adds.
  set_source_files_properties(compute/kernels/simd_step.cpp compute/gpu/kernels_host.cpp PROPERTIES COMPILE_OPTIONS
                              "-O3;-ffp-contract=off;-fno-math-errno;-fopenmp-simd")
  set_source_files_properties(compute/kernels/simd_layers.cpp compute/kernels/simd_gemm.cpp PROPERTIES COMPILE_OPTIONS
                              "-O3;-fno-math-errno;-fno-trapping-math;-fopenmp-simd")
  set_source_files_properties(nn/layers/ramps.cpp PROPERTIES COMPILE_OPTIONS "-O3;-fno-trapping-math"
                              SKIP_PRECOMPILE_HEADERS ON)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # No coefficient of the FFT is infinite, so its complex products need no check for that.
  set_source_files_properties(accounting/composition.cpp PROPERTIES COMPILE_OPTIONS "-O3;-fcx-limited-range")
endif()
# Highway includes each of these again for every instruction set.
file(GLOB vector_sources compute/kernels/simd*.cpp)
set_source_files_properties(${vector_sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

noisefloor_layer(base LEVEL -Og HOT "/(cell|cell_style|currency|date|encoding|text|text_stream|unicode|xml_reader)\\.cpp"
  LINKS CURL::libcurl EXPAT::EXPAT FastFloat::fast_float Iconv::Iconv LibArchive::LibArchive ZLIB::ZLIB
        external::boost external::date external::sodium external::utf8proc ${CMAKE_DL_LIBS})
noisefloor_layer(accounting USES base LEVEL -O2 LINKS Eigen3::Eigen external::boost)
noisefloor_layer(compute USES base TENSORS HOT "/(simd.*|kernels_host|poisson_sampler|stream)\\.cpp"
  LINKS hwy::hwy external::boost external::sodium)
noisefloor_layer(spec USES base accounting compute LEVEL -Og HOT "/(bins|ramps)\\.cpp")
noisefloor_layer(data USES base compute spec TENSORS
  HOT "/(cell_checks|cell_contributions|column_profile|decimal_check|kept_rows|row_encoder|table|table_contributions|table_data)\\.cpp|/(csv|json_records|helper_source|row_source|sheet_source|xlsx)\\.cpp|/(column_contributions|holdout|identity|label_set|persons|image_file|word_piece)\\.cpp"
  LINKS hwy::hwy PNG::PNG ZLIB::ZLIB external::exif external::sodium external::sqlite3 external::turbojpeg external::utf8proc)
noisefloor_layer(nn USES base compute spec data TENSORS)
noisefloor_layer(privacy USES base accounting compute spec data TENSORS HOT "/noisy_scale\\.cpp" LINKS external::boost)
noisefloor_layer(zoo USES base accounting compute spec data nn privacy TENSORS LEVEL -Og)
noisefloor_layer(training USES base compute spec data nn privacy zoo TENSORS)
noisefloor_layer(store USES base accounting spec data privacy zoo training LEVEL -Og LINKS external::boost external::sqlite3)
noisefloor_layer(export USES base accounting compute spec data nn zoo training store TENSORS LEVEL -Og
  HOT "/(synthetic_table|table_comparison)\\.cpp")
noisefloor_layer(runs USES base accounting compute spec data nn zoo training store export TENSORS LEVEL -Og
  LINKS external::boost external::sodium)
noisefloor_layer(audit USES base accounting compute spec data privacy training TENSORS LINKS external::boost)
noisefloor_layer(classroom USES base accounting compute spec data privacy zoo training audit TENSORS LEVEL -Og)

# The programs find their other parts by these relative paths, in the build tree and once installed.
file(RELATIVE_PATH resources_from_library /${NOISEFLOOR_ENGINE_DIR} /${NOISEFLOOR_RESOURCE_DIR})
file(RELATIVE_PATH cli_from_library /${CMAKE_INSTALL_LIBDIR} /${CMAKE_INSTALL_BINDIR}/noisefloor-cli)
file(RELATIVE_PATH reader_from_library /${CMAKE_INSTALL_LIBDIR} /${CMAKE_INSTALL_BINDIR}/noisefloor-read)
target_compile_definitions(noisefloor_layer_data_hot PRIVATE NOISEFLOOR_READER_FROM_LIBRARY="${reader_from_library}")
target_compile_definitions(noisefloor_layer_base PRIVATE NOISEFLOOR_RESOURCES_FROM_LIBRARY="${resources_from_library}")
target_compile_definitions(noisefloor_layer_runs PRIVATE
  NOISEFLOOR_CLI_FROM_LIBRARY="${cli_from_library}" NOISEFLOOR_MPIRUN="${MPIEXEC_EXECUTABLE}"
  NOISEFLOOR_MPI_LIBRARY="${CMAKE_SHARED_MODULE_PREFIX}noisefloor_mpi${CMAKE_SHARED_MODULE_SUFFIX}")
foreach(name accounting runs)
  target_include_directories(noisefloor_layer_${name} PRIVATE ${PROJECT_SOURCE_DIR}/include)
endforeach()
if(cairo_INCLUDE_DIR AND cairo_LIBRARY)
  target_link_libraries(noisefloor_layer_export PRIVATE ${cairo_LIBRARY})
  target_include_directories(noisefloor_layer_export SYSTEM PRIVATE ${cairo_INCLUDE_DIR})
  target_compile_definitions(noisefloor_layer_export PRIVATE NOISEFLOOR_HAS_CAIRO)
endif()
if(Protobuf_FOUND)
  target_link_libraries(noisefloor_layer_export PRIVATE protobuf::libprotobuf)
  target_compile_definitions(noisefloor_layer_export PRIVATE NOISEFLOOR_HAS_PROTOBUF)
endif()

# The layers make two shared libraries. The first has no LibTorch in it.
add_library(noisefloor_accounting SHARED)
target_link_libraries(noisefloor_accounting PRIVATE ${base_targets} ${accounting_targets})
add_library(noisefloor_engine SHARED)
foreach(name compute spec data nn privacy zoo training store export runs audit classroom)
  target_link_libraries(noisefloor_engine PRIVATE ${${name}_targets})
endforeach()
target_link_libraries(noisefloor_engine PUBLIC noisefloor_accounting
  "$<BUILD_INTERFACE:noisefloor_options;fmt::fmt;nlohmann_json::nlohmann_json;Threads::Threads>")
if(TARGET torch_cuda)
  add_library(noisefloor_kernels OBJECT compute/gpu/kernels_cuda.cu)
  target_include_directories(noisefloor_kernels PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_options(noisefloor_kernels PRIVATE --fmad=false --expt-relaxed-constexpr)
  target_link_libraries(noisefloor_engine PRIVATE noisefloor_kernels)
  target_link_libraries(noisefloor_layer_compute PRIVATE CUDA::cudart)
  target_compile_definitions(noisefloor_layer_compute PRIVATE NOISEFLOOR_CUDA)
endif()

# Once installed, NoisefloorConfig.cmake makes Noisefloor::engine from engine_library and LibTorch.
add_library(Noisefloor::accounting ALIAS noisefloor_accounting)
add_library(Noisefloor::engine ALIAS noisefloor_engine)
target_compile_features(noisefloor_accounting INTERFACE cxx_std_20)
set_target_properties(noisefloor_accounting PROPERTIES EXPORT_NAME accounting)
set_target_properties(noisefloor_engine PROPERTIES EXPORT_NAME engine_library)
install(TARGETS noisefloor_accounting noisefloor_engine EXPORT NoisefloorTargets LIBRARY RUNTIME
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})

# Only a process that is one of several workers loads this.
if(MPI_CXX_FOUND)
  file(GLOB mpi_sources CONFIGURE_DEPENDS runs/workers/mpi/*.cpp)
  add_library(noisefloor_mpi MODULE ${mpi_sources})
  target_link_libraries(noisefloor_mpi PRIVATE noisefloor_engine noisefloor_tensors MPI::MPI_CXX)
  noisefloor_optimise(noisefloor_mpi)
  noisefloor_compile_by_folder(noisefloor_mpi)
  if(TARGET torch_cuda AND nccl_INCLUDE_DIR AND nccl_LIBRARY)
    target_include_directories(noisefloor_mpi SYSTEM PRIVATE ${nccl_INCLUDE_DIR})
    target_link_libraries(noisefloor_mpi PRIVATE ${nccl_LIBRARY} CUDA::cudart)
    target_compile_definitions(noisefloor_mpi PRIVATE NOISEFLOOR_NCCL)
  endif()
  install(TARGETS noisefloor_mpi LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()
