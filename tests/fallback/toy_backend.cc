#include "tests/fallback/toy_backend.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <new>

#include "tests/support/backend.h"
#include "voxlace/kernel_map.h"

namespace vlxtest {
namespace {

Toy &SharedToy() {
  static Toy toy(ToyMemory(), AcceptsSome);
  return toy;
}

// Whole pages, and a closed one after them, so that a copy of too many bytes faults.
size_t PageBytes() { return static_cast<size_t>(sysconf(_SC_PAGESIZE)); }
size_t OpenBytes(size_t bytes) { return (bytes + PageBytes() - 1) / PageBytes() * PageBytes(); }

}  // namespace

Memory ToyMemory() {
  const char *kind = std::getenv("VLX_TOY_MEMORY");
  return kind && std::strcmp(kind, "host") == 0 ? Memory::kHosts : Memory::kOwn;
}

bool AcceptsSome(const std::string &name, int32_t size) {
  if (name == "pack") return size % 5 != 0 && size < 64;
  const uint32_t mixed = (size + name[0] * 2003U) * 2654435761U;
  return size < 1000 && mixed >> 31;
}

// A test that brings a back end of its own keeps it.
vlx_status CreateContext(const vlx_context_options *options, vlx_context **context) {
  vlx_context_options given = options ? *options : vlx_context_options{};
  if (!given.backend) given.backend = &SharedToy().table;
  return vlx_context_create(&given, context);
}

void *DeviceAllocate(size_t bytes) {
  void *pages = mmap(nullptr, OpenBytes(bytes) + PageBytes(), PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  char *end = static_cast<char *>(pages) + OpenBytes(bytes);
  if (mprotect(end, PageBytes(), PROT_NONE) != 0) throw std::bad_alloc();
  return SharedToy().Hide(end - bytes);
}

void DeviceRelease(void *memory, size_t bytes) {
  char *end = SharedToy().Reach(static_cast<char *>(memory)) + bytes;
  munmap(end - OpenBytes(bytes), OpenBytes(bytes) + PageBytes());
}

void CopyToDevice(void *to, const void *from, size_t bytes) {
  if (bytes > 0) std::memcpy(SharedToy().Reach(to), from, bytes);
}

// The suites also read a runner's results with it, which are in the host's memory.
void CopyToHost(void *to, const void *from, size_t bytes) {
  if (bytes > 0) std::memcpy(to, OnDevice(from) ? SharedToy().Reach(from) : from, bytes);
}

}  // namespace vlxtest
