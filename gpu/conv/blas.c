#include "gpu/conv/blas.h"

#include <cublas_v2.h>
#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

#include "gpu/device.h"

#define QUOTE(text) #text
#define QUOTE_EXPANDED(macro) QUOTE(macro)
#define LIBRARY_FILE "libcublas.so." QUOTE_EXPANDED(CUBLAS_VER_MAJOR)

typedef struct blas {
  void *file;
  cublasHandle_t handle;
  pthread_mutex_t mutex;  // The handle has one stream and one workspace at a time.
  __typeof__(cublasCreate) *create;
  __typeof__(cublasDestroy) *destroy;
  __typeof__(cublasSetStream) *set_stream;
  __typeof__(cublasSetWorkspace) *set_workspace;
  __typeof__(cublasGemmEx) *gemm;
  __typeof__(cublasGetStatusName) *status_name;
} blas;

static vlx_status find(const blas *self, const char *name, void *function) {
  const void *address = dlsym(self->file, name);
  if (!address) return VLX_FAIL(VLX_ERROR_UNSUPPORTED, LIBRARY_FILE " has no %s", name);
  memcpy(function, &address, sizeof address);
  return VLX_OK;
}

static vlx_status check(const blas *self, cublasStatus_t status, const char *call) {
  if (status == CUBLAS_STATUS_SUCCESS) return VLX_OK;
  return VLX_FAIL(status == CUBLAS_STATUS_ALLOC_FAILED ? VLX_ERROR_MEMORY : VLX_ERROR_DEVICE,
                  "%s failed: %s", call, self->status_name(status));
}

static vlx_status open_library(const vlx_context *context, blas *self) {
  // It stays mapped, since it leaves handlers with the driver.
  self->file = dlopen(LIBRARY_FILE, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  if (!self->file) {
    return VLX_FAIL(VLX_ERROR_UNSUPPORTED,
                    "the GEMM algorithm needs cuBLAS, which the fused one does not: %s", dlerror());
  }
  // The header's macros give the names their versions.
  VLX_TRY(find(self, QUOTE_EXPANDED(cublasCreate), &self->create));
  VLX_TRY(find(self, QUOTE_EXPANDED(cublasDestroy), &self->destroy));
  VLX_TRY(find(self, QUOTE_EXPANDED(cublasSetStream), &self->set_stream));
  VLX_TRY(find(self, QUOTE_EXPANDED(cublasSetWorkspace), &self->set_workspace));
  VLX_TRY(find(self, QUOTE_EXPANDED(cublasGemmEx), &self->gemm));
  VLX_TRY(find(self, QUOTE_EXPANDED(cublasGetStatusName), &self->status_name));
  int callers = 0;
  VLX_TRY(vlx_gpu_enter(context, &callers));
  cublasHandle_t handle = NULL;
  const vlx_status status = check(self, self->create(&handle), "cublasCreate");
  if (status == VLX_OK) self->handle = handle;
  return vlx_gpu_leave(context, callers, status);
}

static void close_library(const vlx_context *context, void *library) {
  blas *self = library;
  if (self->handle) {
    const int callers = vlx_gpu_enter_quietly(context);
    (void)self->destroy(self->handle);  // There is no one to tell.
    vlx_gpu_leave_quietly(context, callers);
  }
  if (self->file) dlclose(self->file);
  pthread_mutex_destroy(&self->mutex);
  vlx_release(&context->allocator, self);
}

static blas *library_of(const vlx_context *context) {
  return __atomic_load_n(&vlx_gpu_device_of(context)->library, __ATOMIC_ACQUIRE);
}

vlx_status vlx_blas_load(const vlx_context *context) {
  if (library_of(context)) return VLX_OK;
  blas *self = vlx_allocate(&context->allocator, sizeof *self);
  if (!self) return VLX_ERROR_MEMORY;
  *self = (blas){.mutex = PTHREAD_MUTEX_INITIALIZER};
  const vlx_status status = open_library(context, self);

  vlx_gpu_device *device = vlx_gpu_device_of(context);
  void *none = NULL;
  if (status == VLX_OK && __atomic_compare_exchange_n(&device->library, &none, self, false,
                                                      __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)) {
    device->close_library = close_library;
  } else {
    close_library(context, self);
  }
  return status;
}

static vlx_status multiply(const blas *self, const vlx_queue *queue, const vlx_blas_product *job) {
  const vlx_precision precision = queue->context->options.precision;
  const cudaDataType type = precision == VLX_PRECISION_F16    ? CUDA_R_16F
                            : precision == VLX_PRECISION_BF16 ? CUDA_R_16BF
                                                              : CUDA_R_32F;
  const cublasComputeType_t compute =
      precision == VLX_PRECISION_TF32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
  const float one = 1;
  const float kept = job->adds ? 1 : 0;
  // In this order: setting the stream forgets the workspace.
  VLX_TRY(check(self, self->set_stream(self->handle, vlx_gpu_stream(queue)), "cublasSetStream"));
  VLX_TRY(check(self, self->set_workspace(self->handle, job->workspace, VLX_BLAS_WORKSPACE_BYTES),
                "cublasSetWorkspace"));
  // cuBLAS reads by columns, so it sees each matrix transposed, and the factors swap.
  return check(self,
               self->gemm(self->handle, CUBLAS_OP_N, CUBLAS_OP_N, job->width, job->rows, job->depth,
                          &one, job->right, type, job->width, job->left, type, job->depth, &kept,
                          job->sums, CUDA_R_32F, job->width, compute, CUBLAS_GEMM_DEFAULT),
               "cublasGemmEx");
}

vlx_status vlx_blas_multiply(const vlx_queue *queue, const vlx_blas_product *product) {
  blas *self = library_of(queue->context);
  int callers = 0;
  VLX_TRY(vlx_gpu_enter(queue->context, &callers));
  pthread_mutex_lock(&self->mutex);
  const vlx_status status = multiply(self, queue, product);
  pthread_mutex_unlock(&self->mutex);
  return vlx_gpu_leave(queue->context, callers, status);
}
