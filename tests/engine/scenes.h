// Random inputs for the property tests, with the reference's answers and the engine's.
#ifndef VOXLACE_TESTS_ENGINE_SCENES_H
#define VOXLACE_TESTS_ENGINE_SCENES_H

#include <memory>

#include "tests/reference/conv.h"
#include "tests/support/frame.h"

namespace vlxtest {

enum class Spread {
  kCompact,   // One cluster near the origin.
  kWide,      // Clusters up to 2^28 from it.
  kFarFlung,  // Clusters anywhere, at both ends of int32 too.
};

// `rows` multiples of `step`, some equal, in up to three batches.
Coords RandomCoords(Random &random, int32_t rows, const Ints &step, Spread spread);
Ints RandomInts(Random &random, int32_t count, std::initializer_list<int32_t> choices);

// A map to insert, and a region to apply to it.
struct Scene {
  Coords coords;  // Distinct.
  vlx_region region = {};
  Ints tensor_stride = Ints(coords.dims, 1);
  Ints shape;            // Empty for none.
  bool returns = false;  // Goes on from the region's output, by its transpose or inverse.
  std::shared_ptr<Ints> offsets;
};

// Of any rule, shape and direction, with at most `rows` rows and `max_taps` taps.
Scene RandomScene(Random &random, int32_t dims, int32_t rows, Spread spread, int32_t max_taps);
std::string Text(const Scene &scene);

// The region of the scene's last step.
vlx_region LastRegion(const Scene &scene);
// The tensor stride of the finer of the scene's two maps.
Ints FineStride(const Scene &scene);

// The scene's last step by the reference; nothing if a coordinate leaves int32.
struct ExpectedStep {
  reference::Relation relation;
  Coords in;
  Coords out;
  Ints out_shape;
};
std::optional<ExpectedStep> Expect(const Scene &scene);

// The same by the engine.
struct Step {
  vlx_key in;
  vlx_key out;
  const vlx_kernel_map *kernel_map;
};
Step Build(const Frame &frame, const Scene &scene);

// With a random layout, and with or without each of bias, norm and activation.
Layer RandomLayer(Random &random, int32_t dims, const vlx_region &region, int32_t in_channels,
                  int32_t out_channels);

testing::AssertionResult Same(const Pairs &actual, const Pairs &expected);

}  // namespace vlxtest

#endif
