// The primitives for routes.
#ifndef VOXLACE_BACKEND_ROUTES_H
#define VOXLACE_BACKEND_ROUTES_H

#include "voxlace/backend/features.h"

// The corners around points. features/corners.h computes one.
typedef struct vlx_corner_job {
  vlx_count points;
  const float *positions;  // [points, 1 + dims]
  int32_t dims;
  int32_t cell_size[VLX_MAX_DIMS];  // In the units of a position.
  int32_t unit[VLX_MAX_DIMS];       // As a vlx_coord_set's.
  int32_t corners;                  // Per point: 1, or 2^dims.
  // Out. Those past the count of points get the batch index -1.
  int32_t *coords;  // [points.capacity * corners, 1 + dims]
  float *weights;   // [points.capacity * corners]; NULL for one corner.
} vlx_corner_job;

// Each output value is one chain over its row's members, in their order, that starts at +0:
//   sum      sum + value or, if the member has a factor, fma(value, factor, sum)
//   mean     the sum, divided by the number of members
//   maximum  the first member, and then each that vlx_beats() the best so far
// The epilogue follows. At most one of the segments' weights, `kernel`, `shared_by` and
// `only_winners` is set, and only for a sum.
typedef struct vlx_reduce_job {
  vlx_reduction reduction;
  vlx_count in_rows;
  vlx_count out_rows;
  vlx_segments segments;
  vlx_rows in;
  vlx_epilogue epilogue;
  vlx_rows out;

  // Factors by tap and channel. It has one input channel, and data in the device's memory.
  const vlx_weight_view *kernel;
  // For a mean's gradient: the factor of member m is 1.0F / vlx_segment_size(shared_by, m).
  const vlx_segments *shared_by;
  // For a maximum's gradient, [in_rows, channels]: a member counts only where this names the row.
  const int32_t *only_winners;
  // Out of a maximum, optional, [out_rows, channels]: the member that won, or -1.
  int32_t *winners;
} vlx_reduce_job;

VLX_SHARED bool vlx_beats(float value, float best) { return !(value <= best) & !isnan(best); }

// The segments that these make are kept, and have `starts`.
typedef struct vlx_route_ops {
  // Each output row's input rows, with their `taps`, by ascending tap.
  vlx_status (*from_pairing)(const vlx_queue *queue, const vlx_pairing *pairing,
                             vlx_segments *segments);
  // For each of the `in_rows`, the `out_rows` that it is a member of, ascending, with the taps and
  // weights of those links.
  vlx_status (*reverse)(const vlx_queue *queue, const vlx_segments *source, vlx_count in_rows,
                        vlx_count out_rows, vlx_segments *segments);
  vlx_status (*corners)(const vlx_queue *queue, const vlx_corner_job *job);
  vlx_status (*reduce)(const vlx_queue *queue, const vlx_reduce_job *job);
} vlx_route_ops;

#endif
