// Status codes and the small value types that every other header uses.
#ifndef VOXLACE_BASE_H
#define VOXLACE_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define VLX_VERSION "0.1.0"

#ifdef __cplusplus
#define VLX_API extern "C" __attribute__((visibility("default")))
#else
#define VLX_API __attribute__((visibility("default")))
#endif

#define VLX_MAX_DIMS 8          // Spatial dimensions, not counting the batch index.
#define VLX_MAX_ROWS (1 << 30)  // Points in a cloud, and rows in a map.
#define VLX_MAX_CHANNELS 65536  // Columns of a feature matrix.

// A call that fails leaves its objects usable and sets vlx_last_error().
typedef enum vlx_status {
  VLX_OK = 0,
  VLX_ERROR_ARGUMENT,     // The call breaks a rule of its documentation.
  VLX_ERROR_MEMORY,       // The allocator refused.
  VLX_ERROR_CAPACITY,     // A buffer, a workspace or a fixed arena is too small.
  VLX_ERROR_RANGE,        // A value leaves int32 or passes a stated limit.
  VLX_ERROR_NOT_FOUND,    // No such key or tensor.
  VLX_ERROR_IO,           // The operating system refused to read or write a file.
  VLX_ERROR_FORMAT,       // A file's contents are wrong.
  VLX_ERROR_UNSUPPORTED,  // This processor or version cannot do it.
  VLX_ERROR_DEVICE,       // The GPU or its driver failed.
} vlx_status;

// Why the last failed call of this thread failed. Valid until the thread's next failure.
VLX_API const char *vlx_last_error(void);

// The version of the linked library, to compare with VLX_VERSION.
VLX_API const char *vlx_version(void);

typedef enum vlx_dtype {
  VLX_F32 = 0,
  VLX_F64,
  VLX_F16,
  VLX_BF16,
  VLX_I8,
  VLX_U8,
  VLX_I16,
  VLX_U16,
  VLX_I32,
  VLX_U32,
  VLX_I64,
  VLX_U64,
} vlx_dtype;

// Bytes per value, or 0 for an invalid type.
VLX_API size_t vlx_dtype_size(vlx_dtype type);

// One integer per spatial axis. No values select a default; one value serves every axis.
typedef struct vlx_axes {
  int32_t count;
  int32_t values[VLX_MAX_DIMS];
} vlx_axes;

// Initializes a vlx_axes: `.size = VLX_AXES(3)`, `.padding = VLX_AXES(0, 1, 1)`.
// clang-format off
#define VLX_AXES(...) {VLX_NINTH_(__VA_ARGS__, 8, 7, 6, 5, 4, 3, 2, 1, 0), {__VA_ARGS__}}
#define VLX_NINTH_(a, b, c, d, e, f, g, h, ninth, ...) ninth
// clang-format on

// A view of float32 rows that the caller owns. To concatenate without a copy, let two operators
// write views of the same wider matrix.
typedef struct vlx_matrix {
  float *data;  // Operators do not write their inputs.
  int32_t rows;
  int32_t channels;
  int64_t pitch;  // Floats from one row to the next; 0 means `channels`.
} vlx_matrix;

// How several rows become one.
typedef enum vlx_reduction {
  VLX_REDUCE_MEAN = 0,
  VLX_REDUCE_SUM,
  VLX_REDUCE_MAX,
  VLX_REDUCE_FIRST,  // For voxelizers only.
} vlx_reduction;

#endif
