// Parses JSON within limits that bound its time and memory.
#ifndef VOXLACE_IO_JSON_H
#define VOXLACE_IO_JSON_H

#include <jansson.h>

#include "voxlace/base.h"

// jansson takes up to 330 bytes for a value of four letters, so a limit on bytes is not enough.
enum { VLX_MAX_JSON_VALUES = 200000, VLX_MAX_JSON_DEPTH = 64 };

// A key that is given twice is an error.
vlx_status vlx_json_parse(const char *text, size_t bytes, json_t **json);

// For a failed allocation of jansson's.
vlx_status vlx_json_out_of_memory(void);

#endif
