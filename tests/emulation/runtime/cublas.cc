// cuBLAS's GEMM, and the library that dlopen finds: the linker sends dlopen, dlsym and dlclose
// here.
#include <cublas_v2.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <emulation/ptx.h>

#include "tests/emulation/runtime/stream.h"

namespace vlx::emulation {
namespace {

struct Context {
  cudaStream_t stream;
  bool allows_tf32;
  Span workspace;
};

Registry<cublasHandle_t, Context> contexts;
char library;  // Its address is dlopen's handle.

// Column-major, as all of cuBLAS's are.
struct Matrix {
  const void *items;
  cudaDataType type;
  size_t pitch;
  bool transposed;
  size_t rows, columns;  // After transposing.

  size_t index(size_t row, size_t column) const {
    return transposed ? row * pitch + column : column * pitch + row;
  }

  bool has_valid_pitch() const {
    return pitch >= std::max<size_t>(1, transposed ? columns : rows) && pitch <= INT32_MAX;
  }

  void check_bounds() const {
    if (rows == 0 || columns == 0) return;
    const Allocation *allocation = find_allocation(items);
    const size_t bytes = (index(rows - 1, columns - 1) + 1) * (type == CUDA_R_32F ? 4 : 2);
    if (!allocation || !allocation->holds(items, bytes)) {
      fault("out of bounds, or host memory: cuBLAS was given %zu bytes at %p", bytes, items);
    }
  }

  float get(size_t row, size_t column) const {
    const size_t at = index(row, column);
    if (type == CUDA_R_16F) return static_cast<const __half *>(items)[at];
    if (type == CUDA_R_16BF) return static_cast<const __nv_bfloat16 *>(items)[at];
    return static_cast<const float *>(items)[at];
  }

  void set(size_t row, size_t column, float value) const {
    void *to = const_cast<void *>(items);
    if (type == CUDA_R_16F) static_cast<__half *>(to)[index(row, column)] = value;
    if (type == CUDA_R_16BF) static_cast<__nv_bfloat16 *>(to)[index(row, column)] = value;
    if (type == CUDA_R_32F) static_cast<float *>(to)[index(row, column)] = value;
  }
};

struct Gemm {
  Matrix a, b, c;
  float alpha, beta;
  cublasComputeType_t compute;

  float rounded(float value) const {
    if (compute == CUBLAS_COMPUTE_32F_FAST_TF32) return __uint_as_float(ptx::to_tf32(value));
    if (compute == CUBLAS_COMPUTE_32F_FAST_16F) return __half(value);
    if (compute == CUBLAS_COMPUTE_32F_FAST_16BF) return __nv_bfloat16(value);
    return value;
  }

  void run() const {
    for (const Matrix &matrix : {a, b, c}) matrix.check_bounds();
    std::vector<float> left, sums;
    for (size_t k = 0; k < a.columns; k++) {
      for (size_t row = 0; row < a.rows; row++) left.push_back(rounded(a.get(row, k)));
    }
    for (size_t column = 0; column < c.columns; column++) {
      sums.assign(c.rows, 0);
      // Backwards, so that no test comes to rely on the CPU's order of summation.
      for (size_t k = a.columns; k-- > 0;) {
        const float right = rounded(b.get(k, column));
        for (size_t row = 0; row < c.rows; row++) sums[row] += left[k * c.rows + row] * right;
      }
      for (size_t row = 0; row < c.rows; row++) {
        c.set(row, column, alpha * sums[row] + (beta == 0 ? 0 : beta * c.get(row, column)));
      }
    }
  }
};

cublasStatus_t call_cublas(cublasHandle_t handle,
                           const std::function<cublasStatus_t(Context &)> &body,
                           Failure failure = Failure::kInstead) {
  cublasStatus_t status = CUBLAS_STATUS_NOT_INITIALIZED;
  const auto with_context = [&] {
    if (const auto context = contexts.find(handle)) status = body(*context);
    return cudaSuccess;
  };
  return call(with_context, failure) ? CUBLAS_STATUS_EXECUTION_FAILED : status;
}

}  // namespace

extern "C" {

cublasStatus_t cublasCreate_v2(cublasHandle_t *handle) {
  const auto create = [&] {
    if (const cudaError_t error = refuse_if_capturing()) return error;  // It allocates.
    *handle = contexts.add(std::make_shared<Context>());
    return cudaSuccess;
  };
  return call(create) ? CUBLAS_STATUS_NOT_INITIALIZED : CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy_v2(cublasHandle_t handle) {
  const auto destroy = [&](Context &) {
    wait_for_device();
    contexts.remove(handle);
    return CUBLAS_STATUS_SUCCESS;
  };
  return call_cublas(handle, destroy, Failure::kAfterwards);
}

cublasStatus_t cublasSetStream_v2(cublasHandle_t handle, cudaStream_t stream) {
  return call_cublas(handle, [&](Context &context) {
    context.stream = stream;
    context.workspace = {};  // As documented, this returns to the default workspace.
    return CUBLAS_STATUS_SUCCESS;
  });
}

cublasStatus_t cublasSetWorkspace_v2(cublasHandle_t handle, void *workspace, size_t bytes) {
  return call_cublas(handle, [&](Context &context) {
    if (reinterpret_cast<uintptr_t>(workspace) % 256 != 0) return CUBLAS_STATUS_INVALID_VALUE;
    context.workspace = {static_cast<char *>(workspace), bytes};
    return CUBLAS_STATUS_SUCCESS;
  });
}

cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode) {
  return call_cublas(handle, [&](Context &context) {
    context.allows_tf32 =
        (mode & ~CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION) == CUBLAS_TF32_TENSOR_OP_MATH;
    return CUBLAS_STATUS_SUCCESS;
  });
}

cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t a_operation,
                            cublasOperation_t b_operation, int m, int n, int k, const void *alpha,
                            const void *a, cudaDataType a_type, int lda, const void *b,
                            cudaDataType b_type, int ldb, const void *beta, void *c,
                            cudaDataType c_type, int ldc, cublasComputeType_t compute_type,
                            cublasGemmAlgo_t /*algorithm*/) {
  const auto matrix = [](const void *items, cudaDataType type, size_t pitch,
                         cublasOperation_t operation, size_t rows, size_t columns) {
    return Matrix{items, type, pitch, operation != CUBLAS_OP_N, rows, columns};
  };
  return call_cublas(handle, [&](Context &context) {
    const bool is_fast = compute_type > CUBLAS_COMPUTE_32F_PEDANTIC;
    const bool may_use_tf32 = context.allows_tf32 && compute_type == CUBLAS_COMPUTE_32F;
    const Gemm gemm = {matrix(a, a_type, lda, a_operation, m, k),
                       matrix(b, b_type, ldb, b_operation, k, n),
                       matrix(c, c_type, ldc, CUBLAS_OP_N, m, n),
                       *static_cast<const float *>(alpha),
                       *static_cast<const float *>(beta),
                       may_use_tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : compute_type};
    if (m < 0 || n < 0 || k < 0 || !gemm.a.has_valid_pitch() || !gemm.b.has_valid_pitch() ||
        !gemm.c.has_valid_pitch()) {
      return CUBLAS_STATUS_INVALID_VALUE;
    }
    if (a_type != b_type || (c_type != a_type && c_type != CUDA_R_32F) ||
        (is_fast && a_type != CUDA_R_32F)) {
      return CUBLAS_STATUS_NOT_SUPPORTED;
    }
    const auto work = [gemm, workspace = context.workspace] {
      poison(workspace.begin, std::min<size_t>(workspace.bytes, 4096));
      gemm.run();
    };
    const auto stream = find_stream(context.stream);
    return stream && !enqueue_launch(*stream, work) ? CUBLAS_STATUS_SUCCESS
                                                    : CUBLAS_STATUS_EXECUTION_FAILED;
  });
}

const char *cublasGetStatusName(cublasStatus_t status) {
#define VLX_STATUS(name) \
  case name:             \
    return #name
  switch (status) {
    VLX_STATUS(CUBLAS_STATUS_SUCCESS);
    VLX_STATUS(CUBLAS_STATUS_NOT_INITIALIZED);
    VLX_STATUS(CUBLAS_STATUS_ALLOC_FAILED);
    VLX_STATUS(CUBLAS_STATUS_INVALID_VALUE);
    VLX_STATUS(CUBLAS_STATUS_EXECUTION_FAILED);
    VLX_STATUS(CUBLAS_STATUS_NOT_SUPPORTED);
  }
  return "<unknown>";
}

const char *cublasGetStatusString(cublasStatus_t status) { return cublasGetStatusName(status); }

void *__real_dlopen(const char *path, int flags);
void *__real_dlsym(void *handle, const char *name);
int __real_dlclose(void *handle);

void *__wrap_dlopen(const char *path, int flags) {
  if (!path || !strstr(path, "libcublas.so")) return __real_dlopen(path, flags);
  const std::lock_guard lock(runtime_mutex);
  // A real failure gives dlerror its message.
  return machine.has_cublas ? &library : __real_dlopen("libcublas.so.absent", flags);
}

void *__wrap_dlsym(void *handle, const char *name) {
  if (handle != &library) return __real_dlsym(handle, name);
#define VLX_EXPORT(function) \
  if (strcmp(name, #function) == 0) return reinterpret_cast<void *>(function)
  VLX_EXPORT(cublasCreate_v2);
  VLX_EXPORT(cublasDestroy_v2);
  VLX_EXPORT(cublasSetStream_v2);
  VLX_EXPORT(cublasSetWorkspace_v2);
  VLX_EXPORT(cublasSetMathMode);
  VLX_EXPORT(cublasGemmEx);
  VLX_EXPORT(cublasGetStatusName);
  VLX_EXPORT(cublasGetStatusString);
  fault("%s is not exported by cuBLAS, or not emulated", name);
}

int __wrap_dlclose(void *handle) { return handle == &library ? 0 : __real_dlclose(handle); }

}  // extern "C"

}  // namespace vlx::emulation
