#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

#include "gpu/sort.h"

namespace {

// CUB reports the thread's last error as its own, even one that the caller or the caller's
// allocator has dealt with. A device that is lost says so again.
template <typename Call>
vlx_status call_cub(const char *name, const Call &call, void *storage, size_t &bytes) {
  (void)cudaGetLastError();
  return vlx_gpu_check(call(storage, bytes), name);
}

// `call` asks how much storage it needs when given none, as CUB's functions do.
template <typename Call>
vlx_status run_with_storage(const vlx_queue *queue, const char *name, const Call &call) {
  int callers = 0;
  VLX_TRY(vlx_gpu_enter(queue->context, &callers));
  size_t bytes = 0;
  vlx_status status = call_cub(name, call, nullptr, bytes);
  if (status == VLX_OK) {
    char *storage = VLX_SCRATCH(queue->arena, char, bytes);
    status = storage ? call_cub(name, call, storage, bytes) : queue->arena->status;
    vlx_arena_give(queue->arena, storage);
  }
  return vlx_gpu_leave(queue->context, callers, status);
}

constexpr size_t FIXED_STORAGE_BYTES = 64 << 10;

}  // namespace

vlx_status vlx_gpu_sort(const vlx_queue *queue, const uint64_t *from, uint64_t *to, int32_t count,
                        int32_t begin_bit, int32_t end_bit) {
  if (count <= 1 || begin_bit == end_bit)
    return vlx_gpu_copy(queue, to, from, count * sizeof *from);
  return run_with_storage(queue, "cub::DeviceRadixSort", [&](void *storage, size_t &bytes) {
    return cub::DeviceRadixSort::SortKeys(storage, bytes, from, to, count, begin_bit, end_bit,
                                          vlx_gpu_stream(queue));
  });
}

vlx_status vlx_gpu_scan(const vlx_queue *queue, const int32_t *from, int32_t *to, int64_t count) {
  if (count == 0) return VLX_OK;
  return run_with_storage(queue, "cub::DeviceScan", [&](void *storage, size_t &bytes) {
    return cub::DeviceScan::ExclusiveSum(storage, bytes, from, to, count, vlx_gpu_stream(queue));
  });
}

// A second buffer of keys, and 256 counters for each tile of a thousand keys or more.
size_t vlx_gpu_sort_footprint(int32_t count) {
  return vlx_arena_footprint((sizeof(uint64_t) + 2) * count + FIXED_STORAGE_BYTES);
}

// A few words for each tile.
size_t vlx_gpu_scan_footprint(int64_t count) {
  return vlx_arena_footprint(count / 8 + FIXED_STORAGE_BYTES);
}
