// Runs one primitive on the CPU, for a queue of another back end: arrays are copied in, and results
// copied back. Where the device works in the host's memory, each array stands for itself and
// nothing is copied.
//
// After its first failure a stage does nothing, and vlx_stage_close() returns that failure. An
// array that is NULL stays NULL.
#ifndef VOXLACE_RUNTIME_FALLBACK_STAGE_H
#define VOXLACE_RUNTIME_FALLBACK_STAGE_H

#include "runtime/fallback/fallback.h"

// Must not move once open.
typedef struct vlx_stage {
  vlx_status status;
  const vlx_queue *device;
  bool copies;        // Whether the device has memory of its own.
  bool listed_pairs;  // Whether some lists of pairs are in `arena`.
  vlx_queue cpu;
  vlx_arena arena;  // Host memory until the stage closes, lent by the device's arena.
} vlx_stage;

void vlx_stage_open(vlx_stage *stage, const vlx_queue *device);
vlx_status vlx_stage_close(vlx_stage *stage);

// Waits for the copies so far. False after a failure.
bool vlx_stage_ready(vlx_stage *stage);

// Calls the CPU's primitive.
#define VLX_STAGE_RUN(stage, part, op, ...)                                         \
  do {                                                                              \
    if (vlx_stage_ready(stage)) {                                                   \
      (stage)->status = (stage)->cpu.backend->part->op(&(stage)->cpu, __VA_ARGS__); \
    }                                                                               \
  } while (0)

void *vlx_stage_scratch(vlx_stage *stage, size_t bytes);
// A block of the device's arena; `where` is as for vlx_arena_take().
void *vlx_stage_take(vlx_stage *stage, size_t bytes, unsigned where);

// Room on the host for the device's array, with nothing in it.
void *vlx_stage_room(vlx_stage *stage, const void *device, size_t bytes);
// Bytes [begin, end) of an array, between the device and its room, in either direction.
void vlx_stage_copy(vlx_stage *stage, void *to, const void *from, size_t begin, size_t end);
// The array's room, filled. It can be read once the stage is ready.
void *vlx_stage_in(vlx_stage *stage, const void *device, size_t bytes);
// A block that the CPU took for a result, as one that the device took with `where`.
void *vlx_stage_give(vlx_stage *stage, const void *host, size_t bytes, unsigned where);

#define VLX_STAGE_ROOM(stage, device, count) \
  vlx_stage_room(stage, device, (size_t)(count) * sizeof *(device))
#define VLX_STAGE_IN(stage, device, count) \
  vlx_stage_in(stage, device, (size_t)(count) * sizeof *(device))
#define VLX_STAGE_BACK(stage, device, room, count) \
  vlx_stage_copy(stage, device, room, 0, (size_t)(count) * sizeof *(device))
#define VLX_STAGE_KEEP(stage, host, count) \
  vlx_stage_give(stage, host, (size_t)(count) * sizeof *(host), VLX_ARENA_KEPT)

// The count, wherever it is kept.
int32_t vlx_stage_count(vlx_stage *stage, vlx_count count);
// The CPU lays arrays out by their counts, so this fails unless the count is its capacity.
vlx_count vlx_stage_exact(vlx_stage *stage, vlx_count count);

// Matrices; see rows.c. Only rows [first, end) are to be read, and [0, end) written.
vlx_rows vlx_stage_rows_in(vlx_stage *stage, const vlx_rows *device, int32_t first, int32_t end);
vlx_rows vlx_stage_rows_room(vlx_stage *stage, const vlx_rows *device, int32_t end);
void vlx_stage_rows_back(vlx_stage *stage, const vlx_rows *device, const vlx_rows *room,
                         int32_t end);
// One past the highest row that entries [first, end) of an order name. It is the host's, or NULL.
int32_t vlx_order_extent(const int32_t *order, int32_t first, int32_t end);
vlx_epilogue vlx_stage_epilogue(vlx_stage *stage, const vlx_epilogue *device, int32_t rows,
                                int32_t channels);
// The floats from a view's `data` to the end of its last weight.
size_t vlx_weight_extent(const vlx_weight_view *view);
vlx_weight_view vlx_stage_weights(vlx_stage *stage, const vlx_weight_view *device);

// Descriptors; see convert.c. The first of each pair gives the CPU its own form of the device's,
// and the second hands the device what the CPU made.
vlx_coord_set vlx_stage_set(vlx_stage *stage, const vlx_coord_set *device);
void vlx_stage_keep_set(vlx_stage *stage, const vlx_coord_set *made, vlx_coord_set *device);

vlx_segments vlx_stage_segments(vlx_stage *stage, const vlx_segments *device, int32_t rows);
vlx_segments vlx_stage_give_segments(vlx_stage *stage, const vlx_segments *made, int32_t rows,
                                     unsigned where);

vlx_plane vlx_stage_plane(vlx_stage *stage, const vlx_plane *device);
void vlx_stage_keep_plane(vlx_stage *stage, const vlx_plane *made, vlx_plane *device);

vlx_box_list vlx_stage_list(vlx_stage *stage, const vlx_box_list *device);
void vlx_stage_keep_list(vlx_stage *stage, const vlx_box_list *made, vlx_box_list *device);

#endif
