# Noisefloor::accounting is the accountants, with no LibTorch. Noisefloor::engine adds training on tensors, and is
# there if LibTorch is found; that must be the LibTorch which Noisefloor was built with.
include(${CMAKE_CURRENT_LIST_DIR}/NoisefloorTargets.cmake)

find_package(Torch QUIET)
if(Torch_FOUND AND NOT TARGET Noisefloor::engine)
  add_library(Noisefloor::engine INTERFACE IMPORTED)
  target_link_libraries(Noisefloor::engine INTERFACE Noisefloor::engine_library ${TORCH_LIBRARIES})
endif()
