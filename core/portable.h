// Marks for code that more than one compiler or instruction set builds.
#ifndef VOXLACE_CORE_PORTABLE_H
#define VOXLACE_CORE_PORTABLE_H

// Scalar logic that every device needs, written once. It must be valid C17 and valid CUDA C++.
#ifdef __CUDACC__
#define VLX_SHARED static inline __host__ __device__
#else
#define VLX_SHARED static inline
#endif

// For a body whose constant arguments must be folded into each caller.
#define VLX_ALWAYS_INLINE static inline __attribute__((always_inline))

#endif
