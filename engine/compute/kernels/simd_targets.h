#pragma once

// Highway compiles a file once for each instruction set. Only three are kept on x86, so that the
// build is quick. SVE and RVV are off because their vectors have no fixed size, so an array of them
// cannot hold a matrix tile.
// A file that multiplies in bfloat16 adds the first set that has an instruction for it.
#ifdef NOISEFLOOR_WITH_BFLOAT16
#define NOISEFLOOR_UNUSED_TARGET 0
#else
#define NOISEFLOOR_UNUSED_TARGET HWY_AVX3_ZEN4
#endif
#define HWY_DISABLED_TARGETS                                                                    \
  (HWY_SSSE3 | HWY_SSE4 | HWY_AVX3_DL | NOISEFLOOR_UNUSED_TARGET | HWY_AVX3_SPR | HWY_AVX10_2 | \
   HWY_ALL_SVE | HWY_RVV)
