// How output channels are cut into panels. Packed weights are [panel][tap][input word][panel
// width], with zeros past the last channel.
#ifndef VOXLACE_CONV_CPU_PANELS_H
#define VOXLACE_CONV_CPU_PANELS_H

#include "conv/cpu/microkernel.h"
#include "core/integer.h"

typedef struct vlx_panel {
  int32_t first_channel;
  int32_t channels;
  int32_t vectors;
  int32_t width;  // `channels`, rounded up to whole vectors.
} vlx_panel;

static inline int32_t vlx_panel_count(const vlx_microkernels *kernels, int32_t channels) {
  const int64_t vectors = vlx_ceil_div(channels, kernels->lanes);
  return vectors <= kernels->widest_vectors ? 1
                                            : (int32_t)vlx_ceil_div(vectors, kernels->best_vectors);
}

// Widths differ by one vector at most, and the first panel is among the widest.
static inline vlx_panel vlx_panel_at(const vlx_microkernels *kernels, int32_t channels,
                                     int32_t index) {
  const int32_t vectors = (int32_t)vlx_ceil_div(channels, kernels->lanes);
  const int32_t count = vlx_panel_count(kernels, channels);
  const int32_t wider = vectors % count;
  vlx_panel panel;
  panel.vectors = vectors / count + (index < wider);
  panel.width = panel.vectors * kernels->lanes;
  panel.first_channel = (index * (vectors / count) + VLX_MIN(index, wider)) * kernels->lanes;
  panel.channels = VLX_MIN(panel.width, channels - panel.first_channel);
  return panel;
}

#endif
