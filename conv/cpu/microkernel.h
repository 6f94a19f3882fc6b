// The contract of the microkernels.
//
// Output channels are cut into panels of whole vectors. A thread holds the sums of one tile of
// output rows and one panel. For each tap, accumulate() takes a few pairs at a time: it loads their
// sums into registers, broadcasts each input channel straight from the input rows against the
// packed weights, and stores the sums back. Nothing is gathered, and no absent pair is computed.
// One lane of one register carries an output value's whole chain, so vector width, panel width and
// tile size cannot change it.
#ifndef VOXLACE_CONV_CPU_MICROKERNEL_H
#define VOXLACE_CONV_CPU_MICROKERNEL_H

#include "core/context.h"
#include "core/isa.h"
#include "voxlace/backend/features.h"

#define VLX_MAX_PANEL_VECTORS 6
#define VLX_LINE_WORDS 16

// The rows that a tile's last pass will touch. Fetched all at once they would stall it, so each
// block of pairs fetches its share.
typedef struct vlx_row_fetch {
  const float *const *next;
  const float *const *end;
  int32_t rows_per_256_pairs;
} vlx_row_fetch;

// For i in [0, count): sums[out_rows[i] - first_row] += inputs[i] * weights.
typedef struct vlx_tap_work {
  int32_t in_words;
  int32_t count;
  const float *const *inputs;
  const float *const *next_inputs;  // [count]: rows to fetch into the cache meanwhile.
  const int32_t *out_rows;          // Distinct.
  int32_t first_row;
  float *sums;                // [tile rows][panel width]
  const float *weights;       // [in_words][panel width]
  const float *next_weights;  // As many again, to fetch meanwhile.
  vlx_row_fetch *fetch;
} vlx_tap_work;

// For i in [0, count): sums[c] += inputs[i][c] * gradients[i], for each input channel c.
typedef struct vlx_gradient_work {
  int32_t count;
  int32_t next_count;  // Further rows of both lists, to fetch into the cache meanwhile.
  int32_t in_channels;
  int32_t out_channels;
  const float *const *inputs;
  const float *const *gradients;
  float *gathered;  // Scratch: [count][panel width].
  float *sums;      // [in_channels][panel width]
} vlx_gradient_work;

// Applies an epilogue to some channels of `count` rows. Each list is from list_rows().
typedef struct vlx_finish_work {
  int64_t count;
  int32_t first_channel;
  int32_t channels;
  const vlx_epilogue *epilogue;
  bool halved;  // Of the targets.
  const float *const *targets;
  const float *const *residuals;
  const float *const *inputs;  // For transform().
} vlx_finish_work;

typedef struct vlx_microkernels {
  int32_t lanes;
  int32_t per_word;        // See numbers.h.
  int32_t best_vectors;    // The widest of the panels into which many channels are cut.
  int32_t widest_vectors;  // Up to this many vectors make one panel.
  void (*accumulate[VLX_MAX_PANEL_VECTORS])(const vlx_tap_work *work);  // By vectors - 1.
  // Packs one tap of one panel, which has `channels` outputs and starts at `from`.
  void (*pack)(const vlx_weight_view *view, const float *from, int32_t channels, float *to);
  // Reads a tile's sums, and sets them to zero for the next tile.
  void (*finish)(const vlx_finish_work *work, float *sums);
  void (*transform)(const vlx_finish_work *work);
  // Writes where `count` rows have this channel; NULL for a row of zeros.
  void (*list_rows)(const vlx_rows *rows, int64_t first, int64_t count, int32_t channel,
                    const float **list);
  // Lists the input rows of those of `count` pairs that are before `end_row`, and counts them. May
  // write a line's worth more.
  int32_t (*list_inputs)(const vlx_rows *in, const int32_t *in_rows, const int32_t *out_rows,
                         int32_t count, int32_t end_row, const float **inputs);
  // Runs independent fused multiply-adds, and returns how many operations that was.
  double (*spin)(int64_t turns);
} vlx_microkernels;

// These are float32, on the panels of the float32 microkernels.
typedef struct vlx_gradient_loops {
  void (*correlate[VLX_MAX_PANEL_VECTORS])(const vlx_gradient_work *work);
  void (*multiply)(const vlx_gradient_work *work);  // Depthwise: sums += inputs[i] * gradients[i].
} vlx_gradient_loops;

VLX_ISA_DECLARE(vlx_microkernels, vlx_microkernels);
VLX_ISA_DECLARE(vlx_gradient_loops, vlx_gradient_loops);
extern const vlx_microkernels vlx_microkernels_halves;

static inline const vlx_microkernels *vlx_microkernels_of(const vlx_context *context) {
#if defined(__x86_64__) || defined(__aarch64__)
  if (vlx_cpu_halves(context)) return &vlx_microkernels_halves;
#endif
  return VLX_ISA_SELECT(vlx_microkernels, context->isa);
}

#endif
