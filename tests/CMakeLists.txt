find_package(Qt6 REQUIRED COMPONENTS Test)

# tests/engine has a folder for each of the engine's layers. There is one program for each top
# folder, since linking and precompiling are most of a test's cost. Each file
# NAME_test.cpp holds one Qt Test class, and is one CTest test.
function(noisefloor_add_tests folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "LINKS;PRECOMPILES")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  set(target ${folder}_tests)
  add_executable(${target} ${sources} support/main.cpp)
  set_target_properties(${target} PROPERTIES AUTOMOC ON RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(${target} PRIVATE noisefloor_engine Qt6::Test Qt6::Widgets ${arg_LINKS})
  target_compile_definitions(${target} PRIVATE NOISEFLOOR_SOURCE="${PROJECT_SOURCE_DIR}"
                             NOISEFLOOR_CLI="$<TARGET_FILE:noisefloor-cli>")
  target_precompile_headers(${target} PRIVATE support/testing.h ${arg_PRECOMPILES})
  if(NOT MSVC)
    target_compile_options(${target} PRIVATE -O0)
  endif()
  list(FILTER sources INCLUDE REGEX "_test\\.cpp$")
  foreach(source IN LISTS sources)
    get_filename_component(name ${source} NAME_WE)
    get_filename_component(place ${source} DIRECTORY)
    file(RELATIVE_PATH place ${CMAKE_CURRENT_SOURCE_DIR} ${place})
    add_test(NAME ${place}/${name} COMMAND ${target} ${name})
  endforeach()
  set_property(GLOBAL APPEND PROPERTY noisefloor_generated ${target}_autogen)
endfunction()

add_library(stand_in_gpu STATIC support/stand_in_gpu.cpp)
target_link_libraries(stand_in_gpu PRIVATE noisefloor_engine noisefloor_tensors)
if(NOT MSVC)
  target_compile_options(stand_in_gpu PRIVATE -O0)
endif()

noisefloor_add_tests(engine LINKS stand_in_gpu noisefloor_tensors ZLIB::ZLIB LibArchive::LibArchive
                     PRECOMPILES ${PROJECT_SOURCE_DIR}/engine/compute/tensor.h)
noisefloor_add_tests(ui LINKS noisefloor_ui stand_in_gpu PRECOMPILES <QtWidgets/QtWidgets>)
target_sources(ui_tests PRIVATE support/qt_handovers.cpp)
noisefloor_add_tests(app)
foreach(target app_tests engine_tests ui_tests)
  add_dependencies(${target} noisefloor-cli)
endforeach()
target_compile_definitions(app_tests PRIVATE NOISEFLOOR_MPIRUN="${MPIEXEC_EXECUTABLE}")
add_test(NAME tools/environment_test COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/environment_test.sh)
# These check imported models and the Python package against PyTorch.
foreach(name oracle operators refusals tasks runs package)
  add_test(NAME python/${name} COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/python/run.sh $<TARGET_FILE_DIR:noisefloor-cli>
           ${CMAKE_CURRENT_SOURCE_DIR}/python/test_${name}.py)
  set_tests_properties(python/${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900)
endforeach()

# The project's own parsers, built once more under the address sanitizer.
if(CMAKE_SYSTEM_NAME STREQUAL Linux AND NOT NOISEFLOOR_SANITIZER STREQUAL thread)
  file(GLOB parsers CONFIGURE_DEPENDS ../engine/data/readers/*.cpp)
  foreach(name base/cell base/currency base/date base/xml_reader data/arrays/cifar data/arrays/idx data/arrays/numpy
               data/arrays/raw_array data/files/format data/files/unpacked nn/safetensors)
    list(APPEND parsers ${PROJECT_SOURCE_DIR}/engine/${name}.cpp)
  endforeach()
  list(TRANSFORM parsers REPLACE "^(.+)$" "#include \"\\1\"\n")
  string(JOIN "" parsers ${parsers})
  file(CONFIGURE OUTPUT own_parsers.cpp CONTENT "${parsers}")
  add_executable(fuzz_parsers fuzz/parsers.cpp ${CMAKE_CURRENT_BINARY_DIR}/own_parsers.cpp)
  set_target_properties(fuzz_parsers PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_compile_options(fuzz_parsers PRIVATE -O0 -g1 -fsanitize=address -D_GLIBCXX_ASSERTIONS)
  target_link_options(fuzz_parsers PRIVATE -fsanitize=address)
  target_link_libraries(fuzz_parsers PRIVATE noisefloor_engine noisefloor_tensors EXPAT::EXPAT FastFloat::fast_float hwy::hwy
                        LibArchive::LibArchive external::date external::sqlite3 external::utf8proc)
  add_test(NAME fuzz/parsers COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/fuzz/run.sh $<TARGET_FILE:fuzz_parsers>)
  set_tests_properties(fuzz/parsers PROPERTIES SKIP_RETURN_CODE 77)
endif()

add_executable(custom_layer ${PROJECT_SOURCE_DIR}/examples/custom_layer.cpp)
target_link_libraries(custom_layer PRIVATE noisefloor_engine noisefloor_tensors)
add_test(NAME examples/custom_layer COMMAND custom_layer)

if(NOISEFLOOR_SANITIZER)
  set(sanitizing -DCMAKE_CXX_FLAGS=-fsanitize=${NOISEFLOOR_SANITIZER})
endif()
add_test(NAME examples/package
         COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/package_test.sh ${PROJECT_BINARY_DIR} "${CMAKE_PREFIX_PATH}"
                 -G ${CMAKE_GENERATOR} -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER} -DCMAKE_COMPILE_WARNING_AS_ERROR=ON
                 ${sanitizing})
# That test compiles them; this tells clang-tidy how.
add_library(package_examples OBJECT EXCLUDE_FROM_ALL ../examples/package/account.cpp ../examples/package/train.cpp)
target_link_libraries(package_examples PRIVATE noisefloor_engine noisefloor_tensors)
set_source_files_properties(../examples/package/account.cpp ../examples/package/train.cpp engine/runs/public_test.cpp
                            PROPERTIES INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR}/include)

add_executable(window_latency bench/window_latency.cpp)
target_link_libraries(window_latency PRIVATE noisefloor_ui)
add_executable(noise_speed bench/noise_speed.cpp)
target_link_libraries(noise_speed PRIVATE noisefloor_engine noisefloor_tensors)
add_executable(product_speed bench/product_speed.cpp)
target_link_libraries(product_speed PRIVATE noisefloor_engine noisefloor_tensors)
add_executable(word_pieces bench/word_pieces.cpp)
target_link_libraries(word_pieces PRIVATE noisefloor_engine)
add_executable(trials bench/trials.cpp)
target_link_libraries(trials PRIVATE noisefloor_engine noisefloor_tensors)
foreach(target custom_layer noise_speed product_speed trials window_latency word_pieces)
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  noisefloor_optimise(${target})
endforeach()

# clang-tidy reads the files that moc writes.
add_custom_target(lint-inputs)
get_property(generated GLOBAL PROPERTY noisefloor_generated)
add_dependencies(lint-inputs ${generated})
