// The GPU's feature primitives against the CPU's, over arbitrary pairings and placements.
#include <cmath>
#include <cstring>
#include <deque>
#include <limits>
#include <numeric>

#include "gpu/conv/ops.h"
#include "gpu/conv/pairing.h"
#include "tests/support/harness.h"
#include "voxlace/backend/voxelize.h"

#ifdef VOXLACE_EMULATION_CUDA_RUNTIME_API_H
#include "tests/emulation/hooks.h"
#endif

extern "C" {
#include "kernelmap/cpu/ops.h"
}

namespace vlxtest {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr int32_t kChosenTile = -1;

Context MakeGpu(vlx_precision precision = VLX_PRECISION_F32,
                vlx_conv_algorithm algorithm = VLX_CONV_AUTO) {
  vlx_context_options options = {};
  options.device = VLX_DEVICE_CUDA;
  options.precision = precision;
  options.algorithm = algorithm;
  return MakeContext(options);
}

// Rows somewhere in a buffer. No values stand for no matrix.
struct Matrix {
  int32_t channels = 0;
  int32_t start = 0;
  int32_t pitch = 0;
  Ints order;
  Floats values;
};

Matrix RandomMatrix(Random &random, int32_t rows, int32_t channels) {
  Matrix matrix = {channels};
  const bool aligned = random.OneIn(2);
  matrix.start = aligned ? 4 : random.Int(0, 3);
  matrix.pitch = aligned ? (channels + 7) / 4 * 4 : channels + random.Pick({0, 0, 1, 6});
  if (random.OneIn(2)) matrix.order = random.Permutation(rows);
  matrix.values = random.Floats(matrix.start + static_cast<size_t>(rows) * matrix.pitch);
  return matrix;
}

// One call's operands, on the GPU or, given a context's `host`, on the CPU.
class Call {
 public:
  explicit Call(vlx_context *context) : context_(context) {}
  Call(const Call &) = delete;
  ~Call() {
    for (void *block : blocks_) context_->backend.release(context_, block);
    vlx_arena_reset(&context_->arena);
  }

  const vlx_queue *queue() const { return &context_->queue; }
  const vlx_feature_ops &ops() const { return *context_->backend.features; }
  bool on_gpu() const { return context_->host != context_; }

  template <typename T>
  T *Put(const std::vector<T> &values) {
    if (values.empty()) return nullptr;
    void *&block = blocks_.emplace_back();
    Check(context_->backend.upload(context_, values.data(), values.size() * sizeof(T), &block));
    return static_cast<T *>(block);
  }

  vlx_rows Put(const Matrix &matrix) {
    float *data = Put(matrix.values);
    return {data ? data + matrix.start : nullptr, matrix.channels, matrix.pitch, Put(matrix.order)};
  }

  // As in a deferred frame, the GPU alone knows the count.
  vlx_count Count(int32_t rows, int32_t capacity) {
    return on_gpu() && rows < capacity ? vlx_count{capacity, Put(Ints{rows})} : vlx_count{rows};
  }

  const void *Pack(const vlx_weight_view &weights) {
    Check(ops().pack(context_, &weights, &blocks_.emplace_back()));
    return blocks_.back();
  }

  // The whole buffer, so that a stray write shows.
  Floats Read(const vlx_rows &rows, const Matrix &like) const {
    Floats values(like.values.size());
    if (values.empty()) return values;
    Check(context_->backend.copy(queue(), values.data(), rows.data - like.start,
                                 values.size() * sizeof(float)));
    Check(context_->backend.wait(queue()));
    return values;
  }

 private:
  vlx_context *context_;
  std::deque<void *> blocks_;
};

// An output and its epilogue.
struct Output {
  int32_t rows = 0;
  int32_t capacity = 0;
  Matrix matrix;
  Floats scale;
  Floats shift;
  Matrix residual;
  bool adds_in_place = false;
  vlx_activation activation = VLX_IDENTITY;

  vlx_epilogue Put(Call &call, const vlx_rows &out) const {
    return {call.Put(scale), call.Put(shift), adds_in_place ? out : call.Put(residual), activation};
  }
};

Output PlainOutput(Random &random, int32_t rows, int32_t channels) {
  const int32_t capacity = rows + random.Pick({0, 0, 1, 70});
  return {rows, capacity, RandomMatrix(random, capacity, channels)};
}

Output RandomOutput(Random &random, int32_t rows, int32_t channels) {
  Output out = PlainOutput(random, rows, channels);
  if (!random.OneIn(4)) {
    out.scale = random.Floats(channels);
    out.shift = random.Floats(channels);
  }
  if (random.OneIn(2)) out.residual = RandomMatrix(random, rows, channels);
  out.adds_in_place = random.OneIn(4);
  out.activation = random.Pick({VLX_IDENTITY, VLX_RELU});
  return out;
}

struct Problem {
  int32_t taps = 0;
  int32_t in_rows = 0;
  Matrix in;
  Output out;
  Ints table;      // [taps][out.capacity]
  Floats weights;  // [taps][in][out]
  bool grouped = true;

  int32_t &source(int32_t tap, int32_t row) { return table[tap * out.capacity + row]; }

  vlx_gpu_convolution Put(Call &call) const {
    const int32_t width = out.matrix.channels;
    std::vector<int64_t> starts(taps);
    for (int64_t tap = 0; tap < taps; tap++) starts[tap] = tap * in.channels * width;
    vlx_gpu_convolution job = {
        {taps, {in_rows}, call.Count(out.rows, out.capacity), call.Put(table)},
        call.Pack({weights.data(), taps, in.channels, width, starts.data(), width, 1}),
        call.Put(in),
        {},
        call.Put(out.matrix)};
    job.epilogue = out.Put(call, job.out);
    if (!call.on_gpu()) job.pairing.state = PutLists(call);
    return job;
  }

  vlx_status Start(const Call &call, vlx_gpu_convolution job, int32_t tile = kChosenTile) const {
    if (call.on_gpu() && grouped) VLX_TRY(vlx_gpu_pairing_finish(call.queue(), &job.pairing));
    if (tile != kChosenTile) return vlx_gpu_convolve_fused(call.queue(), &job, tile);
    return call.ops().convolve(call.queue(), &job.pairing, job.weights, &job.in, &job.epilogue,
                               &job.out);
  }

  Floats Run(vlx_context *context, int32_t tile = kChosenTile) const {
    Call call(context);
    const vlx_gpu_convolution job = Put(call);
    Check(Start(call, job, tile));
    return call.Read(job.out, out.matrix);
  }

  const vlx_pair_list *PutLists(Call &call) const {
    std::vector<vlx_pair_list> lists;
    for (int32_t tap = 0; tap < taps; tap++) {
      Ints from, to;
      for (int32_t row = 0; row < out.rows; row++) {
        if (table[tap * out.capacity + row] < 0) continue;
        from.push_back(table[tap * out.capacity + row]);
        to.push_back(row);
      }
      lists.push_back({static_cast<int32_t>(to.size()), call.Put(from), call.Put(to)});
    }
    return call.Put(lists);
  }

  template <typename Change>
  Problem WithFactors(Change change) const {
    Problem copy = *this;
    for (float &value : copy.in.values) value = change(value);
    for (float &value : copy.weights) value = change(value);
    return copy;
  }

  std::string Text() const {
    return testing::PrintToString(Ints{out.rows, taps, in.channels, out.matrix.channels}) +
           " rows, taps, inputs and outputs";
  }
};

// Each tap reaches all, some, few or none of the rows. Past the count the table points far away.
Problem MakeProblem(Random &random, int32_t taps, int32_t in_channels, const Output &out) {
  Problem problem = {taps, random.Int(1, 90)};
  problem.in = RandomMatrix(random, problem.in_rows, in_channels);
  problem.out = out;
  problem.table.assign(static_cast<size_t>(taps) * out.capacity, VLX_MAX_ROWS);
  for (int32_t tap = 0; tap < taps; tap++) {
    const int32_t rarity = random.Pick({1, 1, 2, 5, 40, 1 << 30});
    for (int32_t row = 0; row < out.rows; row++)
      problem.source(tap, row) = random.OneIn(rarity) ? random.Int(0, problem.in_rows - 1) : -1;
  }
  problem.weights = random.Floats(static_cast<size_t>(taps) * in_channels * out.matrix.channels);
  problem.grouped = !random.OneIn(5);
  return problem;
}

int32_t RandomChannels(Random &random, int32_t most) {
  const int32_t channels = random.Int(1, random.Pick({20, most}));
  return random.OneIn(2) ? (channels + 3) / 4 * 4 : channels;
}

Problem RandomProblem(Random &random) {
  const int32_t taps = random.Pick({1, 2, 3, 8, 9, 27, 32, 33, 70});
  const int32_t rows = random.Int(0, random.Pick({20, 150, 150}));
  const int32_t in_channels = RandomChannels(random, taps < 10 ? 150 : 40);
  const int32_t out_channels = RandomChannels(random, taps < 10 ? 270 : 40);
  return MakeProblem(random, taps, in_channels, RandomOutput(random, rows, out_channels));
}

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
      problem.weights[tap * in_channels * 21 + tap] = tap == 4 ? NAN : kInfinity;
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
  problem.weights.back() = -65520;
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

// Runs primitive(call, count, rows of `out`) on both devices.
template <typename Primitive>
void ExpectTheCpusBits(vlx_context *gpu, const Output &out, Primitive primitive) {
  const auto run = [&](vlx_context *context) {
    Call call(context);
    const vlx_rows to = call.Put(out.matrix);
    Check(primitive(call, call.Count(out.rows, out.capacity), to));
    return call.Read(to, out.matrix);
  };
  EXPECT_SAME(run(gpu), run(gpu->host));
}

TEST(GpuRows, TransformHasTheCpusBits) {
  const Context gpu = MakeGpu();
  ForEachSeed(60, [&](Random &random) {
    const int32_t rows = random.Int(0, 40);
    const int32_t channels = RandomChannels(random, 1100);
    Output out = RandomOutput(random, rows, channels);
    Matrix in = RandomMatrix(random, rows, channels);
    for (Matrix *matrix : {&in, &out.residual}) {
      for (int32_t &row : matrix->order) row = random.OneIn(4) ? -1 : row;
      for (float &value : matrix->values) value = random.Pick({value, value, -0.0F, NAN});
    }
    ExpectTheCpusBits(gpu, out, [&](Call &call, vlx_count count, const vlx_rows &to) {
      const vlx_rows from = call.Put(in);
      const vlx_epilogue epilogue = out.Put(call, to);
      return call.ops().transform(call.queue(), count, &from, &epilogue, &to);
    });
  });
}

TEST(GpuRows, SumSegmentsHasTheCpusBits) {
  const Context gpu = MakeGpu();
  ForEachSeed(20, [&](Random &random) {
    const int32_t rows = random.Int(0, 30);
    const int32_t channels = RandomChannels(random, 300);
    Ints capacities(random.Pick({1, 3, 256}));
    std::vector<Matrix> inputs;
    for (int32_t &capacity : capacities) {
      capacity = random.Int(0, 6);
      inputs.push_back(RandomMatrix(random, capacity, channels));
    }
    const int32_t total = std::accumulate(capacities.begin(), capacities.end(), 0);
    Ints starts = {0}, members;
    for (int32_t row = 0; row < rows; row++) {
      for (int32_t member = 0; member < total; member++) {
        if (random.OneIn(3)) members.push_back(member);
      }
      starts.push_back(static_cast<int32_t>(members.size()));
    }
    const Output out = PlainOutput(random, rows, channels);
    ExpectTheCpusBits(gpu, out, [&](Call &call, vlx_count count, const vlx_rows &to) {
      std::vector<vlx_segment_source> sources(inputs.size());
      for (size_t i = 0; i < inputs.size(); i++) sources[i] = {call.Put(inputs[i]), capacities[i]};
      const vlx_segments segments = {call.Put(starts), call.Put(members)};
      return call.ops().sum_segments(call.queue(), count, &segments, sources.data(),
                                     static_cast<int32_t>(sources.size()), &to);
    });
  });
}

TEST(GpuRows, ComposeHasTheCpusBits) {
  const Context gpu = MakeGpu();
  ForEachSeed(20, [&](Random &random) {
    const int32_t rows = random.Int(0, 300);
    const Matrix in = RandomMatrix(random, rows, 5);
    std::vector<vlx_feature_formula> formulas(random.Pick({1, 4, 7, VLX_MAX_FIELDS}));
    for (vlx_feature_formula &formula : formulas) formula = {random.Int(0, 4), random.Int(-1, 4)};
    const Output out = PlainOutput(random, rows, static_cast<int32_t>(formulas.size()));
    ExpectTheCpusBits(gpu, out, [&](Call &call, vlx_count count, const vlx_rows &to) {
      const vlx_rows from = call.Put(in);
      return call.ops().compose(call.queue(), count, &from, formulas.data(), &to);
    });
  });
}

}  // namespace
}  // namespace vlxtest
