// A frame that uses every kind of operator, for the tests of memory and of threads.
#ifndef VOXLACE_TESTS_ENGINE_PIPELINE_H
#define VOXLACE_TESTS_ENGINE_PIPELINE_H

#include "tests/engine/scenes.h"
#include "tests/support/voxels.h"

namespace vlxtest {

class Pipeline {
 public:
  // With `far_flung`, two of the points lie at opposite corners of the int32 grid.
  explicit Pipeline(int32_t point_count, bool far_flung = false);

  struct Result {
    Voxels voxels;
    Ints indices;  // Every coordinate and pair.
    Floats features;
  };

  // Does no floating-point arithmetic of its own.
  Result Run(const Frame &frame) const;

 private:
  Points points_;
  vlx_voxelizer voxelizer_;
  std::vector<Layer> layers_;
};

testing::AssertionResult Same(const Pipeline::Result &actual, const Pipeline::Result &expected);

}  // namespace vlxtest

#endif
