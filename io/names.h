// The names that different programs give to one field.
#ifndef VOXLACE_IO_NAMES_H
#define VOXLACE_IO_NAMES_H

#include <stdbool.h>

// From worst to best.
typedef enum vlx_match { VLX_NO_MATCH, VLX_SYNONYM, VLX_SAME_WORD, VLX_SAME_TEXT } vlx_match;

// A word is the same in any letter case, after "scalar_", and before a unit in brackets.
vlx_match vlx_name_match(const char *wanted, const char *name);

bool vlx_name_is_axis(const char *name);
bool vlx_name_is_colour(const char *name);

#endif
