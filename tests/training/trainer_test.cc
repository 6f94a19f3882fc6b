// The trainer's losses, steps and files, and its misuse.
#include <sys/stat.h>

#include <cfloat>
#include <cmath>

#include "tests/reference/differences.h"
#include "tests/training/trainers.h"

namespace vlxtest {
namespace {

using reference::Widen;

const vlx_adamw kDefaults = vlx_adamw_defaults(0.01F);

// On the U-Net, whose outputs are "logits", with three channels, and "coarse".
class Training : public testing::Test {
 protected:
  const Context context = MakeContext();
  Twin twin = Samples()[0].Make(context);
  const Trainer trainer = MakeTrainer(twin);
  const Scans scans = SampleScans(1);
  const std::string path = TempPath("training.safetensors");
};

TEST_F(Training, StepsFollowAdamWWithClipping) {
  const vlx_adamw adamw = {0.05F, 0.8F, 0.9F, 0.01F, 0.2F};
  std::map<std::string, reference::AdamW> expected;
  for (const auto &[name, values] : twin.Weights()) {
    if (!IsStatistic(name)) expected[name] = {values};
  }
  for (const float max_norm : {0.0F, 2.0F, 1e9F, 0.5F}) {
    Backpropagate(trainer, vlx_trainer_steps(trainer));
    const NamedFloats gradients = ReadGradients(trainer);
    const NamedFloats before = ReadWeights(trainer);
    double length = 0;
    for (const auto &[name, gradient] : gradients) length = std::hypot(length, Length(gradient));
    ASSERT_OK(vlx_trainer_step(trainer, &adamw, max_norm));
    for (const auto &[name, values] : ReadWeights(trainer)) {
      if (IsStatistic(name)) {
        EXPECT_SAME(values, before.at(name));
        continue;
      }
      Doubles gradient = Widen(gradients.at(name));
      for (double &g : gradient) g *= max_norm > 0 ? std::min(1.0, max_norm / length) : 1;
      expected.at(name).Step(adamw, vlx_trainer_steps(trainer), gradient);
      EXPECT_LT(RelativeError(values, expected.at(name).values), 1e-5) << name;
    }
    EXPECT_SAME(ReadGradients(trainer), Zeroed(gradients));
  }
  EXPECT_EQ(vlx_trainer_steps(trainer), 4);
}

TEST_F(Training, GradientsAddUpOverPassesAndOverCalls) {
  const Trainer other = MakeTrainer(twin);
  Backpropagate(trainer, 1);
  Backpropagate(other, 2);
  const NamedFloats first = ReadGradients(trainer);
  const NamedFloats second = ReadGradients(other);

  Random random(2);
  const Result result = Forward(trainer, SampleScans(2));
  for (const Output &output : result.outputs) {
    Floats half = random.Floats(output.features.size());
    for (float &value : half) value /= 2;
    AddGradient(trainer, output, half);
    AddGradient(trainer, output, half);
  }
  ASSERT_OK(vlx_trainer_backward(trainer));
  for (const auto &[name, gradient] : ReadGradients(trainer)) {
    Floats sum = first.at(name);
    for (size_t i = 0; i < sum.size(); i++) sum[i] += second.at(name)[i];
    EXPECT_LT(RelativeError(gradient, sum), 1e-6) << name;
  }
}

TEST_F(Training, WeightsThatNoGradientReachesStay) {
  const Output coarse = Forward(trainer, scans).outputs.at(1);
  AddGradient(trainer, coarse, coarse.features);
  ASSERT_OK(vlx_trainer_backward(trainer));
  ASSERT_OK(vlx_trainer_step(trainer, &kDefaults, 0));
  const NamedFloats weights = ReadWeights(trainer);
  EXPECT_SAME(weights.at("up.kernel"), twin.checkpoint.tensors["up.kernel"].values);
  EXPECT_FALSE(Same(weights.at("stem.kernel"), twin.checkpoint.tensors["stem.kernel"].values));
}

TEST_F(Training, ALossGivesItsValueAndItsGradient) {
  for (const vlx_loss_kind kind : {VLX_LOSS_CROSS_ENTROPY, VLX_LOSS_FOCAL, VLX_LOSS_L1}) {
    const Trainer fresh = MakeTrainer(twin);
    const Output logits = Forward(fresh, scans).outputs.at(0);
    const int32_t rows = logits.coords.rows();
    Random random(kind);
    Loss loss = {kind, {}, {}, {}, 2, 4};
    vlx_loss given = {kind, nullptr, {}, {}, 2, 4};
    Floats table = random.Floats(size_t{6} * rows, 0, 1);  // Targets beside weights.
    if (kind == VLX_LOSS_CROSS_ENTROPY) {
      for (int32_t row = 0; row < rows; row++) loss.labels.push_back(random.Int(-1, 2));
      given.labels = loss.labels.data();
    } else {
      for (size_t i = 0; i < table.size(); i++)
        (i % 6 < 3 ? loss.targets : loss.weights).push_back(table[i]);
      given.targets = {table.data(), rows, 3, 6};
      given.weights = {table.data() + 3, rows, 3, 6};
    }
    float value = 0;
    ASSERT_OK(vlx_trainer_add_loss(fresh, "logits", &given, &value));
    ASSERT_OK(vlx_trainer_backward(fresh));

    WeightValues weights = twin.Weights();
    const Doubles kernel = weights.at("down.kernel");
    const auto function = [&](const Doubles &moved) {
      weights["down.kernel"] = moved;
      return Doubles{reference::LossOf(
          loss, {InRowsOf(logits, twin.Render(scans, weights, true).outputs[0]), 3})};
    };
    EXPECT_LT(RelativeError({value}, function(kernel)), 1e-5);
    const reference::Distance distance = reference::FromDifferences(
        function, kernel, {1}, ReadGradients(fresh).at("down.kernel"), 0x1p-24);
    EXPECT_LT(distance.error, 2e-5 * distance.length) << "kind " << kind;
  }
}

TEST_F(Training, LearnsToLabelVoxelsFromRandomWeights) {
  const Trainer fresh = MakeTrainer(twin.builder(), RandomWeights(5));
  const NamedFloats start = ReadWeights(fresh);
  for (const char *name : {"stem_norm.bn.weight", "stem_norm.bn.running_var"})
    EXPECT_SAME(start.at(name), Floats(5, 1));
  for (const char *name : {"stem_norm.bn.bias", "stem_norm.bn.running_mean"})
    EXPECT_SAME(start.at(name), Floats(5, 0));

  const vlx_adamw adamw = vlx_adamw_defaults(0.05F);
  Floats losses(Scaled(40, 20));
  for (float &value : losses) {
    const Coords coords = Forward(fresh, scans).outputs.at(0).coords;
    Ints labels(coords.rows());
    for (int32_t row = 0; row < coords.rows(); row++) labels[row] = coords.row(row)[3] < 0;
    const vlx_loss loss = {VLX_LOSS_CROSS_ENTROPY, labels.data()};
    ASSERT_OK(vlx_trainer_add_loss(fresh, "logits", &loss, &value));
    ASSERT_OK(vlx_trainer_backward(fresh));
    ASSERT_OK(vlx_trainer_step(fresh, &adamw, 0));
  }
  EXPECT_LT(losses.back(), losses.front() / 10);
}

TEST_F(Training, TakesTheCallersVoxelsInAnyOrderToTheSameBits) {
  const PlainTensor input =
      twin.Render(SampleScans(1, Scaled(4000, 300)), twin.Weights(), true).tensors[0];
  const auto gradients = [&](const Ints &order) {
    const Coords coords = Gather(input.coords, order);
    Floats features =
        Gather(Floats(input.features.values.begin(), input.features.values.end()), 4, order);
    const vlx_matrix matrix = {features.data(), coords.rows(), 4};
    const Trainer fresh = MakeTrainer(twin);
    vlx_result result;
    Check(vlx_trainer_forward_voxels(fresh, coords.values.data(), &matrix, &result));
    const Output logits = ReadResult(result).outputs.at(0);
    EXPECT_SAME(logits.coords.values, coords.values);
    features.assign(features.size(), NAN);  // The trainer has its own copy.
    AddGradient(fresh, logits, logits.features);
    Check(vlx_trainer_backward(fresh));
    return ReadGradients(fresh);
  };
  const NamedFloats expected = gradients(AscendingOrder(input.coords));
  EXPECT_GT(Length(expected.at("stem.kernel")), 0);
  EXPECT_SAME(gradients(Random(1).Permutation(input.coords.rows())), expected);
}

TEST_F(Training, AWrittenTensorIsUsed) {
  Forward(trainer, scans);
  Floats &kernel = twin.checkpoint.tensors["block.kernel"].values;
  kernel = Random(4).Floats(kernel.size());
  ASSERT_OK(vlx_trainer_write(trainer, "block.kernel", kernel.data()));
  ExpectRendering(Forward(trainer, scans), twin.Render(scans, twin.Weights(), true));
}

TEST_F(Training, AGradientThatIsNotFiniteChangesNoWeight) {
  for (const float bad : {NAN, INFINITY}) {
    const Output logits = Forward(trainer, scans).outputs.at(0);
    Floats gradient(logits.features.size(), 1);
    gradient.back() = bad;
    AddGradient(trainer, logits, gradient);
    ASSERT_OK(vlx_trainer_backward(trainer));
    const NamedFloats before = ReadWeights(trainer);
    EXPECT_FAILS(vlx_trainer_step(trainer, &kDefaults, std::isnan(bad) ? 0 : 1), VLX_ERROR_RANGE,
                 "finite");
    EXPECT_SAME(ReadWeights(trainer), before);
    EXPECT_SAME(ReadGradients(trainer), Zeroed(before));
    EXPECT_EQ(vlx_trainer_steps(trainer), 0);
  }
  const Trainer clean = MakeTrainer(twin);
  TrainUpTo(clean, 1);
  TrainUpTo(trainer, 1);
  EXPECT_SAME(ReadWeights(trainer).at("stem.kernel"), ReadWeights(clean).at("stem.kernel"));
}

TEST_F(Training, APointThatIsNotFiniteTakesNoPart) {
  Scans spoiled = scans;
  spoiled[0][7] = INFINITY;
  Scans without = scans;
  without[0].erase(without[0].begin() + 4, without[0].begin() + 8);
  const Result expected = Forward(MakeTrainer(twin), without);
  const Result result = Forward(trainer, spoiled);
  EXPECT_SAME(result, expected);
  EXPECT_EQ(result.raw.dropped_points, expected.raw.dropped_points + 1);
}

TEST_F(Training, AScanThatOverflowsLeavesWeightsThatLoad) {
  Scans spoiled = scans;
  for (size_t i = 3; i < spoiled[0].size(); i += 4) spoiled[0][i] = FLT_MAX;
  const Output logits = Forward(trainer, spoiled).outputs.at(0);
  AddGradient(trainer, logits, Floats(logits.features.size(), 1));
  ASSERT_OK(vlx_trainer_backward(trainer));
  EXPECT_FAILS(vlx_trainer_step(trainer, &kDefaults, 0), VLX_ERROR_RANGE, "finite");
  Backpropagate(trainer, 1, 2);  // One point is kept, so no variance can be estimated.
  for (const auto &[name, values] : ReadWeights(trainer))
    EXPECT_TRUE(std::isfinite(Length(values))) << name;
}

TEST_F(Training, CallsOutOfOrderAreRefused) {
  const Output logits = Forward(MakeTrainer(twin), scans).outputs.at(0);
  EXPECT_REFUSED(AddGradient(trainer, logits, logits.features), "forward");
  EXPECT_REFUSED(Check(vlx_trainer_backward(trainer)), "forward");
  Backpropagate(trainer, 1);
  const NamedFloats gradients = ReadGradients(trainer);
  EXPECT_REFUSED(AddGradient(trainer, logits, logits.features), "forward");
  EXPECT_REFUSED(Check(vlx_trainer_backward(trainer)), "forward");
  EXPECT_REFUSED(Check(vlx_trainer_save_checkpoint(trainer, path.c_str())), "step");
  EXPECT_SAME(ReadGradients(trainer), gradients);

  // A step between the two passes would pair old features with new weights.
  Forward(trainer, scans);
  AddGradient(trainer, logits, logits.features);
  ASSERT_OK(vlx_trainer_step(trainer, &kDefaults, 0));
  EXPECT_REFUSED(Check(vlx_trainer_backward(trainer)), "forward");

  Forward(trainer, scans);
  EXPECT_FAILS(STATUS_OF(Forward(trainer, {{1e30F, 0, 0, 0}})), VLX_ERROR_RANGE, "int32");
  EXPECT_REFUSED(Check(vlx_trainer_backward(trainer)), "forward");
}

TEST_F(Training, BadArgumentsAreNamed) {
  Output logits = Forward(trainer, scans).outputs.at(0);
  Floats values(logits.features.size());
  const vlx_matrix narrow = {values.data(), logits.coords.rows(), 2};
  const vlx_matrix shorter = {values.data(), 1, 3};
  const vlx_loss loss = {VLX_LOSS_L1, nullptr, shorter};
  const vlx_loss unlabelled = {VLX_LOSS_CROSS_ENTROPY};
  EXPECT_REFUSED(Check(vlx_trainer_add_gradient(trainer, "logits", &narrow)), "channel");
  EXPECT_REFUSED(Check(vlx_trainer_add_gradient(trainer, "logits", &shorter)), "row");
  EXPECT_REFUSED(Check(vlx_trainer_add_loss(trainer, "logits", &loss, nullptr)), "row");
  EXPECT_REFUSED(Check(vlx_trainer_add_loss(trainer, "logits", &unlabelled, nullptr)), "label");
  EXPECT_REFUSED(Check(vlx_trainer_add_loss(trainer, "logits", nullptr, nullptr)), "NULL");
  EXPECT_FAILS(vlx_trainer_add_gradient(trainer, "logit", &narrow), VLX_ERROR_NOT_FOUND, "logit");
  EXPECT_FAILS(vlx_trainer_read(trainer, "stem", values.data()), VLX_ERROR_NOT_FOUND, "stem");
  EXPECT_FAILS(vlx_trainer_write(trainer, "stem", values.data()), VLX_ERROR_NOT_FOUND, "stem");
  EXPECT_REFUSED(Check(vlx_trainer_read(trainer, "stem.bias", nullptr)), "NULL");
  EXPECT_REFUSED(MakeTrainer(twin, {{}, 1.5F}), "momentum");

  AddGradient(trainer, logits, logits.features);
  ASSERT_OK(vlx_trainer_backward(trainer));
  const NamedFloats before = ReadWeights(trainer);
  const vlx_adamw wild = vlx_adamw_defaults(NAN);
  EXPECT_REFUSED(Check(vlx_trainer_step(trainer, &wild, 0)), "rate");
  EXPECT_REFUSED(Check(vlx_trainer_step(trainer, &kDefaults, NAN)), "max_norm");
  EXPECT_REFUSED(Check(vlx_trainer_step(trainer, nullptr, 0)), "NULL");
  EXPECT_SAME(ReadWeights(trainer), before);
  EXPECT_EQ(vlx_trainer_steps(trainer), 0);
  EXPECT_FAILS(vlx_trainer_save_weights(trainer, TempPath("no/folder").c_str()), VLX_ERROR_IO,
               "no/folder");
}

TEST_F(Training, SavingReplacesTheFileWholeAndRepeatsItsBytes) {
  TrainUpTo(trainer, 1);
  ASSERT_OK(vlx_trainer_save_checkpoint(trainer, path.c_str()));
  const std::string bytes = ReadFile(path);
  struct stat before = {};
  struct stat after = {};
  ASSERT_EQ(stat(path.c_str(), &before), 0);
  ASSERT_OK(vlx_trainer_save_checkpoint(MakeTrainer(twin.builder(), {path.c_str()}), path.c_str()));
  ASSERT_EQ(stat(path.c_str(), &after), 0);
  EXPECT_NE(after.st_ino, before.st_ino) << "it was written in place";
  EXPECT_TRUE(ReadFile(path) == bytes);
}

TEST_F(Training, APartialNetworkResumesFromItsOwnCheckpointOnly) {
  vlx_builder_allow_unread(twin.builder());
  TrainUpTo(trainer, 2);
  ASSERT_OK(vlx_trainer_save_checkpoint(trainer, path.c_str()));
  const Trainer resumed = MakeTrainer(twin.builder(), {path.c_str()});
  ASSERT_EQ(vlx_trainer_steps(resumed), 2);
  TrainUpTo(trainer, 3);
  TrainUpTo(resumed, 3);
  EXPECT_SAME(ReadWeights(resumed), ReadWeights(trainer));

  Twin part(context, VLX_LAYOUT_MINKOWSKI);
  vlx_builder_allow_unread(part.builder());
  part.Emit("stem", part.Conv(Twin::kInput, "stem", 5, Region(VLX_RULE_MINKOWSKI, {3}), true));
  EXPECT_EQ(vlx_trainer_steps(MakeTrainer(part.builder(), {path.c_str()})), 0);
}

TEST_F(Training, AStepUnderTheHighWaterMarkAllocatesNothing) {
  TestAllocator allocator;
  const Context counted = MakeContext(allocator.options());
  Twin copy = Samples()[0].Make(counted);
  const Trainer steady = MakeTrainer(copy);
  TrainUpTo(steady, 3, 400);
  const int64_t requests = allocator.requests();
  TrainUpTo(steady, 6);
  EXPECT_EQ(allocator.requests(), requests);
  EXPECT_GT(vlx_trainer_memory(steady).high_water_bytes, 0U);
}

TEST_F(Training, RandomWeightsHaveMinkowskiEnginesShapes) {
  const Builder builder = LoadText(context, R"({
      "format": "voxlace-model", "version": 1, "layout": "minkowski",
      "input": {"fields": ["x", "y", "z", "intensity"], "voxel_size": 1},
      "layers": [{"op": "conv", "name": "point", "channels": 2, "size": 1, "bias": true},
                 {"op": "instance_norm", "name": "instance"},
                 {"op": "conv", "name": "down", "channels": 3, "size": 1, "stride": 2},
                 {"op": "conv", "name": "depth", "channels": 3, "size": 3, "groups": 3},
                 {"op": "linear", "name": "last", "channels": 5, "bias": true}]})");
  const Trainer fresh = MakeTrainer(builder, RandomWeights());
  using Shapes = std::map<std::string, std::vector<int64_t>>;
  Shapes shapes;
  int32_t count = 0;
  for (const vlx_tensor *each = vlx_trainer_tensors(fresh, &count); count-- > 0; each++)
    shapes[each->name].assign(each->shape, each->shape + each->rank);
  EXPECT_EQ(shapes, (Shapes{{"point.kernel", {4, 2}},
                            {"point.bias", {1, 2}},
                            {"instance.weight", {1, 2}},
                            {"instance.bias", {1, 2}},
                            {"down.kernel", {1, 2, 3}},
                            {"depth.kernel", {27, 3}},
                            {"last.linear.weight", {5, 3}},
                            {"last.linear.bias", {5}}}));
}

TEST_F(Training, ATransposedLayerAfterDenseOnesFindsTheRowsThatAModelFinds) {
  for (const char *skip : {"", R"({"op": "to_sparse", "as": "skip"},)"}) {
    const Builder builder = LoadText(context, std::string(R"({
        "format": "voxlace-model", "version": 1, "layout": "minkowski",
        "input": {"fields": ["x", "y", "z", "intensity"], "voxel_size": 1,
                  "range": [0, 0, 0, 16, 16, 1], "order": "zyx"},
        "layers": [{"op": "to_dense", "as": "dense"},)") +
                                                  skip + R"(
            {"op": "conv", "from": "dense", "name": "down", "channels": 2, "size": 2, "stride": 2},
            {"op": "to_sparse"},
            {"op": "transposed_conv", "name": "up", "channels": 4, "size": 2, "stride": 2,
             "as": "up"}],
        "outputs": {"up": "up"}})");
    const Scans few = {{0.5F, 0.5F, 0.5F, 1, 9.5F, 4.5F, 0.5F, 2}};
    const Trainer dense = MakeTrainer(builder, RandomWeights());
    EXPECT_SAME(Forward(dense, few), RunScan(MakeModel(builder), AsPoints(few)[0])) << skip;
  }
}

TEST_F(Training, ADetectorGivesTheTensorsOfItsHeads) {
  const Trainer detector = MakeTrainer(LoadShipped(context, "voxelnext_nuscenes"), RandomWeights());
  const float point[] = {1, 2, 0, 0.5F, 0};
  const vlx_points scan = vlx_points_f32(point, 1, 5);
  vlx_result result;
  ASSERT_OK(vlx_trainer_forward(detector, &scan, 1, &result));
  EXPECT_EQ(result.detections.count, 0);
  EXPECT_EQ(result.output_count, 36);  // Six heads of six branches.
  for (const Output &output : ReadResult(result).outputs) {
    float bias[3];
    EXPECT_OK(vlx_trainer_read(detector, (output.name + ".bias").c_str(), bias));
  }
}

}  // namespace
}  // namespace vlxtest
