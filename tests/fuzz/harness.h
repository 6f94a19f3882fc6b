// What the fuzz targets share: a context with a budget of memory, and the input as a file.
#ifndef VOXLACE_TESTS_FUZZ_HARNESS_H
#define VOXLACE_TESTS_FUZZ_HARNESS_H

#include "voxlace/voxlace.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// A finding.
#define CHECK(condition) ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition))
_Noreturn void fuzz_fail(const char *file, int line, const char *condition);

typedef struct fuzz_budget {
  size_t left;        // Bytes. What is released does not come back.
  int32_t countdown;  // If positive, the request that brings it to zero is refused.
  int32_t live;       // Blocks.
  bool refused;
} fuzz_budget;

// On one thread. `isa` is any number, and picks among the sets that the processor has.
vlx_context *fuzz_open(fuzz_budget *budget, size_t isa);
// A block that is still live is a finding.
void fuzz_close(vlx_context *context, const fuzz_budget *budget);

// Whether a call succeeded. It is a finding if memory ran out though none was refused, or if the
// message is not one line that a terminal would show as it is.
bool fuzz_succeeded(vlx_status status, const fuzz_budget *budget);

// Makes `head` and then `body` the contents of a file in memory, and returns its path.
const char *fuzz_file(const char *extension, const void *head, size_t head_bytes, const void *body,
                      size_t body_bytes);

// Zeroed, and for free().
void *fuzz_array(size_t count, size_t size);

#endif
