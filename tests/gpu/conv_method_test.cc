// Convolution on tensor cores and through cuBLAS.
#include "tests/gpu/convolution.h"

#ifdef VOXLACE_EMULATION_CUDA_RUNTIME_API_H
#include "tests/emulation/hooks.h"
#endif

namespace vlxtest::gpu {
namespace {

// By the definitions of the formats, not by their bits.
float Round(vlx_precision precision, float value) {
  if (precision == VLX_PRECISION_F32 || value == 0 || !std::isfinite(value)) return value;
  const int exponent = std::max(std::ilogb(value), precision == VLX_PRECISION_F16 ? -14 : -126);
  const double unit = std::ldexp(1.0, exponent - (precision == VLX_PRECISION_BF16 ? 7 : 10));
  const double units = value / unit;
  return unit * (precision == VLX_PRECISION_TF32 ? std::round(units) : std::nearbyint(units));
}

Floats WithoutZerosSign(Floats values) {
  for (float &value : values) value += 0.0F;
  return values;
}

struct Method {
  vlx_precision precision;
  vlx_conv_algorithm algorithm;
  const char *name;
};

// The methods whose order of summation is their own.
class GpuConvMethod : public testing::TestWithParam<Method> {
 protected:
  Floats Expect(const Problem &problem) const {
    return problem.WithFactors([](float value) { return Round(GetParam().precision, value); })
        .Run(gpu_.get()->host);
  }

  // Small integers add up exactly in any order. The nudge is lost to every reduced format.
  void ExpectExactSums(Problem problem, int32_t tile) const {
    const float nudge = GetParam().precision == VLX_PRECISION_F32 ? 1 : 1 - 0x1p-14F;
    problem = problem.WithFactors([&](float value) { return std::round(8 * value) * nudge; });
    EXPECT_SAME(WithoutZerosSign(problem.Run(gpu_, tile)), WithoutZerosSign(Expect(problem)))
        << problem.Text() << ", tile " << tile;
  }

  const Context gpu_ = MakeGpu(GetParam().precision, GetParam().algorithm);
};

TEST_P(GpuConvMethod, ExactSumsMatchTheCpu) {
  int32_t turn = 0;
  ForEachSeed(4 * VLX_GPU_TILE_COUNT, [&](Random &random) {
    const bool fused = GetParam().algorithm == VLX_CONV_FUSED;
    ExpectExactSums(RandomProblem(random), fused ? turn++ % VLX_GPU_TILE_COUNT : kChosenTile);
  });
}

// The GEMM then takes several runs of rows, and cuts its columns inside a tap.
TEST_P(GpuConvMethod, TallAndDeepLayersMatchTheCpu) {
  Random random(1);
  ExpectExactSums(MakeProblem(random, 2, 5, RandomOutput(random, 1100, 7)), kChosenTile);
  ExpectExactSums(MakeProblem(random, 27, 90, RandomOutput(random, 20, 9)), kChosenTile);
}

// One product of two rounded factors is exact. Among them are ties, and float16's subnormals.
TEST_P(GpuConvMethod, FactorsAreRoundedToTheFormat) {
  ForEachSeed(4, [&](Random &random) {
    Problem problem = MakeProblem(random, 1, 1, PlainOutput(random, 90, 100));
    for (int32_t row = 0; row < 90; row++) problem.source(0, row) = row % problem.in_rows;
    problem = problem.WithFactors([&](float value) {
      const float bits = random.Pick({0x1p9F, 0x1p12F, 0x1p24F});
      return std::ldexp(std::round(value * bits) / bits, random.Int(-24, 15));
    });
    EXPECT_SAME(WithoutZerosSign(problem.Run(gpu_)), WithoutZerosSign(Expect(problem)));
  });
}

// Each of n additions errs by at most 2^-24 of the sum of magnitudes on the CPU, and by 2^-23 on
// tensor cores, which truncate.
TEST_P(GpuConvMethod, SumsHaveFloat32Accuracy) {
  ForEachSeed(6, [&](Random &random) {
    const int32_t in_channels = random.Int(1, 20);
    const Problem problem = MakeProblem(random, 9, in_channels, PlainOutput(random, 70, 24));
    const Floats actual = problem.Run(gpu_);
    const Floats expected = Expect(problem);
    const Floats sizes = Expect(problem.WithFactors([](float value) { return std::abs(value); }));
    for (size_t i = 0; i < actual.size(); i++)
      ASSERT_NEAR(actual[i], expected[i], 9 * in_channels * 0x3p-24 * std::abs(sizes[i]));
  });
}

// A deferred frame has other capacities than an exact one, and so other tiles.
TEST_P(GpuConvMethod, CapacityChangesNoBit) {
  Random random(2);
  Output out = PlainOutput(random, 300, 40);
  out.matrix = RandomMatrix(random, out.capacity = 700, 40);
  const Problem roomy = MakeProblem(random, 4, 20, out);
  Problem tight = roomy;
  tight.out.capacity = 300;
  for (int32_t tap = 0; tap < 4; tap++)
    std::copy_n(&roomy.table[tap * 700], 300, &tight.source(tap, 0));
  EXPECT_SAME(tight.Run(gpu_), roomy.Run(gpu_));
}

TEST_P(GpuConvMethod, PackingOnTheDeviceChangesNoBit) {
  Random random(8);
  const Problem problem = MakeProblem(random, 3, 21, RandomOutput(random, 40, 37));
  EXPECT_SAME(problem.RunUnpacked(gpu_), problem.Run(gpu_));
}

TEST_P(GpuConvMethod, ReplaysAsAGraph) {
  constexpr int kFrames = 5;
  Random random(4);
  Problem problem = MakeProblem(random, 4, 20, PlainOutput(random, 300, 24));
  const Context other = MakeGpu(GetParam().precision, GetParam().algorithm);
  Call call(gpu_);
  const vlx_gpu_convolution job = problem.Put(call);
  int bodies = 0;
  auto body = [&] {
    bodies++;
    vlx_arena_reset(call.queue()->arena);
    return problem.Start(call, job);
  };
  const vlx_backend &backend = gpu_.get()->backend;
  const vlx_scan scan = {};
  for (int frame = 0; frame < kFrames; frame++) {
    const Floats &values = problem.in.values = random.Floats(problem.in.values.size());
    ASSERT_OK(backend.copy(call.queue(), job.in.data - problem.in.start, values.data(),
                           values.size() * sizeof(float)));
    ASSERT_OK(backend.run_frame(
        call.queue(), &scan, 1,
        [](void *run, const vlx_scan *) { return (*static_cast<decltype(body) *>(run))(); },
        &body));
    EXPECT_SAME(call.Read(job.out, problem.out.matrix), problem.Run(other));
  }
  EXPECT_LT(bodies, kFrames);
}

TEST_P(GpuConvMethod, MeasuresAPeak) {
  double gflops = 0;
  ASSERT_OK(vlx_context_measure_peak(gpu_, &gflops));
  EXPECT_TRUE(gflops > 0 && gflops < 1e7) << gflops;
}

INSTANTIATE_TEST_SUITE_P(Each, GpuConvMethod,
                         testing::Values(Method{VLX_PRECISION_TF32, VLX_CONV_FUSED, "FusedTf32"},
                                         Method{VLX_PRECISION_F16, VLX_CONV_FUSED, "FusedF16"},
                                         Method{VLX_PRECISION_BF16, VLX_CONV_FUSED, "FusedBf16"},
                                         Method{VLX_PRECISION_F32, VLX_CONV_GEMM, "GemmF32"},
                                         Method{VLX_PRECISION_TF32, VLX_CONV_GEMM, "GemmTf32"},
                                         Method{VLX_PRECISION_F16, VLX_CONV_GEMM, "GemmF16"},
                                         Method{VLX_PRECISION_BF16, VLX_CONV_GEMM, "GemmBf16"}),
                         [](const auto &method) { return method.param.name; });

TEST(GpuConv, RefusesAWeightThatFloat16CannotHold) {
  const Context gpu = MakeGpu(VLX_PRECISION_F16);
  Random random(3);
  Problem problem = MakeProblem(random, 2, 3, PlainOutput(random, 5, 4));
  problem.weights.back() = -65519;
  EXPECT_OK(STATUS_OF(problem.Run(gpu)));
  EXPECT_OK(STATUS_OF(problem.RunUnpacked(gpu)));
  problem.weights.back() = -65520;
  EXPECT_FAILS(STATUS_OF(problem.RunUnpacked(gpu)), VLX_ERROR_RANGE, "-65520", "float16");
  EXPECT_FAILS(STATUS_OF(problem.Run(gpu)), VLX_ERROR_RANGE, "-65520", "float16");
}

#ifdef VOXLACE_EMULATION_CUDA_RUNTIME_API_H
TEST(GpuConv, OnlyTheGemmNeedsCublas) {
  Random random(5);
  const Problem problem = MakeProblem(random, 2, 3, PlainOutput(random, 5, 4));
  const Context gemm = MakeGpu(VLX_PRECISION_F32, VLX_CONV_GEMM);
  vlx::emulation::Machine machine;
  machine.has_cublas = false;
  vlx::emulation::set_machine(machine);
  EXPECT_OK(STATUS_OF(problem.Run(MakeGpu(VLX_PRECISION_F16))));
  EXPECT_FAILS(STATUS_OF(problem.Run(gemm)), VLX_ERROR_UNSUPPORTED, "cuBLAS", "libcublas.so");
  vlx::emulation::set_machine({});
  EXPECT_OK(STATUS_OF(problem.Run(gemm)));
}

TEST(GpuConv, EachFailedCallIsReportedAndLeaksNothing) {
  Random random(6);
  Problem problem = MakeProblem(random, 2, 3, PlainOutput(random, 70, 4));
  problem.grouped = true;
  const Floats expected = problem.Run(MakeGpu(VLX_PRECISION_F32, VLX_CONV_GEMM));
  const vlx::emulation::Counters before = vlx::emulation::counters();
  bool struck = true;
  for (int64_t doomed = 1; struck; doomed++) {
    const Context gpu = MakeGpu(VLX_PRECISION_F32, VLX_CONV_GEMM);
    const int64_t first = vlx::emulation::counters().calls;
    vlx::emulation::fail_call(doomed);
    STATUS_OF(EXPECT_SAME(problem.Run(gpu), expected) << "with call " << doomed << " failing");
    vlx::emulation::fail_call(0);
    struck = vlx::emulation::counters().calls - first >= doomed;
    EXPECT_SAME(problem.Run(gpu), expected);
  }
  EXPECT_EQ(vlx::emulation::counters().live_handles, before.live_handles);
}
#endif

}  // namespace
}  // namespace vlxtest::gpu
