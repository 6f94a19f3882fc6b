// Trainers from vectors to vectors. A failed call throws a Failure.
#ifndef VOXLACE_TESTS_TRAINING_TRAINERS_H
#define VOXLACE_TESTS_TRAINING_TRAINERS_H

#include "tests/training/samples.h"

namespace vlxtest {

using NamedFloats = std::map<std::string, Floats>;

Trainer MakeTrainer(const vlx_builder *builder, const vlx_weights &weights,
                    const vlx_trainer_options &options = {});
Trainer MakeTrainer(Twin &twin, const vlx_trainer_options &options = {});

Result Forward(vlx_trainer *trainer, const Scans &scans);
void AddGradient(vlx_trainer *trainer, const Output &output, Floats gradient);
// A forward and a backward pass over SampleScans(seed), with a seeded gradient on every output.
void Backpropagate(vlx_trainer *trainer, uint64_t seed, int32_t points = 90);
// Steps up to this count, each on data and at a rate that depend on its number alone.
void TrainUpTo(vlx_trainer *trainer, int64_t steps, int32_t points = 90);

NamedFloats ReadWeights(vlx_trainer *trainer);
NamedFloats ReadGradients(vlx_trainer *trainer);
NamedFloats Zeroed(NamedFloats tensors);
bool IsStatistic(const std::string &name);

testing::AssertionResult Same(const NamedFloats &actual, const NamedFloats &expected);

}  // namespace vlxtest

#endif
