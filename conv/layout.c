#include "conv/layout.h"

#include "core/error.h"

vlx_status vlx_check_layout(vlx_layout layout) {
  VLX_REQUIRE((unsigned)layout <= VLX_LAYOUT_TORCH_TRANSPOSED, "%d is not a weight layout", layout);
  return VLX_OK;
}

int32_t vlx_layout_extents(vlx_layout layout, const vlx_kernel_shape *shape, int32_t in_channels,
                           int32_t out_channels, int64_t *extents) {
  // K stands for the taps as one extent, and k for one extent per axis.
  static const char *const patterns[] = {
      [VLX_LAYOUT_MINKOWSKI] = "Kio", [VLX_LAYOUT_SPCONV2] = "oki",
      [VLX_LAYOUT_SPCONV1] = "kio",   [VLX_LAYOUT_TORCHSPARSE] = "Kio",
      [VLX_LAYOUT_TORCH] = "oik",     [VLX_LAYOUT_TORCH_TRANSPOSED] = "iok",
  };
  int32_t rank = 0;
  for (const char *letter = patterns[layout]; *letter; letter++) {
    if (*letter == 'i' || *letter == 'o') {
      extents[rank++] = *letter == 'i' ? in_channels : out_channels;
    } else if (*letter == 'k' && shape->form == VLX_REGION_CUBE) {
      for (int32_t axis = 0; axis < shape->dims; axis++) extents[rank++] = shape->size[axis];
    } else if (*letter == 'k' || !vlx_kernel_is_pointwise(shape)) {
      extents[rank++] = shape->taps;
    }
  }
  return rank;
}

void vlx_layout_view(vlx_layout layout, const vlx_kernel_shape *shape, const vlx_tap *taps,
                     int64_t *tap_starts, vlx_weight_view *view) {
  const int64_t inputs = view->in_channels;
  const int64_t outputs = view->out_channels;
  int64_t tap_step = inputs * outputs;
  view->in_step = outputs;
  view->out_step = 1;
  if (layout == VLX_LAYOUT_SPCONV2 && !vlx_kernel_is_pointwise(shape)) {
    tap_step = inputs;
    view->in_step = 1;
    view->out_step = shape->taps * inputs;
  } else if (layout == VLX_LAYOUT_TORCH || layout == VLX_LAYOUT_TORCH_TRANSPOSED) {
    tap_step = 1;
    view->in_step = layout == VLX_LAYOUT_TORCH ? shape->taps : shape->taps * outputs;
    view->out_step = layout == VLX_LAYOUT_TORCH ? shape->taps * inputs : shape->taps;
  }
  const bool first_axis_fastest =
      layout == VLX_LAYOUT_MINKOWSKI || (layout == VLX_LAYOUT_TORCHSPARSE && shape->taps % 2 == 1);
  for (int32_t tap = 0; tap < shape->taps; tap++) {
    const int32_t in_cube = first_axis_fastest ? vlx_kernel_first_axis_fastest(shape, tap) : tap;
    tap_starts[tap] = tap_step * (shape->form == VLX_REGION_CUBE ? in_cube : taps[tap].number);
  }
  view->tap_starts = tap_starts;
}
