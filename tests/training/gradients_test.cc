// What holds for the trainer of every network.
#include <cmath>

#include "tests/reference/differences.h"
#include "tests/training/trainers.h"

namespace vlxtest {
namespace {

const vlx_adamw kDefaults = vlx_adamw_defaults(0.01F);

NamedFloats ValuesOf(const Checkpoint &checkpoint) {
  NamedFloats values;
  for (const auto &[name, tensor] : checkpoint.tensors) values[name] = tensor.values;
  return values;
}

void ExpectGradients(Twin &twin, const Scans &scans, bool frozen) {
  const Trainer trainer = MakeTrainer(twin, {{}, 0, frozen});
  const Result result = Forward(trainer, scans);
  ExpectRendering(result, twin.Render(scans, twin.Weights(), !frozen));
  Random random(2);
  Floats out_gradient;
  for (const Output &output : result.outputs) {
    const Floats gradient = random.Floats(output.features.size());
    AddGradient(trainer, output, gradient);
    out_gradient.insert(out_gradient.end(), gradient.begin(), gradient.end());
  }
  ASSERT_OK(vlx_trainer_backward(trainer));

  for (const auto &[tensor, gradient] : ReadGradients(trainer)) {
    const std::string &name = tensor;
    if (IsStatistic(name)) {
      EXPECT_EQ(Length(gradient), 0) << name;
      continue;
    }
    WeightValues weights = twin.Weights();
    const auto function = [&](const Doubles &moved) {
      weights[name] = moved;
      const Rendering rendering = twin.Render(scans, weights, !frozen);
      Doubles all;
      for (size_t i = 0; i < result.outputs.size(); i++) {
        const Doubles part = InRowsOf(result.outputs[i], rendering.outputs[i]);
        all.insert(all.end(), part.begin(), part.end());
      }
      return all;
    };
    const reference::Distance distance = reference::FromDifferences(
        function, twin.Weights().at(name), out_gradient, gradient, 0x1p-26, Scaled(3, 1));
    // A bias before a norm has no gradient but for rounding.
    EXPECT_LE(distance.error, 2e-5 * std::max(distance.length, Length(out_gradient)))
        << name << " has a gradient of length " << distance.length;
  }
}

class EveryTrainer : public testing::TestWithParam<Sample> {
 protected:
  const Context context = MakeContext();
  Twin twin = GetParam().Make(context);
};

TEST_P(EveryTrainer, HasTheGradientsOfTheRendering) {
  ExpectGradients(twin, SampleScans(1), false);
}

TEST_P(EveryTrainer, HasThemWithFrozenNorms) { ExpectGradients(twin, SampleScans(2, 40), true); }

TEST_P(EveryTrainer, HoldsTheCheckpointsTensors) {
  const Trainer trainer = MakeTrainer(twin);
  EXPECT_SAME(ReadWeights(trainer), ValuesOf(twin.checkpoint));
  EXPECT_SAME(ReadGradients(trainer), Zeroed(ValuesOf(twin.checkpoint)));
}

TEST_P(EveryTrainer, MovesTheRunningStatisticsAsPyTorchDoes) {
  for (const float momentum : {0.0F, 0.75F}) {
    const Trainer trainer = MakeTrainer(twin, {{}, momentum});
    Forward(trainer, SampleScans(8));  // Without a backward pass, it moves nothing.
    Backpropagate(trainer, 3, 20);
    const double share = momentum == 0 ? 0.1 : momentum;
    WeightValues expected = twin.Weights();
    for (const auto &[module, moments, rows] :
         twin.Render(SampleScans(3, 20), expected, true).batches) {
      Doubles &mean = expected.at(module + "running_mean");
      Doubles &variance = expected.at(module + "running_var");
      for (size_t c = 0; c < mean.size(); c++) {
        mean[c] += share * (moments.mean[c] - mean[c]);
        variance[c] += share * (moments.variance[c] * rows / (rows - 1) - variance[c]);
      }
    }
    for (const auto &[name, values] : ReadWeights(trainer)) {
      EXPECT_LT(RelativeError(values, expected.at(name)), 1e-5) << name;
    }
  }
  const Trainer frozen = MakeTrainer(twin, {{}, 0, true});
  Backpropagate(frozen, 3);
  EXPECT_SAME(ReadWeights(frozen), ValuesOf(twin.checkpoint));
}

TEST_P(EveryTrainer, TakesScansWithoutPoints) {
  const Trainer trainer = MakeTrainer(twin);
  Backpropagate(trainer, 1, 0);
  if (GetParam().name == std::string("Dense")) {
    ExpectGradients(twin, Scans(2), true);  // Its cells are there all the same.
    return;
  }
  EXPECT_SAME(ReadWeights(trainer), ValuesOf(twin.checkpoint));
  EXPECT_EQ(ReadGradients(trainer), Zeroed(ValuesOf(twin.checkpoint)));
}

TEST_P(EveryTrainer, ReachesTheSameBitsOnAnyThreadsInstructionSetAndDevice) {
  const auto train = [&](const Context &other) {
    Twin copy = GetParam().Make(other);
    const Trainer trainer = MakeTrainer(copy);
    TrainUpTo(trainer, 2, Scaled(3000, 200));
    return ReadWeights(trainer);
  };
  const NamedFloats expected = train(MakeCpuContext());
  EXPECT_SAME(train(MakeContext(3)), expected);
  if (Emulated()) return;
  for (const vlx_isa isa : SupportedIsas())
    EXPECT_SAME(train(MakeContext(2, isa)), expected) << vlx_isa_name(isa);
}

TEST_P(EveryTrainer, ResumesToTheSameBitsAndSavesAModel) {
  const std::string path = TempPath("resume.safetensors");
  const std::string weights = TempPath("weights.safetensors");
  const Trainer first = MakeTrainer(twin);
  TrainUpTo(first, 2);
  ASSERT_OK(vlx_trainer_save_checkpoint(first, path.c_str()));
  const Trainer resumed = MakeTrainer(twin.builder(), {path.c_str()});
  EXPECT_EQ(vlx_trainer_steps(resumed), 2);
  TrainUpTo(first, 4);
  TrainUpTo(resumed, 4);
  const NamedFloats trained = ReadWeights(first);
  EXPECT_SAME(ReadWeights(resumed), trained);

  ASSERT_OK(vlx_trainer_save_checkpoint(first, path.c_str()));
  ASSERT_OK(vlx_trainer_save_weights(first, weights.c_str()));
  EXPECT_EQ(vlx_trainer_steps(MakeTrainer(twin.builder(), {weights.c_str()})), 0);
  for (const auto &[name, values] : trained) twin.checkpoint.tensors.at(name).values = values;
  const Scans scans = SampleScans(9);
  for (const std::string &file : {path, weights}) {
    const Model model = MakeModel(twin.builder(), {file.c_str()});
    const Runner runner = MakeRunner(model);
    ExpectRendering(RunBatch(runner, AsPoints(scans)), twin.Render(scans, twin.Weights(), false));
  }

  // PyTorch's load_state_dict() wants the very shapes.
  TensorFile file;
  ASSERT_OK(vlx_tensor_file_open(context, weights.c_str(), file.out()));
  for (const auto &[name, tensor] : twin.checkpoint.tensors) {
    const vlx_tensor *saved = vlx_tensor_file_find(file, name.c_str());
    ASSERT_NE(saved, nullptr) << name;
    EXPECT_EQ(std::vector<int64_t>(saved->shape, saved->shape + saved->rank), tensor.shape) << name;
  }
}

using EveryRefusedTrainer = EveryTrainer;

TEST_P(EveryRefusedTrainer, LeaksNothing) {
  const Trainer plain = MakeTrainer(twin, {{}, 0, true});
  Backpropagate(plain, 1, 12);
  const NamedFloats expected = ReadGradients(plain);
  const bool first = GetParam().build == Samples()[0].build;
  FailEachAllocation([&](TestAllocator &allocator) {
    const Context refusing = MakeContext(allocator.options());
    Twin copy = GetParam().Make(refusing);
    const Trainer trainer = MakeTrainer(copy, {{4096}, 0, true});
    const vlx_status status = STATUS_OF(Backpropagate(trainer, 1, 12));
    if (status != VLX_OK) Backpropagate(trainer, 1, 12);
    EXPECT_SAME(ReadGradients(trainer), expected);
    Check(status);
    Check(vlx_trainer_step(trainer, &kDefaults, 1));
    if (first) Check(vlx_trainer_save_checkpoint(trainer, TempPath("refused.safetensors").c_str()));
  });
}

INSTANTIATE_TEST_SUITE_P(, EveryTrainer, testing::ValuesIn(Samples()), SampleName);
// An emulator has time for one.
INSTANTIATE_TEST_SUITE_P(, EveryRefusedTrainer,
                         testing::ValuesIn(Emulated() ? std::vector{Samples()[0]} : Samples()),
                         SampleName);

TEST(RandomNetwork, HasTheGradientsOfItsRendering) {
  const Context context = MakeContext();
  ForEachSeed(Scaled(80, 6), [&](Random &random) {
    Twin twin = RandomNetwork(context, random);
    SCOPED_TRACE(twin.Json());
    ExpectGradients(twin, SampleScans(1, 40), random.OneIn(4));
  });
}

}  // namespace
}  // namespace vlxtest
