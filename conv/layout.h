// Where each library's checkpoints put a kernel's weights.
#ifndef VOXLACE_CONV_LAYOUT_H
#define VOXLACE_CONV_LAYOUT_H

#include "kernelmap/kernel.h"
#include "voxlace/backend/features.h"

vlx_status vlx_check_layout(vlx_layout layout);

// Writes the tensor's `extents` [up to 2 + dims], and returns how many there are.
int32_t vlx_layout_extents(vlx_layout layout, const vlx_kernel_shape *shape, int32_t in_channels,
                           int32_t out_channels, int64_t *extents);

// Given the counts in `view`, fills in its steps and `tap_starts` [taps]. `taps` is from
// vlx_kernel_list_taps().
void vlx_layout_view(vlx_layout layout, const vlx_kernel_shape *shape, const vlx_tap *taps,
                     int64_t *tap_starts, vlx_weight_view *view);

#endif
