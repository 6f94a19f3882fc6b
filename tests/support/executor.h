// Executors that take the freedoms which vlx_executor allows.
#ifndef VOXLACE_TESTS_SUPPORT_EXECUTOR_H
#define VOXLACE_TESTS_SUPPORT_EXECUTOR_H

#include "voxlace/context.h"

namespace vlxtest {

// A new thread for every worker. Unlike OpenMP, ThreadSanitizer understands it.
vlx_executor PthreadExecutor();
// One worker after another on the calling thread, the last first.
vlx_executor BackwardExecutor();

}  // namespace vlxtest

#endif
