// All that the suites know of a back end. A test binary links one definition of these functions.
#ifndef VOXLACE_TESTS_SUPPORT_BACKEND_H
#define VOXLACE_TESTS_SUPPORT_BACKEND_H

#include "voxlace/context.h"

namespace vlxtest {

vlx_status CreateContext(const vlx_context_options *options, vlx_context **context);

// The memory that operators read and write. See DeviceArray.
void *DeviceAllocate(size_t bytes);
void DeviceRelease(void *memory, size_t bytes);
void CopyToDevice(void *to, const void *from, size_t bytes);
void CopyToHost(void *to, const void *from, size_t bytes);  // After all queued work.

}  // namespace vlxtest

#endif
