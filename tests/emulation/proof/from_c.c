#include "tests/emulation/proof/from_c.h"

#include <cublas_v2.h>
#include <dlfcn.h>

#define FIND(library, name) (__extension__(__typeof__(&(name))) dlsym(library, #name))

bool multiply_with_cublas(const float *a, const float *b, float *c, int m, int n, int k) {
  void *library = dlopen("libcublas.so.13", RTLD_NOW);
  cublasHandle_t handle = NULL;
  if (!library || FIND(library, cublasCreate_v2)(&handle) != CUBLAS_STATUS_SUCCESS) return false;
  const float one = 1, zero = 0;
  const cublasStatus_t status = FIND(library, cublasGemmEx)(
      handle, CUBLAS_OP_N, CUBLAS_OP_N, n, m, k, &one, b, CUDA_R_32F, n, a, CUDA_R_32F, k, &zero, c,
      CUDA_R_32F, n, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
  return FIND(library, cublasDestroy_v2)(handle) == CUBLAS_STATUS_SUCCESS &&
         status == CUBLAS_STATUS_SUCCESS;
}
