// Models and runners from vectors to vectors, on any back end. A failed call throws a Failure.
#ifndef VOXLACE_TESTS_NET_NETWORKS_H
#define VOXLACE_TESTS_NET_NETWORKS_H

#include "tests/net/checkpoint.h"
#include "tests/support/voxels.h"

namespace vlxtest {

vlx_weights RandomWeights(uint64_t seed = 0);

Builder MakeBuilder(const vlx_context *context, vlx_layout layout);
// `name` is that of a description in models/, such as "second_backbone".
Builder LoadShipped(const vlx_context *context, const std::string &name, int32_t fields = 0);
Builder LoadText(const vlx_context *context, const std::string &description, int32_t fields = 0);
Model MakeModel(const vlx_builder *builder, const vlx_weights &weights = RandomWeights());
// A shipped description with its weights from ../shared.
Model LoadWithSharedWeights(const vlx_context *context, const std::string &name);
Runner MakeRunner(const vlx_model *model, const vlx_arena_options &arena = {});
// Its results have `layers` on any device.
Runner MakeProfilingRunner(const vlx_model *model);

// Unbounded 3D cells of this size, and the fields x, y, z and intensity.
vlx_input LidarInput(float voxel_size);

struct Output {
  std::string name;
  Coords coords;
  int32_t channels = 0;
  Floats features;
  Ints tensor_stride;
  Ints coord_step;
};

struct Result {
  std::vector<Output> outputs;
  vlx_result raw;  // Its pointers last until the runner's next frame.
};

Result ReadResult(const vlx_result &raw);
// These put their input in the device's memory.
Result RunScan(vlx_runner *runner, const Points &scan);
Result RunBatch(vlx_runner *runner, const std::vector<Points> &scans);
Result RunVoxels(vlx_runner *runner, const Coords &coords, const Floats &features,
                 int32_t channels);
// On a runner of its own.
Result RunScan(const vlx_model *model, const Points &scan);

// Compares coordinates and features.
testing::AssertionResult Same(const Result &actual, const Result &expected);

}  // namespace vlxtest

#endif
