#ifndef VOXLACE_COORDS_KEY_H
#define VOXLACE_COORDS_KEY_H

#include "voxlace/coords.h"

// Checks a key whose fields a caller may have set, and copies it with every unused byte zero.
vlx_status vlx_key_normalize(const vlx_key *key, vlx_key *normal);

// Replaces the id's "#number" ending, or adds one. A long id is cut to make room.
void vlx_key_renumber(vlx_key *key, uint32_t number);

// For messages: a key's text, which lives to the end of the enclosing block.
#define VLX_KEY_TEXT(key) vlx_key_print(key, (char[VLX_KEY_TEXT_BYTES]){0})

#endif
