// Small networks that between them use every layer, and scans for them.
#ifndef VOXLACE_TESTS_TRAINING_SAMPLES_H
#define VOXLACE_TESTS_TRAINING_SAMPLES_H

#include "tests/training/twin.h"

namespace vlxtest {

struct Sample {
  Twin Make(const vlx_context *context) const;

  const char *name;
  vlx_layout layout;
  void (*build)(Twin &);
};

const std::vector<Sample> &Samples();
std::string SampleName(const testing::TestParamInfo<Sample> &info);
inline void PrintTo(const Sample &sample, std::ostream *out) { *out << sample.name; }

// Any layer on any earlier value, to try the fusing of layers and the reuse of their memory.
Twin RandomNetwork(const vlx_context *context, Random &random);

// Four scans of up to `points` points, some of which every voxelizer drops. The second is empty.
Scans SampleScans(uint64_t seed, int32_t points = 90);
std::vector<Points> AsPoints(const Scans &scans);

// `actual` has the rendering's outputs.
void ExpectRendering(const Result &actual, const Rendering &expected);

}  // namespace vlxtest

#endif
