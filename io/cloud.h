// What the readers of point-cloud formats share. Each has a file, and a row in cloud.c's table.
#ifndef VOXLACE_IO_CLOUD_H
#define VOXLACE_IO_CLOUD_H

#include "io/file.h"
#include "voxlace/io.h"

#define VLX_NPY_MAGIC "\x93NUMPY"

struct vlx_cloud {
  vlx_allocator allocator;
  void *memory;
  vlx_points points;
  vlx_field fields[VLX_MAX_FIELDS];
};

// Makes the file's `count` rows of `row_bytes`, from `offset` on, the cloud's points. The reader
// then describes their fields.
vlx_status vlx_cloud_load_rows(vlx_cloud *cloud, const vlx_file *file, uint64_t offset,
                               uint64_t count, size_t row_bytes);

vlx_status vlx_read_bin(const vlx_file *file, int32_t fields, vlx_cloud *cloud);
vlx_status vlx_read_npy(const vlx_file *file, int32_t fields, vlx_cloud *cloud);

#endif
