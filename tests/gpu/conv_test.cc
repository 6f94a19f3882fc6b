// The GPU's float32 convolution and its kernel's gradient, against the CPU's bits.
#include "tests/gpu/convolution.h"

namespace vlxtest::gpu {
namespace {

TEST(GpuConv, Float32HasTheCpusBitsInEveryTile) {
  const Context gpu = MakeGpu();
  ForEachSeed(40, [&](Random &random) {
    const Problem problem = RandomProblem(random);
    const Floats expected = problem.Run(gpu.get()->host);
    for (int32_t tile = kChosenTile; tile < VLX_GPU_TILE_COUNT; tile++)
      ASSERT_SAME(problem.Run(gpu, tile), expected) << problem.Text() << ", tile " << tile;
  });
}

// Such a batch has no step, and so none of the pipeline's barriers.
TEST(GpuConv, WholeBatchesOfTapsMayBeAbsent) {
  const Context gpu = MakeGpu();
  Random random(7);
  Problem problem = MakeProblem(random, 100, 4, PlainOutput(random, 200, 20));
  for (int32_t tap = 0; tap < 64; tap++) std::fill_n(&problem.source(tap, 0), 200, -1);
  const Floats expected = problem.Run(gpu.get()->host);
  for (int32_t tile = 0; tile < VLX_GPU_TILE_COUNT; tile++)
    ASSERT_SAME(problem.Run(gpu, tile), expected) << "tile " << tile;
}

// Multiplying an absent pair or a padded channel by +0 would turn -0 into +0, and infinity into
// NaN.
TEST(GpuConv, Float32KeepsSignedZerosSubnormalsAndInfinities) {
  const Context gpu = MakeGpu();
  int negative_zeros = 0, subnormals = 0, infinities = 0;
  ForEachSeed(12, [&](Random &random) {
    const int32_t in_channels = random.Pick({1, 3, 4, 17});
    Problem problem = MakeProblem(random, 5, in_channels, PlainOutput(random, 80, 21));
    problem.out.activation = random.Pick({VLX_IDENTITY, VLX_RELU});
    const float size = random.Pick({0x1p-70F, 0x1p-90F});
    problem = problem.WithFactors([&](float value) { return value * size; });
    for (int32_t tap = 0; tap < 5; tap++)
      problem.weights[tap * in_channels * 21 + tap] = tap == 4 ? NAN : INFINITY;
    const Floats expected = problem.Run(gpu.get()->host);
    for (const float value : expected) {
      negative_zeros += value == 0 && std::signbit(value);
      subnormals += std::fpclassify(value) == FP_SUBNORMAL;
      infinities += std::isinf(value);
    }
    for (int32_t tile = 0; tile < VLX_GPU_TILE_COUNT; tile++)
      ASSERT_SAME(problem.Run(gpu, tile), expected) << problem.Text() << ", tile " << tile;
  });
  EXPECT_GT(std::min({negative_zeros, subnormals, infinities}), 100);
}

TEST(GpuConv, TilesFillALargeDevice) {
  constexpr int32_t kMultiprocessors = 132;
  EXPECT_EQ(vlx_gpu_choose_tile(250, 256, kMultiprocessors), 0);
  EXPECT_EQ(vlx_gpu_choose_tile(16000, 16, kMultiprocessors), 1);
  EXPECT_EQ(vlx_gpu_choose_tile(100000, 96, kMultiprocessors), 4);
  EXPECT_EQ(vlx_gpu_choose_tile(100000, 256, kMultiprocessors), 5);
}

TEST(GpuConv, UnpackedWeightsGiveTheCpusBits) {
  const Context gpu = MakeGpu();
  ForEachSeed(10, [&](Random &random) {
    const Problem problem = RandomProblem(random);
    ASSERT_SAME(problem.RunUnpacked(gpu), problem.RunUnpacked(gpu.get()->host)) << problem.Text();
  });
}

// The output stands for its own gradient. The layout is transposed, and has gaps.
void NoteKernelGradient(Call &call, const Problem &problem, bool depthwise) {
  const int32_t inputs = depthwise ? 1 : problem.in.channels;
  const int32_t outputs = problem.out.matrix.channels;
  const int64_t tap_step = int64_t{inputs} * outputs + 1;
  std::vector<int64_t> starts;
  for (int32_t tap = problem.taps; tap-- > 0;) starts.push_back(tap * tap_step);
  const Floats before(problem.taps * tap_step, 7);
  const vlx_kernel_gradient_job job = {
      problem.PutPairing(call),
      call.Put(problem.in),
      call.Put(problem.out.matrix),
      depthwise,
      {nullptr, problem.taps, inputs, outputs, starts.data(), 1, inputs},
      call.Put(before)};
  Check(call.ops().kernel_gradient(call.queue(), &job));
  call.Note(job.gradient, before.size());
}

TEST(GpuKernelGradient, HasTheCpusBits) {
  ExpectTheCpusBits(30, [](Call &call, Random &random) {
    const bool tall = random.OneIn(3);
    const int32_t rows = tall ? random.Pick({2048, 2049, 4500}) : random.Pick({0, 1, 17, 150});
    const int32_t inputs = RandomChannels(random, tall ? 20 : 100) + random.Pick({0, 20});
    const Output out = PlainOutput(random, rows, random.Pick({1, 16, 31, tall ? 4 : 70}));
    NoteKernelGradient(call, MakeProblem(random, 3, inputs, out), false);
  });
}

TEST(GpuKernelGradient, DepthwiseHasTheCpusBits) {
  ExpectTheCpusBits(12, [](Call &call, Random &random) {
    const int32_t channels = random.Pick({1, 19, 260});
    const Output out = PlainOutput(random, random.Pick({0, 40, 4100}), channels);
    NoteKernelGradient(call, MakeProblem(random, 3, channels, out), true);
  });
}

// Two chunks of this kernel fill the scratch.
TEST(GpuKernelGradient, ALargeKernelIsSummedInWaves) {
  ExpectTheCpusBits(1, [](Call &call, Random &random) {
    Problem problem = MakeProblem(random, 16, 512, PlainOutput(random, 4200, 512));
    for (size_t i = 0; i < problem.table.size(); i++)
      problem.table[i] = i % 1500 == 0 || i == 4150 ? 0 : -1;
    NoteKernelGradient(call, problem, false);
  });
}

}  // namespace
}  // namespace vlxtest::gpu
