#ifndef VOXLACE_TESTS_TILING_RANDOM_NETWORK_H
#define VOXLACE_TESTS_TILING_RANDOM_NETWORK_H

#include "tests/support/handles.h"
#include "tests/support/random.h"

namespace vlxtest {

// Adds a U-Net of every kind of local layer, under MinkowskiEngine's rule or spconv's, with outputs
// on some of its levels and, at times, on the points. `input` has cells of tensor stride 1.
void AddRandomNetwork(Random &random, vlx_builder *builder, vlx_value input, int32_t dims,
                      bool minkowski);

}  // namespace vlxtest

#endif
