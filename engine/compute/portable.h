#pragma once

// Marks arithmetic that is compiled for the CPU and for a GPU alike. Files that use it are compiled
// without fused multiply-adds, so that both round in the same places and give the same bits.
#if defined(__CUDACC__)
#define NOISEFLOOR_PORTABLE __host__ __device__ __forceinline__
#elif defined(__GNUC__)
#define NOISEFLOOR_PORTABLE [[gnu::always_inline]] inline
#else
#define NOISEFLOOR_PORTABLE inline
#endif
