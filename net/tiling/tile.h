// Runs the points of one box, in a fixed arena that counts against a budget.
#ifndef VOXLACE_NET_TILING_TILE_H
#define VOXLACE_NET_TILING_TILE_H

#include "net/tiling/index.h"
#include "voxlace/model.h"

typedef struct vlx_tile {
  const vlx_model *model;
  const vlx_index *index;
  vlx_budget *budget;
  size_t allowance;  // The most that the arena may hold.
  vlx_runner *runner;
  size_t arena_bytes;
  bool thins;  // For an estimate: runs only the first point of each voxel.

  // Of the last run.
  vlx_census census;
  const int32_t *points;  // [census.points]: their numbers in the cloud, ascending.
  vlx_result result;
  size_t bytes_needed;
} vlx_tile;

// What a runner takes besides its arena.
size_t vlx_tile_overhead(const vlx_model *model);

// Gives the arena's memory back, and lets the next arena take all of the budget but `spared` bytes.
void vlx_tile_restart(vlx_tile *tile, size_t spared);

// VLX_ERROR_CAPACITY if the allowance is too small. With `box` NULL it runs the scan as it is,
// needs no built index, and sets no `census` or `points`.
vlx_status vlx_tile_run(vlx_tile *tile, const vlx_span *box);

#endif
