// The readers of headers. Each has a file, and a row in cloud.c's table.
#ifndef VOXLACE_IO_FORMATS_H
#define VOXLACE_IO_FORMATS_H

#include "io/source.h"

#define VLX_NPY_MAGIC "\x93NUMPY"

vlx_status vlx_open_bin(vlx_source *source);
vlx_status vlx_open_las(vlx_source *source);
vlx_status vlx_open_laz(vlx_source *source);  // Only says how to unpack it.
vlx_status vlx_open_npy(vlx_source *source);
vlx_status vlx_open_pcd(vlx_source *source);
vlx_status vlx_open_ply(vlx_source *source);
vlx_status vlx_open_text(vlx_source *source);

// NULL for a type that the format lacks.
const char *vlx_npy_type_code(vlx_dtype type);
const char *vlx_ply_type_name(vlx_dtype type);

#endif
