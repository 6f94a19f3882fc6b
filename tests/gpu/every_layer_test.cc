// Frames and training steps of every kind of layer: the GPU against the CPU, in one process.
#include <cmath>

#include "tests/gpu/every_layer.h"
#include "tests/net/networks.h"

namespace vlxtest {
namespace {

constexpr int32_t kPoints = 150;

// Two scans, of which one point is dropped.
struct Scans {
  explicit Scans(uint64_t seed) : values(Random(seed).Floats(size_t{8} * kPoints)) {
    values[4] = NAN;
    for (size_t i = 0; i < 2; i++) views[i] = vlx_points_f32(&values[4 * i * kPoints], kPoints, 4);
  }

  Floats values;
  vlx_points views[2];
};

TEST(GpuEveryLayer, HasTheCpusBitsFromTheFirstFrameToAReplay) {
  const Context contexts[] = {MakeContext(), MakeCpuContext()};
  const Model gpu = MakeModel(LoadText(contexts[0], kEveryLayer));
  const Model cpu = MakeModel(LoadText(contexts[1], kEveryLayer));
  const Runner runners[] = {MakeRunner(gpu), MakeRunner(cpu)};
  for (int frame = 0; frame < 5; frame++) {
    const Scans scans(frame);
    vlx_result raw[2];
    for (int i = 0; i < 2; i++)
      ASSERT_OK(vlx_runner_run_batch(runners[i], scans.views, 2, &raw[i]));
    ASSERT_SAME(ReadResult(raw[0]), ReadResult(raw[1])) << "frame " << frame;
  }
}

// Each step's loss, and then every weight and running statistic.
Floats Train(const vlx_context *context, int steps) {
  const vlx_weights weights = RandomWeights();
  Handle<vlx_trainer, vlx_trainer_destroy> trainer;
  Check(vlx_trainer_create(LoadText(context, kEveryLayer), &weights, nullptr, trainer.out()));
  const Scans scans(0);
  Ints labels;
  for (size_t i = 0; i < scans.values.size(); i += 4) labels.push_back(scans.values[i + 3] > 0);
  const vlx_loss loss = {VLX_LOSS_CROSS_ENTROPY, labels.data()};
  const vlx_adamw adamw = vlx_adamw_defaults(0.02F);
  Floats record(steps);
  for (float &value : record) {
    vlx_result result;
    Check(vlx_trainer_forward(trainer, scans.views, 2, &result));
    Check(vlx_trainer_add_loss(trainer, "logits", &loss, &value));
    Check(vlx_trainer_backward(trainer));
    Check(vlx_trainer_step(trainer, &adamw, 0.1F));
  }
  int32_t count = 0;
  const vlx_tensor *tensors = vlx_trainer_tensors(trainer, &count);
  for (const vlx_tensor *tensor = tensors; tensor < tensors + count; tensor++) {
    const size_t elements = vlx_tensor_elements(tensor);
    record.resize(record.size() + elements);
    Check(vlx_trainer_read(trainer, tensor->name, &record[record.size() - elements]));
  }
  return record;
}

TEST(GpuEveryLayer, TrainsToTheCpusBits) {
  constexpr int kSteps = 4;
  const Floats expected = Train(MakeCpuContext(), kSteps);
  EXPECT_LT(expected[kSteps - 1], expected[0]);
  EXPECT_SAME(Train(MakeContext(), kSteps), expected);
}

}  // namespace
}  // namespace vlxtest
