// A manager, the plain twins of its maps, and the input that is still to be read.
#ifndef VOXLACE_TESTS_FUZZ_MANAGER_SESSION_H
#define VOXLACE_TESTS_FUZZ_MANAGER_SESSION_H

#include "bench/plain/plain_map.h"
#include "tests/fuzz/harness.h"

enum { MAX_KNOWN = 12, MAX_CALLS = 32, MAX_ROWS = 600, MAX_TAPS = 130, WIDEST = 1 + VLX_MAX_DIMS };

typedef struct known_map {
  vlx_key key;
  plain_map *plain;
} known_map;

typedef struct session {
  const uint8_t *next;
  const uint8_t *end;
  fuzz_budget budget;
  vlx_manager *manager;
  int32_t dims;
  int32_t count;
  known_map maps[MAX_KNOWN];
  int32_t listed;  // Rows of `list`.
  int32_t list[3 * MAX_ROWS * WIDEST];
} session;

// In [0, bound); 0 at the end of the input.
int32_t take(session *self, int32_t bound);
// Mostly in [0, small), and otherwise near a power of two of either sign.
int32_t take_number(session *self, int32_t small);
// With no values, one, or one for each axis.
vlx_axes take_axes(session *self, int32_t least, int32_t small);
int64_t on_axis(const vlx_axes *axes, int32_t axis, int32_t fallback);
const known_map *take_map(session *self);
bool succeeded(const session *self, vlx_status status);
// For a call that only memory can stop.
bool had_memory(const session *self, vlx_status status);
const int32_t *row_of(const session *self, const plain_map *map, int32_t row);
int32_t *list_row(session *self, const int32_t *row);
bool is_before(const session *self, const int32_t *a, const int32_t *b);
// Reads a map back. NULL if it is too large to follow, or memory was refused.
const known_map *learn(session *self, const vlx_key *key);

// Makes up a region, and then perhaps its output, and a kernel map.
void apply_region(session *self);

#endif
