// How the library reports failure: a status, and a per-thread message.
#ifndef VOXLACE_CORE_ERROR_H
#define VOXLACE_CORE_ERROR_H

#include "voxlace/base.h"

enum { VLX_MESSAGE_BYTES = 1024 };

__attribute__((format(printf, 1, 2), cold)) void vlx_error_set(const char *format, ...);
__attribute__((format(printf, 1, 2), cold)) void vlx_error_prefix(const char *format, ...);

// Sets the message, and is `status`. Not for workers: the message belongs to the calling thread.
#define VLX_FAIL(status, ...) (vlx_error_set(__VA_ARGS__), (status))

// Puts "where: " before the message of a failure, and is `status`.
#define VLX_FAIL_IN(status, ...) (vlx_error_prefix(__VA_ARGS__), (status))

#define VLX_TRY(call)                    \
  do {                                   \
    const vlx_status tried_ = (call);    \
    if (tried_ != VLX_OK) return tried_; \
  } while (0)

#define VLX_REQUIRE(condition, ...)                                     \
  do {                                                                  \
    if (!(condition)) return VLX_FAIL(VLX_ERROR_ARGUMENT, __VA_ARGS__); \
  } while (0)

#define VLX_REQUIRE_POINTER(pointer) VLX_REQUIRE(pointer, "%s: " #pointer " is NULL", __func__)

#endif
