// The loops over columns of cells that gain from vector instructions.
#ifndef VOXLACE_COORDS_CPU_LOOPS_H
#define VOXLACE_COORDS_CPU_LOOPS_H

#include "core/isa.h"
#include "voxlace/backend/coords.h"

// Where a column sits in a 64-bit item, as its cell minus `low`.
typedef struct vlx_bit_field {
  int32_t low;
  int32_t shift;
  int32_t width;
} vlx_bit_field;

static inline int32_t vlx_field_cell(vlx_bit_field field, uint64_t item) {
  const uint32_t mask = (uint32_t)((UINT64_C(1) << field.width) - 1);
  return (int32_t)(((uint32_t)(item >> field.shift) & mask) + (uint32_t)field.low);
}

// A row whose batch index is negative is absent.
typedef struct vlx_coord_loops {
  // From `rows` [count, width] to columns that start `pitch` apart. Returns the least batch index.
  int32_t (*split)(const int32_t *rows, int32_t width, int64_t count, int32_t *columns,
                   int64_t pitch);
  // Widens [low, high] to hold the cells of the rows that are present.
  void (*bound)(const int32_t *cells, const int32_t *batch, int64_t count, int32_t *low,
                int32_t *high);
  // Adds a column to items, and reads it back.
  void (*pack)(const int32_t *cells, vlx_bit_field field, int64_t count, uint64_t *items);
  void (*unpack)(const uint64_t *items, vlx_bit_field field, int64_t count, int32_t *cells);
  // How many of items[0 ... count) differ from the item before, above their lowest `shift` bits.
  int64_t (*count_changes)(const uint64_t *items, int32_t shift, int64_t count);
  // Derives one axis, and sets `batch` to -1 for the rows that this leaves out.
  void (*step)(const int32_t *cells, const vlx_axis_step *step, int64_t offset, bool rounds_down,
               int64_t count, int32_t *derived, int32_t *batch);
  // The number of set bits below each item's index, given the number below each word.
  void (*rank)(const uint64_t *items, uint64_t index_mask, const uint64_t *bits,
               const int32_t *bits_before, int64_t count, int32_t *ranks);
} vlx_coord_loops;

VLX_ISA_DECLARE(vlx_coord_loops, vlx_coord_loops);

#endif
