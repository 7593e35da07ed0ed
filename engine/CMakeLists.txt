# The engine is one shared library, from two sets of sources: those that see LibTorch, and those that
# do not and compile several times as fast.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/engine/workers/mpi/[^/]*$")
if(WIN32)
  list(FILTER sources EXCLUDE REGEX "/engine/(platform/posix/|workers/relay)[^/]*$")
else()
  list(FILTER sources EXCLUDE REGEX "/engine/platform/windows/[^/]*$")
endif()
set(plain_sources ${sources})
string(JOIN "|" plain_pattern
  "accounting/" "privacy/" "platform/[a-z]+/" "audit/(lower_bound|roc)" "classroom/(claim|lesson|measures|points|scene|two_worlds)"
  "workers/(relay|team)" "export/" "workspace/" "sweeps/sweep(_outcome)?\\." "base/[^b]" "base/b(undle|yte)" "random/stream" "kernels/simd" "gpu/kernels" "layers/layer_type"
  "data/(catalogue|description|folders|format|holdout|identity|label_set|persons|preparation|arrays/array_census|images/image_file)"
  "data/table/([^t]|te|table(_survey|_census)?\\.)"
  "pretrained/(architectures|config|expected_time|hub\\.|source|tuning|word_piece)" "models/(presets|architectures|layer_edits)"
  "training/(changes|experiment|forecast|release|run_plan|settings|step_gate)")
set(plain_pattern "/engine/(${plain_pattern})[^/]*$")
list(FILTER plain_sources INCLUDE REGEX "${plain_pattern}")
list(REMOVE_ITEM sources ${plain_sources})

add_library(noisefloor_engine_plain OBJECT ${plain_sources})
target_link_libraries(noisefloor_engine_plain
  PUBLIC noisefloor_options fmt::fmt nlohmann_json::nlohmann_json
  PRIVATE Eigen3::Eigen FastFloat::fast_float hwy::hwy ZLIB::ZLIB CURL::libcurl EXPAT::EXPAT OpenSSL::Crypto PNG::PNG
          external::sqlite3
          external::exif external::sodium external::turbojpeg external::utf8proc external::zip ${CMAKE_DL_LIBS})
target_include_directories(noisefloor_engine_plain SYSTEM PRIVATE ${BOOST_MATH_INCLUDE_DIR})
file(RELATIVE_PATH resources_from_library /${NOISEFLOOR_ENGINE_DIR} /${NOISEFLOOR_RESOURCE_DIR})
set_source_files_properties(base/files.cpp PROPERTIES COMPILE_DEFINITIONS
                            NOISEFLOOR_RESOURCES_FROM_LIBRARY="${resources_from_library}")
file(RELATIVE_PATH cli_from_library /${CMAKE_INSTALL_LIBDIR} /${CMAKE_INSTALL_BINDIR}/noisefloor-cli)
set_source_files_properties(workers/relay.cpp PROPERTIES COMPILE_DEFINITIONS
  "NOISEFLOOR_CLI_FROM_LIBRARY=\"${cli_from_library}\";NOISEFLOOR_MPIRUN=\"${MPIEXEC_EXECUTABLE}\"")
set_source_files_properties(workers/team.cpp PROPERTIES COMPILE_DEFINITIONS
  NOISEFLOOR_MPI_LIBRARY="${CMAKE_SHARED_MODULE_PREFIX}noisefloor_mpi${CMAKE_SHARED_MODULE_SUFFIX}")
if(cairo_INCLUDE_DIR AND cairo_LIBRARY)
  target_link_libraries(noisefloor_engine_plain PRIVATE ${cairo_LIBRARY})
  set_source_files_properties(export/report_pdf.cpp PROPERTIES COMPILE_DEFINITIONS NOISEFLOOR_HAS_CAIRO
                              INCLUDE_DIRECTORIES ${cairo_INCLUDE_DIR})
endif()
# These spend their time waiting for the disk, and compile in half the time without inlining.
file(GLOB waiting_sources CONFIGURE_DEPENDS export/*.cpp workers/relay*.cpp workspace/*.cpp)
if(NOT MSVC)
  set_source_files_properties(${waiting_sources} pretrained/architectures.cpp pretrained/config.cpp pretrained/hub.cpp
                              pretrained/source.cpp sweeps/sweep.cpp training/settings.cpp classroom/lesson.cpp
                              classroom/measures.cpp classroom/scene.cpp PROPERTIES COMPILE_OPTIONS -Og)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # These run for every cell of a table, and need their small functions inlined.
  set_source_files_properties(data/table/cell.cpp data/table/column.cpp data/table/csv.cpp data/table/table.cpp
                              data/table/column_census.cpp data/table/table_census.cpp
                              data/table/table_data.cpp privacy/noisy_scale.cpp
                              PROPERTIES COMPILE_OPTIONS "-O3;-fno-semantic-interposition" SKIP_PRECOMPILE_HEADERS ON)
  # No coefficient of the FFT is infinite, so its complex products need no check for that.
  set_source_files_properties(accounting/composition.cpp PROPERTIES COMPILE_OPTIONS -fcx-limited-range)
endif()

# The arithmetic that a GPU shares must round as it does there: no fused multiply-adds.
if(NOT MSVC)
  set_source_files_properties(kernels/simd_step.cpp gpu/kernels_host.cpp PROPERTIES COMPILE_OPTIONS
                              "-O3;-ffp-contract=off;-fno-math-errno;-fopenmp-simd")
endif()

# What code that handles tensors links. ui/ and app/ do not.
add_library(noisefloor_tensors INTERFACE)
target_link_libraries(noisefloor_tensors INTERFACE fmt::fmt ${TORCH_LIBRARIES} OpenMP::OpenMP_CXX)

add_library(noisefloor_engine SHARED ${sources})
target_link_libraries(noisefloor_engine
  PUBLIC "$<BUILD_INTERFACE:noisefloor_options;fmt::fmt;nlohmann_json::nlohmann_json;Threads::Threads>"
  PRIVATE noisefloor_engine_plain noisefloor_tensors external::sodium)
target_precompile_headers(noisefloor_engine PRIVATE base/tensor.h <nlohmann/json.hpp> <fmt/format.h>
                          <fmt/ranges.h> <filesystem>)
noisefloor_quick_to_compile(noisefloor_engine)
if(TARGET torch_cuda)
  add_library(noisefloor_kernels OBJECT gpu/kernels_cuda.cu)
  target_include_directories(noisefloor_kernels PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_options(noisefloor_kernels PRIVATE --fmad=false --expt-relaxed-constexpr)
  target_link_libraries(noisefloor_engine PRIVATE noisefloor_kernels CUDA::cudart)
  target_compile_definitions(noisefloor_engine PRIVATE NOISEFLOOR_CUDA)
endif()
add_library(Noisefloor::engine ALIAS noisefloor_engine)
set_source_files_properties(accounting/public_interface.cpp training/public_interface.cpp PROPERTIES
                            INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR}/include)
# Installed, the library by itself is Noisefloor::accounting; NoisefloorConfig.cmake adds LibTorch to it.
target_compile_features(noisefloor_engine INTERFACE cxx_std_20)
set_target_properties(noisefloor_engine PROPERTIES EXPORT_NAME accounting)
install(TARGETS noisefloor_engine EXPORT NoisefloorTargets LIBRARY RUNTIME
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})

# Only a process that is one of several workers loads this.
if(MPI_CXX_FOUND)
  add_library(noisefloor_mpi MODULE workers/mpi/gpu_links.cpp workers/mpi/heartbeat.cpp workers/mpi/mpi_team.cpp)
  target_link_libraries(noisefloor_mpi PRIVATE noisefloor_engine noisefloor_tensors MPI::MPI_CXX)
  noisefloor_quick_to_compile(noisefloor_mpi)
  if(TARGET torch_cuda AND nccl_INCLUDE_DIR AND nccl_LIBRARY)
    target_include_directories(noisefloor_mpi SYSTEM PRIVATE ${nccl_INCLUDE_DIR})
    target_link_libraries(noisefloor_mpi PRIVATE ${nccl_LIBRARY} CUDA::cudart)
    target_compile_definitions(noisefloor_mpi PRIVATE NOISEFLOOR_NCCL)
  endif()
  install(TARGETS noisefloor_mpi LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()
