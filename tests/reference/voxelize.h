// Voxelization, one point at a time.
#ifndef VOXLACE_TESTS_REFERENCE_VOXELIZE_H
#define VOXLACE_TESTS_REFERENCE_VOXELIZE_H

#include "tests/support/operands.h"

namespace vlxtest::reference {

// The value of these bytes, of any alignment.
double Decode(const unsigned char *bytes, vlx_dtype type);

// No cell of an unbounded voxelizer may leave int32.
Voxels Voxelize(const vlx_voxelizer &voxelizer, const Points &points, const Ints &point_labels = {},
                int32_t ignore_label = 0);
Ints VoxelizeDynamic(const vlx_voxelizer &voxelizer, const Points &points);

}  // namespace vlxtest::reference

#endif
