// Device memory, pinned memory and pools. A pool never hands out an address again.
#include <algorithm>

#include "tests/emulation/runtime/stream.h"

namespace vlx::emulation {
namespace {

Registry<cudaMemPool_t, int> pools;  // A pool is only its device.
auto &default_pools = *new std::map<int, cudaMemPool_t>;

size_t free_bytes() {
  return machine.memory_bytes - std::min(allocated_bytes(), machine.memory_bytes);
}

cudaError_t take(void **memory, Space space, size_t bytes, int device) {
  *memory = nullptr;
  if (bytes == 0) return cudaSuccess;
  const Allocation *allocation = bytes <= free_bytes() ? allocate(space, bytes, device) : nullptr;
  if (!allocation) return cudaErrorMemoryAllocation;
  *memory = allocation->begin;
  totals.allocations++;
  totals.live_allocations++;
  return cudaSuccess;
}

cudaError_t take_now(void **memory, Space space, size_t bytes) {
  const auto body = [&] {
    const cudaError_t error = refuse_if_capturing();
    return error ? error : take(memory, space, bytes, current_device);
  };
  return call(body, Failure::kOutOfMemory);
}

cudaError_t take_in_stream(void **memory, size_t bytes, int device, Stream &stream) {
  const cudaError_t error = take(memory, Space::kDevice, bytes, device);
  if (error || !stream.capture || bytes == 0) return error;
  // The graph owns the memory, which is fresh at each launch.
  const std::shared_ptr<Allocation> owned(find_allocation(*memory), [](Allocation *allocation) {
    release(allocation);
    totals.live_allocations--;
  });
  stream.capture->graph.unfreed[*memory] = owned;
  return enqueue(stream, [owned] { poison(owned->begin, owned->bytes); });
}

Allocation *find_to_free(const void *memory, Space space) {
  Allocation *found = find_allocation(memory);
  return found && found->begin == memory && found->space == space && !found->freed ? found
                                                                                   : nullptr;
}

cudaError_t free_now(void *memory, Space space) {
  const auto body = [&] {
    if (!memory) return cudaSuccess;
    const Allocation *allocation = find_to_free(memory, space);
    if (!allocation) return cudaErrorInvalidValue;
    if (const cudaError_t error = refuse_if_capturing()) return error;
    wait_for_device();
    release(allocation);
    totals.live_allocations--;
    return cudaSuccess;
  };
  return call(body, Failure::kAfterwards);
}

cudaError_t call_on_pool(cudaMemPool_t pool) {
  return call([&] { return pools.find(pool) ? cudaSuccess : cudaErrorInvalidValue; });
}

}  // namespace

extern "C" {

cudaError_t cudaMalloc(void **memory, size_t bytes) {
  return take_now(memory, Space::kDevice, bytes);
}
cudaError_t cudaMallocHost(void **memory, size_t bytes) {
  return take_now(memory, Space::kPinned, bytes);
}
cudaError_t cudaHostAlloc(void **memory, size_t bytes, unsigned /*flags*/) {
  return cudaMallocHost(memory, bytes);
}
cudaError_t cudaFree(void *memory) { return free_now(memory, Space::kDevice); }
cudaError_t cudaFreeHost(void *memory) { return free_now(memory, Space::kPinned); }

cudaError_t cudaHostGetDevicePointer(void **device, void *host, unsigned /*flags*/) {
  return call([&] {
    const Allocation *allocation = find_allocation(host);
    if (!allocation || allocation->space != Space::kPinned) return cudaErrorInvalidValue;
    *device = host;
    return cudaSuccess;
  });
}

cudaError_t cudaMallocAsync(void **memory, size_t bytes, cudaStream_t handle) {
  const auto body = [&](Stream &stream) {
    return take_in_stream(memory, bytes, stream.device, stream);
  };
  return call_on(handle, body, Failure::kOutOfMemory);
}

cudaError_t cudaMallocFromPoolAsync(void **memory, size_t bytes, cudaMemPool_t pool,
                                    cudaStream_t handle) {
  const auto body = [&](Stream &stream) {
    const auto device = pools.find(pool);
    return device ? take_in_stream(memory, bytes, *device, stream) : cudaErrorInvalidValue;
  };
  return call_on(handle, body, Failure::kOutOfMemory);
}

cudaError_t cudaFreeAsync(void *memory, cudaStream_t handle) {
  const auto body = [&](Stream &stream) {
    if (!memory) return cudaSuccess;
    Allocation *allocation = find_to_free(memory, Space::kDevice);
    if (!allocation) return cudaErrorInvalidValue;
    if (stream.capture) {
      if (!stream.capture->graph.unfreed.count(memory)) return cudaErrorInvalidValue;
      const auto owned = stream.capture->graph.unfreed.extract(memory).mapped();
      return enqueue(stream, [owned] { poison(owned->begin, owned->bytes); });
    }
    if (const cudaError_t error = enqueue(stream, [allocation] { release(allocation); }))
      return error;
    allocation->freed = true;
    totals.live_allocations--;
    return cudaSuccess;
  };
  return call_on(handle, body, Failure::kAfterwards);
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t *pool, const cudaMemPoolProps *properties) {
  return call([&] {
    if (properties->allocType != cudaMemAllocationTypePinned ||
        properties->location.type != cudaMemLocationTypeDevice ||
        !is_device(properties->location.id)) {
      return cudaErrorInvalidValue;
    }
    *pool = pools.add(std::make_shared<int>(properties->location.id));
    return cudaSuccess;
  });
}

cudaError_t cudaMemPoolDestroy(cudaMemPool_t pool) {
  const auto body = [&] {
    const auto device = pools.find(pool);
    return !device || default_pools[*device] == pool ? cudaErrorInvalidValue : pools.remove(pool);
  };
  return call(body, Failure::kAfterwards);
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, cudaMemPoolAttr /*attribute*/,
                                    void * /*value*/) {
  return call_on_pool(pool);
}

cudaError_t cudaMemPoolTrimTo(cudaMemPool_t pool, size_t /*bytes*/) { return call_on_pool(pool); }

cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t *pool, int device) {
  return call([&] {
    if (!is_device(device)) return cudaErrorInvalidDevice;
    if (!default_pools[device]) {
      default_pools[device] = pools.add(std::make_shared<int>(device));
      totals.live_handles--;  // It is not the caller's to destroy.
    }
    *pool = default_pools[device];
    return cudaSuccess;
  });
}

cudaError_t cudaMemGetInfo(size_t *available_bytes, size_t *total_bytes) {
  return call([&] {
    *available_bytes = free_bytes();
    *total_bytes = machine.memory_bytes;
    return cudaSuccess;
  });
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes *attributes, const void *pointer) {
  return call([&] {
    const Allocation *allocation = find_allocation(pointer);
    void *address = const_cast<void *>(pointer);
    if (!allocation) {
      *attributes = {cudaMemoryTypeUnregistered, -2, nullptr, address};
    } else if (allocation->space == Space::kPinned) {
      *attributes = {cudaMemoryTypeHost, allocation->device, address, address};
    } else {
      *attributes = {cudaMemoryTypeDevice, allocation->device, address, nullptr};
    }
    return cudaSuccess;
  });
}

}  // extern "C"

}  // namespace vlx::emulation
