// cuBLAS, which is loaded by the first layer that needs it: it is large, and the default needs
// none.
#ifndef VOXLACE_GPU_CONV_BLAS_H
#define VOXLACE_GPU_CONV_BLAS_H

#include "gpu/c_api.h"

VLX_C_BEGIN

enum { VLX_BLAS_ALIGNMENT = 256, VLX_BLAS_WORKSPACE_BYTES = 4 << 20 };

// sums [rows][width] = left [rows][depth] * right [depth][width], with both factors in the
// context's precision. With `adds`, += instead.
typedef struct vlx_blas_product {
  int32_t rows;
  int32_t depth;
  int32_t width;
  const void *left;
  const void *right;
  float *sums;
  bool adds;
  void *workspace;  // With one of ours, cuBLAS allocates nothing, and so can be recorded.
} vlx_blas_product;

// Does nothing if the context has the library. Threads may call both at once.
vlx_status vlx_blas_load(const vlx_context *context);
vlx_status vlx_blas_multiply(const vlx_queue *queue, const vlx_blas_product *product);

// Scratch that is aligned for cuBLAS, or NULL.
static inline void *vlx_blas_scratch(vlx_arena *arena, size_t bytes) {
  char *block = VLX_SCRATCH(arena, char, bytes + VLX_BLAS_ALIGNMENT);
  return block ? block + -(uintptr_t)block % VLX_BLAS_ALIGNMENT : NULL;
}

VLX_C_END

#endif
