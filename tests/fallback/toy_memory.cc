#include <cstdlib>
#include <cstring>
#include <vector>

#include "tests/fallback/toy.h"

namespace vlxtest {
namespace {

// No process has addresses this high, and Arm does not ignore the bit.
constexpr uintptr_t kDeviceBit = uintptr_t{1} << 54;

void *Flip(const void *address) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<void *>(reinterpret_cast<uintptr_t>(address) ^ kDeviceBit);
}

struct Download {
  void *to;
  std::vector<char> bytes;
};

struct Stream {
  vlx_allocator backing;
  std::vector<Download> downloads;
};

Toy &ToyOf(const vlx_queue *queue) { return *static_cast<Toy *>(queue->backend->user); }
Stream &StreamOf(const vlx_queue *queue) { return *static_cast<Stream *>(queue->state); }

void *AllocateDirty(void * /*user*/, size_t bytes) {
  void *memory = nullptr;
  return posix_memalign(&memory, 64, bytes) == 0 ? std::memset(memory, 0xa5, bytes) : nullptr;
}

vlx_status Open(vlx_queue *queue, vlx_queue_memory *memory) {
  if (!ToyOf(queue).uses_contexts_allocator) {
    memory->host = {AllocateDirty, [](void *, void *block) { std::free(block); }};
  }
  queue->state = new Stream{memory->host};
  memory->device.user = &StreamOf(queue).backing;
  memory->device.allocate = [](void *user, size_t bytes) {
    const auto *backing = static_cast<const vlx_allocator *>(user);
    void *block = backing->allocate(backing->user, bytes);
    return block ? Flip(block) : nullptr;
  };
  memory->device.release = [](void *user, void *block) {
    const auto *backing = static_cast<const vlx_allocator *>(user);
    backing->release(backing->user, Flip(block));
  };
  return VLX_OK;
}

vlx_status Copy(const vlx_queue *queue, void *to, const void *from, size_t bytes) {
  if (bytes == 0) return VLX_OK;
  Toy &toy = ToyOf(queue);
  toy.copies++;
  if (OnDevice(to)) {
    std::memcpy(Flip(to), OnDevice(from) ? Flip(from) : from, bytes);
  } else {
    const char *source = toy.Reach(static_cast<const char *>(from));
    StreamOf(queue).downloads.push_back({to, {source, source + bytes}});
    std::memset(to, 0xa5, bytes);
  }
  return VLX_OK;
}

vlx_status Clear(const vlx_queue *queue, void *memory, size_t bytes) {
  std::memset(ToyOf(queue).Reach(memory), 0, bytes);
  return VLX_OK;
}

vlx_status Wait(const vlx_queue *queue) {
  for (const Download &download : StreamOf(queue).downloads) {
    std::memcpy(download.to, download.bytes.data(), download.bytes.size());
  }
  StreamOf(queue).downloads.clear();
  return VLX_OK;
}

vlx_status Upload(const vlx_context *context, const void *from, size_t bytes, void **block) {
  void *copy = std::malloc(bytes);
  if (!copy) return vlx_backend_fail(VLX_ERROR_MEMORY, "the toy is out of memory");
  *block = static_cast<Toy *>(vlx_backend_user(context))->Hide(std::memcpy(copy, from, bytes));
  return VLX_OK;
}

void Release(const vlx_context *context, void *block) {
  std::free(static_cast<Toy *>(vlx_backend_user(context))->Reach(block));
}

}  // namespace

bool OnDevice(const void *address) { return reinterpret_cast<uintptr_t>(address) & kDeviceBit; }

void *Toy::Hide(void *host) const { return memory == Memory::kOwn ? Flip(host) : host; }

// A host's address becomes one that faults.
void *Toy::Reach(const void *device) const {
  return memory == Memory::kOwn && device ? Flip(device) : const_cast<void *>(device);
}

Toy::Toy(Memory kind, Filter filter) : memory(kind), accepts(std::move(filter)) {
  table.version = VLX_BACKEND_VERSION;
  table.name = "toy";
  table.user = this;
  table.upload = Upload;
  table.release = Release;
  AddOperators(*this);
  if (memory == Memory::kHosts) return;
  table.open = Open;
  table.close = [](vlx_queue *queue) { delete &StreamOf(queue); };
  table.copy = Copy;
  table.clear = Clear;
  table.wait = Wait;
  table.check_array = [](const vlx_context *, const void *array) {
    return OnDevice(array) ? VLX_OK : vlx_backend_fail(VLX_ERROR_ARGUMENT, "it is the host's");
  };
}

}  // namespace vlxtest
