// Tours that between them make every public call that returns a status.
#ifndef VOXLACE_TESTS_TRUST_TOURS_H
#define VOXLACE_TESTS_TRUST_TOURS_H

#include <set>

#include "tests/support/harness.h"

namespace vlxtest {

// Makes the calls of one tour, and keeps the bytes that they give.
class Log {
 public:
  // `allocator` is the one that may refuse, if there is one.
  explicit Log(const vlx_context_options &options, const TestAllocator *allocator = nullptr);

  // Makes the call once more if it is refused memory, after `recover`. Throws on any other failure.
  void Call(const char *name, const std::function<vlx_status()> &call,
            const std::function<void()> &recover = nullptr);
  void Keep(const void *data, size_t count) {
    if (count > 0) bytes.append(static_cast<const char *>(data), count);
  }
  template <typename T>
  void Keep(const std::vector<T> &values) {
    Keep(values.data(), values.size() * sizeof(T));
  }
  void Keep(const vlx_result &result);

  // A context whose arena is still empty.
  Context NewContext();
  // Of a file that no other thread's tour uses.
  static std::string Path(const std::string &name);

  std::string bytes;
  std::set<std::string> calls;
  int failures = 0;

 private:
  vlx_context_options options_;
  const TestAllocator *allocator_;
};

#define CALL(function, ...) log.Call(#function, [&] { return function(__VA_ARGS__); })

// `size` is about the number of points, rows or boxes.
void TourMaps(Log &log, int32_t size);
void TourConvolution(Log &log, int32_t size);
void TourRoutes(Log &log, int32_t size);
void TourFeatures(Log &log, int32_t size);
void TourVoxels(Log &log, int32_t size);
void TourBoxes(Log &log, int32_t size);
void TourFiles(Log &log, int32_t size);
void TourSegmenter(Log &log, int32_t size);
void TourDetector(Log &log, int32_t size);
void TourTraining(Log &log, int32_t size);
void TourTiling(Log &log, int32_t size);

struct Tour {
  const char *name;
  void (*take)(Log &, int32_t size);
};

inline constexpr Tour kTours[] = {{"Maps", TourMaps},         {"Convolution", TourConvolution},
                                  {"Routes", TourRoutes},     {"Features", TourFeatures},
                                  {"Voxels", TourVoxels},     {"Boxes", TourBoxes},
                                  {"Files", TourFiles},       {"Segmenter", TourSegmenter},
                                  {"Detector", TourDetector}, {"Training", TourTraining},
                                  {"Tiling", TourTiling}};

inline std::string TourName(const testing::TestParamInfo<Tour> &info) { return info.param.name; }
inline void PrintTo(const Tour &tour, std::ostream *out) { *out << tour.name; }

// Points of four fields, about two to a cell of the networks below.
Floats TourScan(uint64_t seed, int32_t count);
// Small networks with seeded weights: one of every sparse layer, and one of every dense layer and
// head.
Model MakeSegmenter(Log &log, const vlx_context *context);
Model MakeDetector(Log &log, const vlx_context *context);
// One that can be tiled, from a description with blocks.
Model LoadLocal(Log &log, const vlx_context *context);
// A scan and a batch, on a new runner.
void RunFrames(Log &log, const vlx_model *model, int32_t size);

}  // namespace vlxtest

#endif
