#ifndef VOXLACE_NET_JSON_DESCRIPTION_H
#define VOXLACE_NET_JSON_DESCRIPTION_H

#include "voxlace/builder.h"

// Picks one of a description's lists of point fields.
typedef struct vlx_field_choice {
  int32_t fields;      // The longest list of at most this many names ...
  int32_t fallback;    // ... or else the one at this index.
  int32_t list_count;  // Out, if there are several.
} vlx_field_choice;

vlx_status vlx_description_load(const vlx_context *context, const char *path,
                                vlx_field_choice *choice, vlx_builder **builder);

#endif
