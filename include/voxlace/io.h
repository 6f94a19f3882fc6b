// Tensor files (safetensors) and point-cloud files.
#ifndef VOXLACE_IO_H
#define VOXLACE_IO_H

#include "voxlace/voxelize.h"

#define VLX_MAX_RANK 12
#define VLX_MAX_HEADER_BYTES (8 << 20)  // Of a safetensors file.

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

// The file appears whole or not at all: a failure or an interrupt leaves an older file at `path` as
// it was, and nothing beside it. To that end, the calling thread holds back the signals that ask a
// program to end while a temporary file has a name. A link to a file is followed; a device or a
// pipe is written in place; a read-only file is refused.
VLX_API vlx_status vlx_file_write(const char *path, const void *data, size_t bytes);

// Writes a safetensors file in the same way. Names are distinct, and all text is UTF-8.
VLX_API vlx_status vlx_tensor_file_write(const char *path, const vlx_tensor *tensors,
                                         int32_t tensor_count, const vlx_metadata *metadata,
                                         int32_t metadata_count);

// A point cloud in memory. docs/files.md describes the formats, the fields' names and the limits.
typedef struct vlx_cloud vlx_cloud;

// Reads every field as it is stored: the position first, and then the rest in the file's order. The
// extension, in any letter case, gives the format: .ply, .pcd, .las, .xyz, .csv, .txt, .pts, .npy
// or .bin. `fields` is for a .bin only, which does not state how many float32 values a row has.
VLX_API vlx_status vlx_cloud_read(const vlx_context *context, const char *path, int32_t fields,
                                  vlx_cloud **cloud);

typedef struct vlx_cloud_request {
  const char *const *fields;  // [field_count], such as a model's.
  int32_t field_count;
  int32_t bin_fields;  // Of a row of a .bin file. Default: `field_count`.
  // Other sources for some fields, such as "intensity=column4/255,time=0". May be NULL.
  const char *map;
} vlx_cloud_request;

// Reads the fields that a model needs: by name or, from a .bin or .npy file, in order. Named
// colours come as 0 to 255. A field that the file lacks is VLX_ERROR_NOT_FOUND.
VLX_API vlx_status vlx_cloud_read_fields(const vlx_context *context, const char *path,
                                         const vlx_cloud_request *request, vlx_cloud **cloud);
VLX_API void vlx_cloud_destroy(vlx_cloud *cloud);

// What these three return lives as long as the cloud. The view's origin is zero.
VLX_API vlx_points vlx_cloud_points(const vlx_cloud *cloud);
// NULL if there is no such field.
VLX_API const char *vlx_cloud_field_name(const vlx_cloud *cloud, int32_t field);
// What the reader assumed or converted, a line each, to show to the user. Mostly empty.
VLX_API const char *vlx_cloud_notes(const vlx_cloud *cloud);

// One value of a view, whatever its type, with no origin subtracted. NaN if there is no such value.
VLX_API double vlx_points_value(const vlx_points *points, int64_t point, int32_t field);

// Counts the points whose first `dims` fields are finite, and writes their bounds to `min` and
// `max` [dims], with no origin subtracted.
VLX_API int64_t vlx_points_bounds(const vlx_points *points, int32_t dims, double *min, double *max);

// Sets the origin of points in the host's memory: a round number near their middle on each axis
// where float32 cannot hold them to a hundredth of a voxel, and zero on the others. Positions that
// are float32 already get none, nor does an axis on which a bounded grid holds their middle.
VLX_API vlx_status vlx_points_choose_origin(vlx_points *points, const vlx_voxelizer *voxelizer);

typedef struct vlx_column {
  const char *name;  // Printable ASCII without spaces.
  vlx_dtype type;
  const void *data;
  size_t stride;  // Bytes from one row to the next.
} vlx_column;

// Writes `rows` rows as vlx_file_write() does. By the extension: a binary .ply file, which has no
// 64-bit integers and no 16-bit floats; or a .npy matrix, whose columns all have one type.
VLX_API vlx_status vlx_columns_write(const char *path, const vlx_column *columns, int32_t count,
                                     int64_t rows);
// Whether vlx_columns_write() made this file, so that replacing it loses no scan.
VLX_API bool vlx_columns_wrote(const char *path);

#endif
