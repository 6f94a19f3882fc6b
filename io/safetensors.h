// What the reader and the writer of safetensors share. A file is a 64-bit length, a JSON header of
// that length, and the tensors' bytes, end to end.
#ifndef VOXLACE_IO_SAFETENSORS_H
#define VOXLACE_IO_SAFETENSORS_H

#include "voxlace/io.h"

#define VLX_METADATA_KEY "__metadata__"

// NULL for an invalid type.
const char *vlx_safetensors_type_name(vlx_dtype type);
// VLX_OTHER_DTYPE for a name that has no vlx_dtype.
vlx_dtype vlx_safetensors_type(const char *name);

// Negative if the shape is invalid, or the size leaves int64.
int64_t vlx_tensor_bytes(const vlx_tensor *tensor);

#endif
