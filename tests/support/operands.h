// The operators' arguments and results as host values, shared by the wrappers and the references.
#ifndef VOXLACE_TESTS_SUPPORT_OPERANDS_H
#define VOXLACE_TESTS_SUPPORT_OPERANDS_H

#include <array>

#include "tests/support/coords.h"
#include "voxlace/conv.h"
#include "voxlace/optimize.h"
#include "voxlace/voxelize.h"

namespace vlxtest {

vlx_axes Axes(const Ints &values);
// Spells out `axes`, which may have no values or one.
Ints PerAxis(const vlx_axes &axes, int32_t dims, int32_t fallback);

// A cube.
vlx_region Region(vlx_rule rule, const Ints &size, const Ints &stride = {},
                  const Ints &padding = {});
vlx_region Transposed(vlx_region region);
vlx_region Expanding(vlx_region region);
// The region that undoes `region`.
vlx_region Inverse(const vlx_region &region);

// As vlx_kernel_map_pairs() writes them.
struct Pairs {
  Ints starts;
  Ints in_rows;
  Ints out_rows;
};

// As vlx_conv_options; an empty array stands for NULL.
struct Layer {
  int32_t dims = 0;
  vlx_region region = {};
  int32_t in_channels = 1;
  int32_t out_channels = 1;
  Floats kernel;
  vlx_layout layout = VLX_LAYOUT_MINKOWSKI;
  Floats bias;
  Floats mean;
  Floats variance;
  Floats norm_weight;
  Floats norm_bias;
  double eps = 0;
  vlx_activation activation = VLX_IDENTITY;
  int32_t groups = 1;
};

// As vlx_loss; an empty array stands for none.
struct Loss {
  vlx_loss_kind kind = VLX_LOSS_CROSS_ENTROPY;
  Ints labels;
  Floats targets;
  Floats weights;
  float gamma = 0;
  float beta = 0;
  float scale = 0;
};

// As vlx_points.
struct Points {
  std::vector<unsigned char> bytes;
  int32_t count = 0;
  size_t stride = 0;
  int32_t field_count = 0;
  std::vector<vlx_field> fields;  // Empty for consecutive float32 values.
  std::array<double, VLX_MAX_DIMS> origin = {};
};

Points FloatPoints(const Floats &values, int32_t fields);

// The written rows of vlx_voxels.
struct Voxels {
  int32_t count = 0;
  int32_t dropped = 0;
  Ints coords;
  Floats features;
  Floats points;  // Empty without max_points.
  Ints point_counts;
  Ints first_point;
  Ints point_to_voxel;
  Ints labels;
};

}  // namespace vlxtest

#endif
