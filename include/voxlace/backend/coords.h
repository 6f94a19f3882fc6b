// The primitives for sets of coordinates.
#ifndef VOXLACE_BACKEND_COORDS_H
#define VOXLACE_BACKEND_COORDS_H

#include "voxlace/backend.h"

#define VLX_MAX_COLUMNS (1 + VLX_MAX_DIMS)

// Distinct coordinates in ascending order, on every back end. Kernel maps, and features inside a
// network, use this order.
typedef struct vlx_coord_set {
  int32_t dims;
  int32_t unit[VLX_MAX_DIMS];  // A coordinate is its cell times this.
  vlx_count rows;
  const int32_t *cells;        // [1 + dims][rows.capacity]: the batch indices, then each axis.
  const int32_t *caller_rows;  // [rows]: the number by which callers know a row; NULL if the same.
  const void *state;  // The back end's own. May be NULL where another back end made the set.
} vlx_coord_set;

// A derived cell is (cell * multiplier + offset) / divisor.
typedef struct vlx_axis_step {
  int64_t multiplier;
  int64_t divisor;
  int32_t limit;  // Results outside [0, limit) are left out. With 0, all must fit int32.
} vlx_axis_step;

// How a set follows from another: each row and each offset give one candidate.
typedef struct vlx_derivation {
  vlx_axis_step axes[VLX_MAX_DIMS];
  bool rounds_down;  // Otherwise a candidate needs every division to be exact.
  int32_t offset_count;
  const int64_t *offsets;  // [offset_count, dims], in the host's memory.
} vlx_derivation;

// One of several sets that are merged. Axis a of the result is its axis axes[a], times scales[a].
typedef struct vlx_projection {
  const vlx_coord_set *set;
  int32_t axes[VLX_MAX_DIMS];
  int32_t scales[VLX_MAX_DIMS];
} vlx_projection;

// Row r has the members from vlx_segment_start() of r to that of r + 1.
typedef struct vlx_segments {
  const int32_t *starts;  // [rows + 1]; NULL if each row has `width` places.
  int32_t width;
  int32_t capacity;        // Of the arrays below.
  const int32_t *members;  // Without `starts`, a negative one stands for none.
  const int32_t *taps;     // Optional: each member's tap.
  const float *weights;    // Optional: each member's factor.
} vlx_segments;

VLX_SHARED int64_t vlx_segment_start(const vlx_segments *segments, int64_t row) {
  return segments->starts ? segments->starts[row] : row * segments->width;
}

VLX_SHARED int32_t vlx_segment_size(const vlx_segments *segments, int64_t row) {
  if (segments->starts) return segments->starts[row + 1] - segments->starts[row];
  int32_t size = 0;
  for (int32_t i = 0; i < segments->width; i++)
    size += segments->members[row * segments->width + i] >= 0;
  return size;
}

// Which rows of a set stay: those whose `mask` is not zero or, without one, whose score is at least
// `least`. With a `top_k` that is not negative, only that many of each batch: by descending score,
// where -0 equals +0, and then by ascending row.
typedef struct vlx_selection {
  const int32_t *order;  // Optional: row r has the mask or the score of order[r].
  const uint8_t *mask;
  const float *scores;
  int64_t pitch;  // From one score to the next.
  float least;
  int32_t top_k;
} vlx_selection;

// A primitive that makes a set is given its `dims` and `unit`, and fills in the rest.
typedef struct vlx_coords_ops {
  // `coords` is [rows, 1 + dims]. Checks the batch indices, the units and, unless NULL, `shape`.
  // `unique` and `inverse` may be NULL.
  vlx_status (*insert)(const vlx_queue *queue, const int32_t *coords, vlx_count rows,
                       const int32_t *shape, int32_t *unique, int32_t *inverse, vlx_coord_set *set);
  // Applies `derivations` [count] in turn. They round alike, and no two change the same axis.
  vlx_status (*derive)(const vlx_queue *queue, const vlx_coord_set *source,
                       const vlx_derivation *derivations, int32_t count, vlx_coord_set *set);
  // The union of `sources` [count], where a scale may be 0. `segments` are scratch. Their members
  // ascend, and are numbered through the sources in turn, each taking as many as its capacity.
  vlx_status (*merge)(const vlx_queue *queue, const vlx_projection *sources, int32_t count,
                      vlx_coord_set *set, vlx_segments *segments);
  vlx_status (*select)(const vlx_queue *queue, const vlx_coord_set *source,
                       const vlx_selection *selection, vlx_coord_set *set);
  // The next three speak of rows by the callers' numbers.
  vlx_status (*read)(const vlx_queue *queue, const vlx_coord_set *set, int32_t *coords);
  vlx_status (*find)(const vlx_queue *queue, const vlx_coord_set *set, const int32_t *queries,
                     int32_t count, int32_t *rows);
  // `rows` may be NULL. `count` is in the host's memory.
  vlx_status (*batch_rows)(const vlx_queue *queue, const vlx_coord_set *set, int32_t batch,
                           int32_t *rows, int32_t *count);
} vlx_coords_ops;

#endif
