#pragma once

// Highway compiles a file once for each instruction set. Only three are kept on x86, so that the
// build is quick. SVE and RVV are off because their vectors have no fixed size, so an array of them
// cannot hold a matrix tile.
#define HWY_DISABLED_TARGETS                                                                       \
  (HWY_SSSE3 | HWY_SSE4 | HWY_AVX3_DL | HWY_AVX3_ZEN4 | HWY_AVX3_SPR | HWY_AVX10_2 | HWY_ALL_SVE | \
   HWY_RVV)
