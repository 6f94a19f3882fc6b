#include "gpu/attach.h"

#include "gpu/memory.h"
#include "gpu/ops.h"
#include "gpu/queue.h"
#include "gpu/replay.h"

enum { OLDEST_CAPABILITY = 80 };

static vlx_status count_devices(int *count) {
  const cudaError_t error = cudaGetDeviceCount(count);
  vlx_gpu_dismiss(error);
  if (error == cudaErrorInsufficientDriver) {
    return VLX_FAIL(VLX_ERROR_UNSUPPORTED,
                    "CUDA cannot be used: there is no NVIDIA driver, or it is older than CUDA %d",
                    CUDART_VERSION / 1000);
  }
  if (error == cudaErrorNoDevice || (error == cudaSuccess && *count == 0))
    return VLX_FAIL(VLX_ERROR_UNSUPPORTED, "CUDA cannot be used: the driver finds no device");
  if (error == cudaSuccess) return VLX_OK;
  return VLX_FAIL(VLX_ERROR_UNSUPPORTED, "CUDA cannot be used: %s", cudaGetErrorString(error));
}

static vlx_status ask(int index, enum cudaDeviceAttr attribute, int32_t *value) {
  return vlx_gpu_check(cudaDeviceGetAttribute(value, attribute, index), "cudaDeviceGetAttribute");
}

static vlx_status describe(int32_t index, vlx_gpu_device *device) {
  int count = 0;
  VLX_TRY(count_devices(&count));
  VLX_REQUIRE(index >= 0 && index < count, "there is no CUDA device %d; the last is %d", index,
              count - 1);
  int32_t major = 0;
  int32_t minor = 0;
  VLX_TRY(ask(index, cudaDevAttrComputeCapabilityMajor, &major));
  VLX_TRY(ask(index, cudaDevAttrComputeCapabilityMinor, &minor));
  *device = (vlx_gpu_device){.index = index, .capability = 10 * major + minor};
  if (device->capability < OLDEST_CAPABILITY) {
    return VLX_FAIL(VLX_ERROR_UNSUPPORTED, "CUDA device %d is sm_%d; voxlace needs sm_%d or later",
                    index, device->capability, OLDEST_CAPABILITY);
  }
  VLX_TRY(ask(index, cudaDevAttrMultiProcessorCount, &device->multiprocessors));
  return ask(index, cudaDevAttrMaxSharedMemoryPerBlockOptin, &device->shared_bytes);
}

static vlx_status clear(const vlx_queue *queue, void *memory, size_t bytes) {
  return vlx_gpu_fill(queue, memory, 0, bytes);
}

static void detach(vlx_context *context) {
  vlx_gpu_device *device = vlx_gpu_device_of(context);
  if (device->close_library) device->close_library(context, device->library);
  vlx_release(&context->allocator, device);
}

vlx_status vlx_gpu_attach(vlx_context *context) {
  vlx_gpu_device found;
  VLX_TRY(describe(context->options.device_index, &found));
  vlx_gpu_device *device = vlx_allocate(&context->allocator, sizeof *device);
  if (!device) return VLX_ERROR_MEMORY;
  *device = found;
  context->detach = detach;
  context->backend = (vlx_backend){
      .version = VLX_BACKEND_VERSION,
      .name = "cuda",
      .user = device,
      .open = vlx_gpu_open,
      .close = vlx_gpu_close,
      .copy = vlx_gpu_copy,
      .clear = clear,
      .wait = vlx_gpu_wait,
      .upload = vlx_gpu_upload,
      .release = vlx_gpu_release,
      .run_frame = vlx_gpu_run_frame,
      .forget_frame = vlx_gpu_forget_frame,
      .coords = &vlx_gpu_coords_ops,
      .kernel_maps = &vlx_gpu_kernel_map_ops,
      .voxelize = &vlx_gpu_voxelize_ops,
      .features = &vlx_gpu_feature_ops,
      .routes = &vlx_gpu_route_ops,
      .pointwise = &vlx_gpu_pointwise_ops,
      .planes = &vlx_gpu_plane_ops,
      .boxes = &vlx_gpu_box_ops,
      .heads = &vlx_gpu_head_ops,
      .check_array = vlx_gpu_check_array,
  };
  return VLX_OK;
}
