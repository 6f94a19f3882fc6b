// The CPU as the back end. Each array ends at a closed page, so that reading past it crashes.
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <new>

#include "tests/support/backend.h"

namespace vlxtest {
namespace {

size_t PageBytes() { return static_cast<size_t>(sysconf(_SC_PAGESIZE)); }
size_t WholePages(size_t bytes) { return (bytes + PageBytes() - 1) / PageBytes() * PageBytes(); }

}  // namespace

vlx_status CreateContext(const vlx_context_options *options, vlx_context **context) {
  return vlx_context_create(options, context);
}

void *DeviceAllocate(size_t bytes) {
  const size_t open_bytes = WholePages(bytes);
  void *pages = mmap(nullptr, open_bytes + PageBytes(), PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  char *end = static_cast<char *>(pages) + open_bytes;
  if (mprotect(end, PageBytes(), PROT_NONE) != 0) throw std::bad_alloc();
  return end - bytes;
}

void DeviceRelease(void *memory, size_t bytes) {
  const size_t open_bytes = WholePages(bytes);
  munmap(static_cast<char *>(memory) + bytes - open_bytes, open_bytes + PageBytes());
}

void CopyToDevice(void *to, const void *from, size_t bytes) {
  if (bytes > 0) std::memcpy(to, from, bytes);
}

void CopyToHost(void *to, const void *from, size_t bytes) { CopyToDevice(to, from, bytes); }

}  // namespace vlxtest
