#include "tests/emulation/device/fault.h"

#include <cxxabi.h>

#include <csignal>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>

#include "tests/emulation/device/grid.h"
#include "tests/emulation/device/memory.h"

namespace vlx::emulation {
namespace {

struct sigaction earlier_handler;

void print_place() {
  if (!in_kernel) return;
  const char *symbol = running_kernel().symbol;
  char *name = abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr);
  fprintf(stderr, "  in %s, block (%u, %u, %u), thread (%u, %u, %u), seed %llu\n",
          name ? name : symbol, blockIdx.x, blockIdx.y, blockIdx.z, threadIdx.x, threadIdx.y,
          threadIdx.z, static_cast<unsigned long long>(order_seed()));
  free(name);
}

// Returning repeats the access under the earlier handler, which may print the stack.
void explain_bad_access(int signal, siginfo_t *info, void * /*context*/) {
  const void *address = info->si_addr;
  if (find_allocation(address)) {
    fprintf(stderr, "emulation: host code touched device memory at %p\n", address);
  } else if (in_kernel || address_space.holds(address)) {
    fprintf(stderr, "emulation: out of bounds, or freed: an access to %p\n", address);
  }
  print_place();
  sigaction(signal, &earlier_handler, nullptr);
}

}  // namespace

void fault(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  fputs("emulation: ", stderr);
  vfprintf(stderr, format, arguments);
  fputs("\n", stderr);
  va_end(arguments);
  print_place();
  abort();
}

void report_bad_accesses() {
  struct sigaction handler = {};
  handler.sa_sigaction = explain_bad_access;
  handler.sa_flags = SA_SIGINFO | SA_ONSTACK;
  sigaction(SIGSEGV, &handler, &earlier_handler);
}

}  // namespace vlx::emulation
