# Declares the engine's layers. tools/layers.py checks every #include against what is declared here.

set(NOISEFLOOR_LAYERS_FILE ${PROJECT_BINARY_DIR}/layers.txt)
file(WRITE ${NOISEFLOOR_LAYERS_FILE} "")

# What code that handles tensors links. ui/ and app/ do not.
add_library(noisefloor_tensors INTERFACE)
target_link_libraries(noisefloor_tensors INTERFACE fmt::fmt ${TORCH_LIBRARIES} OpenMP::OpenMP_CXX)

# noisefloor_layer(NAME USES layer... LINKS library... [TENSORS] [LEVEL flag] [HOT regex])
#
# Makes the target noisefloor_layer_NAME from the sources under engine/NAME/.
#   USES     The layers whose headers it may include. Each must be declared before it.
#   LINKS    Outside libraries, beside fmt and nlohmann/json.
#   TENSORS  It may include LibTorch. All such layers share one precompiled header.
#   LEVEL    Its optimisation in a release build. The default, -O1, compiles in half the time of -O2.
#   HOT      The sources that run for every cell, record or weight. They are compiled apart, at -O2.
function(noisefloor_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "TENSORS" "LEVEL;HOT" "USES;LINKS")
  list(JOIN arg_USES " " uses)
  file(APPEND ${NOISEFLOOR_LAYERS_FILE} "${name}: ${uses}\n")
  foreach(used IN LISTS arg_USES)
    if(NOT TARGET noisefloor_layer_${used})
      message(FATAL_ERROR "The layer ${name} uses ${used}, which is not below it.")
    endif()
  endforeach()

  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${name}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/(mpi|${NOISEFLOOR_OTHER_SYSTEM})/")
  set(target noisefloor_layer_${name})
  set(targets ${target})
  if(arg_HOT)
    set(hot_sources ${sources})
    list(FILTER hot_sources INCLUDE REGEX "${arg_HOT}")
    list(REMOVE_ITEM sources ${hot_sources})
    add_library(${target}_hot OBJECT ${hot_sources})
    list(APPEND targets ${target}_hot)
  endif()
  add_library(${target} OBJECT ${sources})
  noisefloor_optimise(${target} ${arg_LEVEL})

  foreach(one IN LISTS targets)
    target_link_libraries(${one} PUBLIC noisefloor_options fmt::fmt nlohmann_json::nlohmann_json
                          PRIVATE ${arg_LINKS} $<$<BOOL:${arg_TENSORS}>:noisefloor_tensors>)
    noisefloor_compile_by_folder(${one})
  endforeach()
  if(arg_TENSORS)
    target_precompile_headers(${target} REUSE_FROM noisefloor_tensor_headers)
  endif()
  set(${name}_targets ${targets} PARENT_SCOPE)
endfunction()
