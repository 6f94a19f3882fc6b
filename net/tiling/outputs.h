// Collects the rows of each tile's core, in the order that one pass gives them.
#ifndef VOXLACE_NET_TILING_OUTPUTS_H
#define VOXLACE_NET_TILING_OUTPUTS_H

#include "net/tiling/tile.h"

typedef struct vlx_collector {
  const vlx_model *model;
  const vlx_index *index;
  vlx_budget *budget;
  bool labels_only;
  bool grows;                 // Some output's rows are not known before its tiles have run.
  vlx_output *outputs;        // [outputs]
  int32_t **labels;           // [outputs]
  struct vlx_piece **pieces;  // [outputs]: lists.
} vlx_collector;

// `collector` has its first four fields, and zeros. Takes the memory of all rows that are known.
vlx_status vlx_collector_open(vlx_collector *collector);

// What vlx_collector_add() will take from the budget.
size_t vlx_collector_growth(const vlx_collector *collector, const vlx_tile *tile,
                            const vlx_span *core);
vlx_status vlx_collector_add(vlx_collector *collector, const vlx_tile *tile, const vlx_span *core);

// Completes `outputs` and `labels`, after at least one tile.
vlx_status vlx_collector_close(vlx_collector *collector);

// The first of the highest channels, where NaN is the highest value.
int32_t vlx_label_of(const vlx_output *output, int64_t row);

#endif
