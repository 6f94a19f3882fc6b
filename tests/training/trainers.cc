#include "tests/training/trainers.h"

namespace vlxtest {
namespace {

NamedFloats ReadAll(vlx_trainer *trainer,
                    vlx_status (*read)(vlx_trainer *, const char *, float *)) {
  int32_t count = 0;
  const vlx_tensor *tensors = vlx_trainer_tensors(trainer, &count);
  NamedFloats all;
  for (int32_t i = 0; i < count; i++) {
    Floats values(vlx_tensor_elements(&tensors[i]), kUnwritten);
    Check(read(trainer, tensors[i].name, values.data()));
    EXPECT_TRUE(all.emplace(tensors[i].name, values).second) << tensors[i].name << " comes twice";
  }
  return all;
}

}  // namespace

Trainer MakeTrainer(const vlx_builder *builder, const vlx_weights &weights,
                    const vlx_trainer_options &options) {
  Trainer trainer;
  Check(vlx_trainer_create(builder, &weights, &options, trainer.out()));
  return trainer;
}

Trainer MakeTrainer(Twin &twin, const vlx_trainer_options &options) {
  return MakeTrainer(twin.builder(), twin.checkpoint.InMemory(), options);
}

Result Forward(vlx_trainer *trainer, const Scans &scans) {
  std::vector<vlx_points> views(scans.size());
  for (size_t i = 0; i < scans.size(); i++) {
    views[i] = vlx_points_f32(scans[i].data(), static_cast<int64_t>(scans[i].size() / 4), 4);
  }
  vlx_result result;
  Check(vlx_trainer_forward(trainer, views.data(), static_cast<int32_t>(views.size()), &result));
  return ReadResult(result);
}

void AddGradient(vlx_trainer *trainer, const Output &output, Floats gradient) {
  const vlx_matrix matrix = {gradient.data(), output.coords.rows(), output.channels};
  Check(vlx_trainer_add_gradient(trainer, output.name.c_str(), &matrix));
}

void Backpropagate(vlx_trainer *trainer, uint64_t seed, int32_t points) {
  Random random(seed);
  const Result result = Forward(trainer, SampleScans(seed, points));
  for (const Output &output : result.outputs) {
    AddGradient(trainer, output, random.Floats(output.features.size()));
  }
  Check(vlx_trainer_backward(trainer));
}

void TrainUpTo(vlx_trainer *trainer, int64_t steps, int32_t points) {
  for (int64_t step = vlx_trainer_steps(trainer); step < steps; step++) {
    Backpropagate(trainer, step, points);
    const vlx_adamw adamw = vlx_adamw_defaults(0.02F / (1 + step));
    Check(vlx_trainer_step(trainer, &adamw, step % 2 ? 0 : 3));
  }
}

NamedFloats ReadWeights(vlx_trainer *trainer) { return ReadAll(trainer, vlx_trainer_read); }
NamedFloats ReadGradients(vlx_trainer *trainer) {
  return ReadAll(trainer, vlx_trainer_read_gradient);
}

NamedFloats Zeroed(NamedFloats tensors) {
  for (auto &[name, values] : tensors) values.assign(values.size(), 0);
  return tensors;
}

bool IsStatistic(const std::string &name) { return name.find(".running_") != std::string::npos; }

testing::AssertionResult Same(const NamedFloats &actual, const NamedFloats &expected) {
  if (actual.size() != expected.size()) {
    return testing::AssertionFailure() << actual.size() << " tensors, not " << expected.size();
  }
  for (const auto &[name, values] : expected) {
    if (!actual.count(name)) return testing::AssertionFailure() << "no " << name;
    if (auto same = Same(actual.at(name), values); !same) return same << " in " << name;
  }
  return testing::AssertionSuccess();
}

}  // namespace vlxtest
