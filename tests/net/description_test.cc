// Descriptions in JSON and through the builder, right and wrong.
#include "tests/net/networks.h"

namespace vlxtest {
namespace {

const char kResidual[] = R"json({
  "format": "voxlace-model", "version": 1, "layout": "spconv2", "comment": "Any text.",
  "input": {"fields": ["x", "y", "z", "intensity"], "voxel_size": [0.5, 0.5, 0.25],
            "range": [-8, -16, -3, 24, 16, 1], "max_points": 3, "max_voxels": 700, "reduce": "max",
            "features": ["hypot(x, y)", "intensity"], "spatial_shape": [17, 64, 64]},
  "blocks": {
    "residual": {
      "parameters": {"channels": null, "dilation": 1},
      "layers": [
        {"op": "submanifold_conv", "name": "conv", "channels": "$channels", "size": 3,
         "dilation": "$dilation"},
        {"op": "batch_norm", "name": "bn", "eps": 0.001},
        {"op": "add", "with": "input"},
        {"op": "relu"}
      ]
    }
  },
  "layers": [
    {"op": "conv", "name": "down", "channels": 8, "size": 3, "stride": 2, "padding": [0, 1, 1]},
    {"op": "residual", "channels": 8, "each": {"name": ["body.0", "body.1"], "dilation": [1, 2]},
     "as": "coarse"},
    {"op": "inverse_conv", "name": "up", "channels": 5, "size": 3, "bias": true},
    {"op": "concat", "with": ["input"], "as": "joined"}
  ],
  "outputs": {"fine": "joined", "coarse": "coarse"}
})json";

void BuildResidual(vlx_builder *builder) {
  vlx_input input = {{"x", "y", "z", "intensity"},
                     Grid({0.5F, 0.5F, 0.25F}, {-8, -16, -3, 24, 16, 1}, 3, 700),
                     {"hypot(x, y)", "intensity"},
                     VLX_AXES(17, 64, 64)};
  input.voxelizer.reduction = VLX_REDUCE_MAX;
  const vlx_value in = vlx_layer_input(builder, &input);
  const vlx_conv_layer down = {"down", 8, Region(VLX_RULE_SPCONV, {3}, {2}, {0, 1, 1})};
  vlx_value x = vlx_layer_conv(builder, in, &down);
  for (int32_t i = 0; i < 2; i++) {
    vlx_builder_enter(builder, "body.%d", i);
    vlx_conv_layer conv = {"conv", 8, Region(VLX_RULE_SUBMANIFOLD, {3})};
    conv.region.dilation = Axes({i + 1});
    const vlx_value y =
        vlx_layer_batch_norm(builder, vlx_layer_conv(builder, x, &conv), "bn", 1e-3);
    x = vlx_layer_activation(builder, vlx_layer_add(builder, y, x), VLX_RELU);
    vlx_builder_leave(builder);
  }
  const vlx_conv_layer up = {"up", 5, Inverse(down.region), true};
  const vlx_value parts[] = {vlx_layer_conv(builder, x, &up), in};
  vlx_builder_output(builder, "fine", vlx_layer_concat(builder, parts, 2));
  vlx_builder_output(builder, "coarse", x);
}

Result RunOnRings(const vlx_builder *builder) {
  Random random(1);
  return RunScan(MakeModel(builder), FloatPoints(RingScan(random, 4000), 4));
}

std::string Replaced(std::string text, const std::string &from, const std::string &to) {
  return text.replace(text.find(from), from.size(), to);
}

std::string WithLayers(const std::string &layout, const std::string &layers,
                       const std::string &blocks = "") {
  return R"({"format": "voxlace-model", "version": 1, "layout": ")" + layout +
         R"(", "input": {"fields": ["x", "y", "z", "intensity"], "voxel_size": 1}, "blocks": {)" +
         blocks + R"(}, "layers": [)" + layers + "]}";
}

// The description is refused as a file's fault, or for passing a limit.
void ExpectMistake(const std::string &description, std::initializer_list<std::string> texts) {
  const Context context = MakeContext();
  const vlx_status status = STATUS_OF(MakeModel(LoadText(context, description)));
  const bool special = status == VLX_ERROR_RANGE || status == VLX_ERROR_UNSUPPORTED;
  EXPECT_TRUE(Fails(status, special ? status : VLX_ERROR_FORMAT, texts)) << *texts.begin();
  EXPECT_TRUE(Fails(status, status, {"description.json"}));
}

void ExpectMistake(const char *from, const char *to, std::initializer_list<std::string> texts) {
  ExpectMistake(Replaced(kResidual, from, to), texts);
}

TEST(Description, GivesTheBuildersBits) {
  const Context context = MakeContext();
  const Builder builder = MakeBuilder(context, VLX_LAYOUT_SPCONV2);
  BuildResidual(builder);
  const Result result = RunOnRings(LoadText(context, kResidual));
  ASSERT_SAME(result, RunOnRings(builder));
  EXPECT_EQ(result.outputs.at(0).name, "fine");
  EXPECT_EQ(result.outputs.at(0).coords.rows(), 700);
  EXPECT_EQ(result.outputs.at(0).channels, 7);
  EXPECT_EQ(result.outputs.at(1).name, "coarse");
  EXPECT_SAME(result.outputs.at(1).tensor_stride, {2, 2, 2});
  EXPECT_SAME(result.outputs.at(1).coord_step, {1, 1, 1});
}

TEST(Description, MinkowskisRegionsGiveTheBuildersBits) {
  const Context context = MakeContext();
  const Builder text = LoadText(context, WithLayers("minkowski", R"(
      {"op": "conv", "name": 0, "channels": 3, "size": [2, 2, 1], "stride": [4, 2, 2]},
      {"op": "conv", "name": 1, "channels": 3, "size": 5, "cross": true, "dilation": 2},
      {"op": "conv", "name": 2, "channels": 3, "offsets": [[0, 0, 0], [1, -1, 0]], "expand": true},
      {"op": "transposed_conv", "name": 3, "channels": 3, "size": 2, "stride": 2, "expand": true})"));

  const int32_t offsets[] = {0, 0, 0, 1, -1, 0};
  vlx_conv_layer layers[] = {{"0", 3, Region(VLX_RULE_MINKOWSKI, {2, 2, 1}, {4, 2, 2})},
                             {"1", 3, Region(VLX_RULE_MINKOWSKI, {5})},
                             {"2", 3, Expanding({})},
                             {"3", 3, Expanding(Transposed(Region(VLX_RULE_MINKOWSKI, {2}, {2})))}};
  layers[1].region.shape = VLX_REGION_CROSS;
  layers[1].region.dilation = VLX_AXES(2);
  layers[2].region.shape = VLX_REGION_CUSTOM;
  layers[2].region.offset_count = 2;
  layers[2].region.offsets = offsets;
  const Builder builder = MakeBuilder(context, VLX_LAYOUT_MINKOWSKI);
  const vlx_input input = LidarInput(1);
  vlx_value x = vlx_layer_input(builder, &input);
  for (const vlx_conv_layer &layer : layers) x = vlx_layer_conv(builder, x, &layer);
  vlx_builder_output(builder, "features", x);

  const Result result = RunOnRings(text);
  ASSERT_SAME(result, RunOnRings(builder));
  EXPECT_EQ(result.outputs.at(0).name, "features");
  EXPECT_SAME(result.outputs.at(0).tensor_stride, {2, 1, 1});
  EXPECT_SAME(result.outputs.at(0).coord_step, {2, 1, 1});
}

TEST(Description, TorchSparseVersionsPlaceEvenKernelsDifferently) {
  const Context context = MakeContext();
  Checkpoint checkpoint;
  checkpoint.tensors["conv.kernel"] = {{4, 4, 1}, {0, 0, 0, 1, 0, 0, 0, 2, 0, 0, 0, 3, 0, 0, 0, 4}};
  const auto features = [&](const char *layout) {
    const Builder builder = LoadText(
        context,
        WithLayers(layout, R"({"op": "conv", "name": "conv", "channels": 1, "size": [4, 1, 1]})"));
    const Points scan = FloatPoints({5, 0, 0, 1, 6, 0, 0, 10}, 4);
    return RunScan(MakeModel(builder, checkpoint.InMemory()), scan).outputs.at(0).features;
  };
  EXPECT_SAME(features("torchsparse1"), {32, 21});  // Offsets -1 ... 2
  EXPECT_SAME(features("torchsparse2"), {21, 10});  // Offsets 0 ... 3
}

TEST(Description, MayBeSavedByAnyEditor) {
  const Context context = MakeContext();
  std::string text = "\xef\xbb\xbf";
  for (const char c : std::string(kResidual)) text += c == '\n' ? "\r\n\t" : std::string(1, c);
  EXPECT_SAME(RunOnRings(LoadText(context, text + "\r\n")),
              RunOnRings(LoadText(context, kResidual)));
}

TEST(Description, TheFieldCountPicksAmongLists) {
  const Context context = MakeContext();
  const std::string text =
      Replaced(WithLayers("minkowski", R"({"op": "relu"})"), R"(["x", "y", "z", "intensity"])",
               R"([["x", "y", "z", "r", "g"], ["x", "y", "z"]])");
  const auto fields = [&](int32_t given) {
    return vlx_model_describe(MakeModel(LoadText(context, text, given)))->field_count;
  };
  EXPECT_SAME(Ints{fields(0), fields(3), fields(5), fields(4)}, {5, 3, 5, 3});
}

TEST(Description, TheWeightsPickAmongListsOfFields) {
  const Context context = MakeContext();
  const std::string path = testing::TempDir() + "lists.json";
  WriteFile(path, Replaced(WithLayers("minkowski",
                                      R"({"op": "conv", "name": "a", "channels": 1, "size": 1})"),
                           R"(["x", "y", "z", "intensity"])",
                           R"([["x", "y", "z", "r", "g"], ["x", "y", "z"]])"));
  Checkpoint checkpoint;
  checkpoint.tensors["a.kernel"] = {{3, 1}, Floats(3)};
  Model model;
  ASSERT_EQ(vlx_model_load(context, path.c_str(), checkpoint.InFile().path, model.out()), VLX_OK);
  EXPECT_EQ(vlx_model_describe(model)->field_count, 3);
  checkpoint.tensors["a.kernel"] = {{4, 1}, Floats(4)};
  Model none;
  EXPECT_FAILS(vlx_model_load(context, path.c_str(), checkpoint.InFile().path, none.out()),
               VLX_ERROR_FORMAT, "[5, 1]");
}

TEST(Description, ARangeTurnsTheAxesOnlyForSpconv) {
  const Context context = MakeContext();
  const auto cell = [&](const char *layout, const std::string &more) {
    const std::string text = Replaced(WithLayers(layout, ""), R"("voxel_size": 1)",
                                      R"("voxel_size": 1, "range": [0, 0, 0, 4, 5, 6])" + more);
    const Result result = RunScan(MakeModel(LoadText(context, text)), FloatPoints({1, 2, 5, 0}, 4));
    return result.outputs.at(0).coords.values;
  };
  EXPECT_SAME(cell("minkowski", ""), {0, 1, 2, 5});
  EXPECT_SAME(cell("minkowski", R"(, "order": "zyx")"), {0, 5, 2, 1});
  EXPECT_SAME(cell("spconv2", ""), {0, 5, 2, 1});
  EXPECT_SAME(cell("spconv2", R"(, "order": "xyz")"), {0, 1, 2, 5});
}

TEST(Description, APointwiseSpconvLayerStaysOnItsRows) {
  const Context context = MakeContext();
  const auto run = [&](const std::string &op) {
    return RunOnRings(LoadText(context, WithLayers("spconv2", R"(
        {"op": "conv", "name": "down", "channels": 4, "size": 2, "stride": 2, "as": "coarse"},
        {"op": ")" + op + R"(", "name": "mix", "channels": 4, "size": 1},
        {"op": "add", "with": "coarse"},
        {"op": "inverse_conv", "name": "up", "channels": 2, "size": 2})")));
  };
  EXPECT_TRUE(Same(run("conv"), run("submanifold_conv")));
}

TEST(Description, WhatWouldBeIgnoredIsRefused) {
  ExpectMistake(R"("channels": null)", R"("name": "x", "channels": null)",
                {"\"name\"", "parameter"});
  ExpectMistake(R"("channels": 8, "each")", R"("channels": 8, "dilation": 1, "each")",
                {"\"dilation\"", "both"});
  ExpectMistake(
      WithLayers("minkowski",
                 R"({"op": "batch_norm", "name": "lost"}, {"op": "relu", "from": "input"})"),
      {"lost", "nothing reads"});
  ExpectMistake(
      WithLayers("torchsparse1", R"({"op": "conv", "channels": 1, "size": 3, "cross": true})"),
      {"TorchSparse"});
  ExpectMistake(
      WithLayers("torchsparse2", R"({"op": "conv", "channels": 1, "size": [2, 2, 2, 7]})"),
      {"TorchSparse"});
}

TEST(Description, ADenseNetworkRefusesABatchIndexPastTheLimit) {
  const Context context = MakeContext();
  const Model model = MakeModel(LoadText(
      context, Replaced(WithLayers("spconv2", R"({"op": "to_dense"})"), R"("voxel_size": 1)",
                        R"("voxel_size": 1, "range": [0, 0, 0, 1, 1, 1])")));
  EXPECT_FAILS(STATUS_OF(RunVoxels(MakeRunner(model), {3, {VLX_MAX_SCANS, 0, 0, 0}}, Floats(4), 4)),
               VLX_ERROR_RANGE, "batch index", "65536");
}

TEST(Builder, SpconvsLayoutRefusesARuleThatWasLeftOut) {
  const Context context = MakeContext();
  const Builder builder = MakeBuilder(context, VLX_LAYOUT_SPCONV2);
  const vlx_input input = LidarInput(1);
  const vlx_conv_layer conv = {"down", 8, Region(VLX_RULE_MINKOWSKI, {3}, {2}, {1})};
  vlx_builder_output(builder, "out",
                     vlx_layer_conv(builder, vlx_layer_input(builder, &input), &conv));
  EXPECT_FAILS(STATUS_OF(MakeModel(builder)), VLX_ERROR_ARGUMENT, "down", "VLX_RULE_SPCONV");
}

TEST(Description, AMistakeAtTheTopIsNamed) {
  ExpectMistake("", {"line|empty"});
  ExpectMistake("[]", {"object"});
  ExpectMistake(R"("version": 1,)", R"("version": 1,,)", {"line 2|:2:"});
  ExpectMistake(R"("coarse": "coarse"})", R"("coarse": "coarse",})", {"no comma before"});
  ExpectMistake(R"("version": 1,)", R"("version": 1, // One)", {"no comments"});
  ExpectMistake(R"("version": 1,)", R"("version": 1, "version": 1,)", {"duplicate"});
  ExpectMistake(R"("version": 1)", R"("version": 2)", {"version", "2"});
  ExpectMistake(R"("version": 1,)", "", {"version"});
  ExpectMistake("voxlace-model", "onnx", {"format"});
  ExpectMistake("spconv2", "spconv3", {"layout", "spconv3"});
  ExpectMistake(R"("comment")", R"("remark")", {"remark"});
  ExpectMistake(R"("fine": "joined")", R"("fine": "jioned")", {"output", "fine|jioned"});
  ExpectMistake(Replaced(WithLayers("minkowski", ""), R"(, "layers": [])", ""), {"layers"});
}

TEST(Description, AMistakeInTheInputIsNamed) {
  ExpectMistake("max_points", "max_point", {"max_point"});
  ExpectMistake("[0.5, 0.5, 0.25]", "[0.5, 0, 0.25]", {"size"});
  ExpectMistake("[0.5, 0.5, 0.25]", R"("0.5")", {"voxel_size"});
  ExpectMistake("24, 16, 1]", "24, 16]", {"range"});
  ExpectMistake(R"("max",)", R"("median",)", {"median"});
  ExpectMistake("hypot(x, y)", "hypot(x, ring)", {"ring"});
  ExpectMistake(R"("z", "intensity"])", R"("x", "intensity"])", {"field", "x"});
  ExpectMistake("[17, 64, 64]", "[15, 64, 64]", {"shape"});
}

TEST(Description, AMistakeInALayerIsNamedWithItsPlace) {
  ExpectMistake(R"("op": "conv")", R"("op": "convolution")", {"convolution"});
  ExpectMistake(R"("stride": 2)", R"("strides": 2)", {"strides", "down|layers[0]"});
  ExpectMistake(R"("stride": 2)", R"("stride": 0)", {"stride", "down|layers[0]"});
  ExpectMistake(R"("stride": 2)", R"("stride": 2.5)", {"stride", "down|layers[0]"});
  ExpectMistake(R"("stride": 2)", R"("stride": 4294967298)", {"stride", "down|layers[0]"});
  ExpectMistake("[0, 1, 1]", "[0, 1]", {"padding", "down|layers[0]"});
  ExpectMistake(R"("channels": 5, )", "", {"channels", "\"up\"|layers[2]"});
  ExpectMistake(R"("bias": true)", R"("bias": "false")", {"bias", "\"up\"|layers[2]"});
  ExpectMistake(R"("size": 3, "bias")", R"("size": 2, "bias")", {"size", "\"up\"|layers[2]"});
  ExpectMistake(R"("eps": 0.001)", R"("eps": "n/a")", {"\"eps\" must be a number"});
  ExpectMistake(R"("eps": 0.001)", R"("eps": -1)", {"eps", "body.0|layers[1]"});
  ExpectMistake(R"("with": "input")", R"("with": "coarse")", {"coarse", "body.0|layers[1]"});
  ExpectMistake(R"("with": ["input"])", R"("with": ["coarse"])", {"coordinates"});
  ExpectMistake(R"("channels": 8, "each")", R"("channels": 9, "each")",
                {"channels", "body.0|layers[1]"});
}

TEST(Description, AMistakeWithABlockIsNamed) {
  ExpectMistake(R"("channels": 8, "each")", R"("each")", {"channels"});
  ExpectMistake(R"("channels": 8, "each")", R"("channels": 8, "width": 8, "each")", {"width"});
  ExpectMistake("$dilation", "$dilatoin", {"dilatoin"});
  ExpectMistake("[1, 2]", "[1]", {"each"});
  ExpectMistake(R"({"op": "relu"})", R"({"op": "residual", "channels": 8})",
                {"residual|nest", "16"});
}

TEST(Description, PastALimitIsRefusedQuickly) {
  // Ten levels of ten repeats, around a layer or around nothing.
  for (const char *innermost : {R"({"op": "relu"})", ""}) {
    std::string blocks = std::string(R"("b0": {"layers": [)") + innermost + "]}";
    for (int level = 1; level <= 10; level++) {
      blocks += ", \"b" + std::to_string(level) + R"(": {"layers": [{"op": "b)" +
                std::to_string(level - 1) + R"(", "each": {"name": [0,1,2,3,4,5,6,7,8,9]}}]})";
    }
    ExpectMistake(WithLayers("minkowski", R"({"op": "b10"})", blocks), {"layers"});
  }
  ExpectMistake(kResidual + std::string(size_t{4} << 20, ' '), {"MiB|bytes"});
  ExpectMistake(std::string(100000, '['), {"depth|nest"});
  ExpectMistake("body.0", std::string(600, 'n').c_str(), {"name"});
  ExpectMistake(R"("channels": 5)", R"("channels": 65537)", {"channel", "65537|65536"});
}

std::string Repeated(const std::string &item, int count) {
  std::string list = item;
  for (int i = 1; i < count; i++) list += "," + item;
  return list;
}

// A layer, `count` times.
std::string Each(const std::string &keys, int count) {
  return "{" + keys + R"(, "each": {"name": [)" + Repeated("0", count) + "]}}";
}

std::string WithDenseLayers(int side, const std::string &layers) {
  const std::string end = std::to_string(side);
  return Replaced(WithLayers("spconv2", R"({"op": "to_dense"}, )" + layers), R"("voxel_size": 1)",
                  R"("voxel_size": 1, "range": [0, 0, 0, )" + end + ", " + end + ", 1]");
}

TEST(Description, AFewLinesCannotAskForMuchWork) {
  const std::string pool = R"("op": "pool", "reduce": "sum", )";
  const std::string conv = R"("op": "conv", "channels": 1, )";
  const std::pair<std::string, const char *> cases[] = {
      {WithLayers("minkowski",
                  Each(R"("op": "relu", "as": ")" + std::string(1 << 20, 'a') + '"', 200)),
       "2000000 values"},
      {WithLayers("minkowski", Each(R"("op": "b")", 30),
                  R"("b": {"layers": [], "parameters": {"p": [)" + Repeated("0", 70000) + "]}}"),
       "2000000 values"},
      {WithLayers("minkowski", Each(pool + R"("size": 40)", 70)), "4194304 kernel offsets"},
      {WithDenseLayers(16384, Each(conv + R"("size": 1)", 70)), "sides of dense tensors"},
      {WithDenseLayers(999, "{" + conv + R"("size": [1, 257]})"), "limit of 256"},
      {WithLayers("minkowski", Each(R"("op": "linear", "channels": 65536)", 2)),
       "2147483647 weights"},
      {WithLayers("minkowski", Each(R"("op": "conv", "channels": 9000, "size": 3)", 2)),
       "2147483647 weights"},
      {WithLayers("minkowski", Repeated("{}", 100000)), "200000 values"},
      {std::string(65, '['), "limit of 64"},
  };
  TestAllocator allocator;
  const Context context = MakeContext(allocator.options());
  for (const auto &each : cases) {
    EXPECT_FAILS(STATUS_OF(LoadText(context, each.first)), VLX_ERROR_RANGE, each.second);
  }
  EXPECT_LT(allocator.peak_bytes(), 32 << 20);
  ExpectMistake(R"(["x", "y", "z", "intensity"])",
                ("[" + Repeated(R"(["x", "y", "z", "intensity"])", 9) + "]").c_str(),
                {"limit of 8 lists"});
}

TEST(Description, ANameStaysText) {
  const Context context = MakeContext();
  const Builder builder = LoadText(context, Replaced(kResidual, "body.0", "%s%n"));
  const Model model = MakeModel(builder);
  const Runner runner = MakeProfilingRunner(model);
  EXPECT_STREQ(RunScan(runner, FloatPoints({}, 4)).raw.layers[2].name, "%s%n.conv");
}

TEST(Description, AMissingFileIsNamed) {
  const Context context = MakeContext();
  EXPECT_FAILS(STATUS_OF(LoadShipped(context, "absent")), VLX_ERROR_IO, "models/absent.json");
}

// `mistake` gets a builder and its input. Whatever follows, the model reports that mistake.
void ExpectBuilderMistake(const std::function<void(vlx_builder *, vlx_value)> &mistake,
                          std::initializer_list<std::string> texts) {
  const Context context = MakeContext();
  const Builder builder = MakeBuilder(context, VLX_LAYOUT_MINKOWSKI);
  const vlx_input input = LidarInput(1);
  const vlx_value in = vlx_layer_input(builder, &input);
  EXPECT_EQ(vlx_builder_channels(builder, in), 4);
  mistake(builder, in);
  const vlx_conv_layer later = {"later", -1};
  EXPECT_EQ(vlx_builder_channels(builder, vlx_layer_conv(builder, in, &later)), 0);
  vlx_builder_output(builder, "out", in);
  EXPECT_NE(vlx_key_make(0, nullptr, nullptr, nullptr), VLX_OK);  // Replaces the thread's message.
  EXPECT_TRUE(Fails(STATUS_OF(MakeModel(builder)), VLX_ERROR_ARGUMENT, texts));
}

TEST(Builder, TheFirstMistakeSticks) {
  const auto conv = [](vlx_builder *b, vlx_value in, const vlx_conv_layer &layer) {
    return vlx_layer_conv(b, in, &layer);
  };
  const vlx_region down = Region(VLX_RULE_MINKOWSKI, {2}, {2});
  ExpectBuilderMistake(
      [&](vlx_builder *b, vlx_value in) {
        conv(b, in, {"first", 0});
      },
      {"first", "channel"});
  ExpectBuilderMistake([&](vlx_builder *b, vlx_value) { conv(b, {99}, {"first", 4}); }, {"value"});
  ExpectBuilderMistake([&](vlx_builder *b, vlx_value) { conv(b, {}, {"first", 4}); }, {"value"});
  ExpectBuilderMistake(
      [&](vlx_builder *b, vlx_value in) {
        conv(b, in, {"first", 4, Transposed(down)});
      },
      {"first", "stride"});
  ExpectBuilderMistake(
      [&](vlx_builder *b, vlx_value in) {
        vlx_layer_add(b, in, conv(b, in, {"wide", 5}));
      },
      {"channels", "4", "5"});
  ExpectBuilderMistake(
      [&](vlx_builder *b, vlx_value in) {
        vlx_layer_add(b, in, conv(b, in, {"down", 4, down}));
      },
      {"coordinates"});
  ExpectBuilderMistake([](vlx_builder *b, vlx_value) { vlx_builder_leave(b); }, {"leave|enter"});
  ExpectBuilderMistake([](vlx_builder *b, vlx_value) { BuildResidual(b); }, {"input"});
  ExpectBuilderMistake(
      [](vlx_builder *b, vlx_value in) {
        vlx_builder_output(b, "twice", in);
        vlx_builder_output(b, "twice", in);
      },
      {"twice"});
}

TEST(Builder, ANetworkNeedsAnOutput) {
  const Context context = MakeContext();
  const Builder builder = MakeBuilder(context, VLX_LAYOUT_MINKOWSKI);
  const vlx_input input = LidarInput(1);
  vlx_layer_input(builder, &input);
  EXPECT_FAILS(STATUS_OF(MakeModel(builder)), VLX_ERROR_ARGUMENT, "output");
}

TEST(RefusedAllocation, FromADescriptionToAResultLeaksNothing) {
  const Context context = MakeContext();
  const Result expected = RunOnRings(LoadText(context, kResidual));
  const int failures = FailEachAllocation([&](TestAllocator &allocator) {
    const Context refusing = MakeContext(allocator.options());
    EXPECT_SAME(RunOnRings(LoadText(refusing, kResidual)), expected);
  });
  EXPECT_GT(failures, 8);
}

}  // namespace
}  // namespace vlxtest
