// bfloat16 on the CPU. Where the processor lacks it, float32 runs, and must pass the same checks.
#include <cstring>

#include "tests/net/networks.h"
#include "tests/support/frame.h"

namespace vlxtest {
namespace {

vlx_context_options Halves(int32_t threads = 0) {
  vlx_context_options options = {threads};
  options.precision = VLX_PRECISION_BF16;
  return options;
}

float Rounded(float value) {
  uint32_t bits = 0;
  std::memcpy(&bits, &value, sizeof bits);
  bits = (bits + 0x7fffU + (bits >> 16 & 1)) & 0xffff0000U;
  std::memcpy(&value, &bits, sizeof bits);
  return value;
}

TEST(Bfloat16, AConvolutionIsThatOfItsRoundedOperands) {
  ForEachSeed(Scaled(40, 12), [](Random &random) {
    const Frame halves(Halves());
    const Frame full;
    const Coords coords = Surface(random, Scaled(700, 90));
    Layer layer = {
        3, {VLX_RULE_MINKOWSKI, VLX_FORWARD, VLX_AXES(3)}, random.Int(1, 70), random.Int(1, 130)};
    layer.layout =
        static_cast<vlx_layout>(random.Int(VLX_LAYOUT_MINKOWSKI, VLX_LAYOUT_TORCH_TRANSPOSED));
    layer.kernel = random.Floats(size_t{27} * layer.in_channels * layer.out_channels);
    const vlx_key key = full.Insert(coords);
    const size_t rows = full.Describe(key).rows;
    Floats in = random.Floats(rows * layer.in_channels);
    const Floats residual = random.Floats(rows * layer.out_channels);
    const Floats actual = Convolve(halves, layer, {halves.Insert(coords), in}, residual).features;
    if (vlx_context_precision(halves.context()) == VLX_PRECISION_BF16) {
      for (float &value : in) value = Rounded(value);
      for (float &value : layer.kernel) value = Rounded(value);
    }
    EXPECT_LT(RelativeError(actual, Convolve(full, layer, {key, in}, residual).features), 1e-5);
  });
}

TEST(Bfloat16, OtherInstructionSetsRunFloat32AndSaySo) {
  std::string note;
  vlx_context_options options = Halves();
  options.isa = VLX_ISA_PORTABLE;
  options.logger = {[](void *user, const char *text) { *static_cast<std::string *>(user) = text; },
                    &note};
  EXPECT_EQ(vlx_context_precision(MakeContext(options)), VLX_PRECISION_F32);
  EXPECT_NE(note.find("float32 runs"), std::string::npos) << note;
}

// Odd widths, and readers that are no convolutions, must keep their buffers in float32.
TEST(Bfloat16, NetworksThatMixLayersStayCloseOnAnyThreads) {
  ForEachSeed(Scaled(30, 6), [](Random &random) {
    const int32_t widths[] = {random.Int(1, 40), 2 * random.Int(1, 20), random.Int(1, 40)};
    const int32_t reader = random.Int(0, 5);
    const Floats values = random.Floats(size_t{4} * 200, 0, 0.5F);
    const auto run = [&](const vlx_context_options &options) {
      const Context context = MakeContext(options);
      const Builder builder = MakeBuilder(context, VLX_LAYOUT_MINKOWSKI);
      const auto conv = [&](vlx_value in, const char *name, int32_t channels, int32_t groups = 1) {
        const vlx_conv_layer layer = {
            name, channels, {VLX_RULE_MINKOWSKI, VLX_FORWARD, VLX_AXES(3)}, true, groups};
        return vlx_layer_conv(builder, in, &layer);
      };
      const vlx_input input = LidarInput(0.1F);
      const vlx_value a = conv(vlx_layer_input(builder, &input), "a", widths[0]);
      const vlx_value b = conv(a, "b", widths[1]);
      const vlx_value c = vlx_layer_add(builder, conv(conv(b, "c", widths[2]), "d", widths[1]), b);
      const vlx_value parts[] = {reader == 0   ? vlx_layer_activation(builder, c, VLX_TANH)
                                 : reader == 1 ? conv(c, "e", widths[1], 2)
                                               : c,
                                 reader == 2 ? c : a};
      vlx_builder_output(builder, "out", conv(vlx_layer_concat(builder, parts, 2), "f", 8));
      if (reader == 3) vlx_builder_output(builder, "inner", c);
      return RunScan(MakeModel(builder), FloatPoints(values, 4));
    };
    const Result expected = run({});
    const Result actual = run(Halves(1));
    for (size_t i = 0; i < expected.outputs.size(); i++) {
      EXPECT_LT(RelativeError(actual.outputs[i].features, expected.outputs[i].features), 2e-2);
    }
    EXPECT_SAME(run(Halves(3)), actual);
  });
}

}  // namespace
}  // namespace vlxtest
