// Tensor files (safetensors) and point-cloud files.
#ifndef VOXLACE_IO_H
#define VOXLACE_IO_H

#include "voxlace/voxelize.h"

#define VLX_MAX_RANK 12
#define VLX_MAX_HEADER_BYTES (16 << 20)  // Of a safetensors file.

// The type of a file's tensor that has no vlx_dtype, such as an 8-bit float. Its size is 0.
#define VLX_OTHER_DTYPE ((vlx_dtype)15)

// A row-major tensor.
typedef struct vlx_tensor {
  const char *name;
  vlx_dtype type;
  int32_t rank;
  int64_t shape[VLX_MAX_RANK];
  const void *data;  // NULL for a tensor in a file: see vlx_tensor_file_read().
} vlx_tensor;

// Negative if the shape is invalid, or its product leaves int64.
VLX_API int64_t vlx_tensor_elements(const vlx_tensor *tensor);

// An open safetensors file. Only its header is in memory. Immutable, so threads may share one.
typedef struct vlx_tensor_file vlx_tensor_file;

// Checks the whole header against the size of the file. A BOOL tensor has the type VLX_U8.
VLX_API vlx_status vlx_tensor_file_open(const vlx_context *context, const char *path,
                                        vlx_tensor_file **file);
VLX_API void vlx_tensor_file_close(vlx_tensor_file *file);

// The tensors, sorted by name. They and their strings live as long as the file.
VLX_API const vlx_tensor *vlx_tensor_file_list(const vlx_tensor_file *file, int32_t *count);
// NULL if there is no such tensor.
VLX_API const vlx_tensor *vlx_tensor_file_find(const vlx_tensor_file *file, const char *name);
// NULL if there is no such entry.
VLX_API const char *vlx_tensor_file_metadata(const vlx_tensor_file *file, const char *key);

// Writes the tensor's elements to `values`. `type` is the tensor's own, or VLX_F32 to convert.
VLX_API vlx_status vlx_tensor_file_read(const vlx_tensor_file *file, const char *name,
                                        vlx_dtype type, void *values);

typedef struct vlx_metadata {
  const char *key;
  const char *value;
} vlx_metadata;

// Writes a temporary file and renames it, so a failure leaves an older file at `path` as it was.
// A link to a file is followed; a device or a pipe is written in place.
VLX_API vlx_status vlx_file_write(const char *path, const void *data, size_t bytes);

// Writes a safetensors file in the same way. Names are distinct, and all text is UTF-8.
VLX_API vlx_status vlx_tensor_file_write(const char *path, const vlx_tensor *tensors,
                                         int32_t tensor_count, const vlx_metadata *metadata,
                                         int32_t metadata_count);

// A point cloud in memory.
typedef struct vlx_cloud vlx_cloud;

// Reads by the extension, in any letter case: `.bin`, rows of `fields` float32 values; or `.npy`, a
// matrix of numbers, which states its own field count, so that `fields` is not used.
VLX_API vlx_status vlx_cloud_read(const vlx_context *context, const char *path, int32_t fields,
                                  vlx_cloud **cloud);
VLX_API void vlx_cloud_destroy(vlx_cloud *cloud);
// A view that lives as long as the cloud.
VLX_API vlx_points vlx_cloud_points(const vlx_cloud *cloud);

// One value of a view, whatever its type, with no origin subtracted. NaN if there is no such value.
VLX_API double vlx_points_value(const vlx_points *points, int64_t point, int32_t field);

#endif
