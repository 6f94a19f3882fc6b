// A convolution's weights as groups, and the one loop that runs them.
#ifndef VOXLACE_CONV_GROUPS_H
#define VOXLACE_CONV_GROUPS_H

#include "features/call.h"
#include "kernelmap/kernel_map.h"

// A depthwise convolution is one group with one input channel, and runs as a reduction.
typedef struct vlx_conv_groups {
  int32_t count;
  bool depthwise;
  int64_t step;          // From one group's weights to the next's.
  vlx_weight_view view;  // Of the first.
} vlx_conv_groups;

// Checks all but the arrays and the activation.
vlx_status vlx_conv_resolve(const vlx_conv_options *options, vlx_kernel *kernel);

// Writes the extents [up to 2 + dims] of the kernel's tensor, and returns how many there are.
int32_t vlx_conv_extents(const vlx_conv_options *options, const vlx_kernel_shape *shape,
                         int64_t *extents);

// `groups` points to the options' kernel and to `tap_starts` [taps]. `taps` is scratch, as long.
vlx_status vlx_conv_groups_make(const vlx_conv_options *options, const vlx_kernel *kernel,
                                vlx_tap *taps, int64_t *tap_starts, vlx_conv_groups *groups);

static inline vlx_weight_view vlx_group_view(const vlx_conv_groups *groups, int32_t group) {
  vlx_weight_view view = groups->view;
  view.data += group * groups->step;
  return view;
}

// `packed` is [groups], or NULL if the view's own data is in the device's memory.
vlx_status vlx_convolve_groups(vlx_manager *manager, const vlx_pairing *pairing,
                               const vlx_conv_groups *groups, void *const *packed, vlx_rows in,
                               const vlx_epilogue *epilogue, vlx_rows out);

// Checks that a caller's kernel map is for `kernel`, and gives the views of matrices on its maps.
vlx_status vlx_check_kernel_map(const vlx_kernel_map *map, const vlx_kernel *kernel);
vlx_status vlx_take_on_map(const vlx_manager *manager, const vlx_map *map, const vlx_matrix *matrix,
                           const char *name, int32_t channels, vlx_argument *argument);

#endif
