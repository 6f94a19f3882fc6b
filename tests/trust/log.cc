#include <unistd.h>

#include "tests/trust/tours.h"

namespace vlxtest {

Log::Log(const vlx_context_options &options, const TestAllocator *allocator)
    : options_(options), allocator_(allocator) {}

void Log::Call(const char *name, const std::function<vlx_status()> &call,
               const std::function<void()> &recover) {
  calls.insert(name);
  const bool may_be_refused = allocator_ && !allocator_->refused();
  vlx_status status = call();
  if (status != VLX_OK && may_be_refused && allocator_->refused()) {
    EXPECT_FAILS(status, VLX_ERROR_MEMORY, "memory") << name;
    failures++;
    if (recover) recover();
    status = call();
  }
  EXPECT_OK(status) << name;
  Check(status);
}

void Log::Keep(const vlx_result &result) {
  for (int32_t i = 0; i < result.output_count; i++) {
    const vlx_output &output = result.outputs[i];
    Keep(output.coords, sizeof(int32_t) * output.rows * (1 + output.dims));
    Keep(output.features, sizeof(float) * output.rows * output.channels);
  }
  const vlx_detections &found = result.detections;
  Keep(found.boxes, sizeof(float) * found.count * 7);
  Keep(found.scores, sizeof(float) * found.count);
  Keep(found.labels, sizeof(int32_t) * found.count);
}

Context Log::NewContext() {
  Context context;
  Call("vlx_context_create", [&] { return vlx_context_create(&options_, context.out()); });
  return context;
}

std::string Log::Path(const std::string &name) {
  return TempPath(std::to_string(gettid()) + "-" + name);
}

Floats TourScan(uint64_t seed, int32_t count) {
  Random random(seed);
  float reach = 1;
  while (16 * reach * reach < static_cast<float>(count)) reach++;
  Floats scan = random.Floats(size_t{4} * count);
  for (size_t i = 0; i < scan.size(); i++) scan[i] *= i % 4 < 2 ? reach : 1;
  return scan;
}

}  // namespace vlxtest
