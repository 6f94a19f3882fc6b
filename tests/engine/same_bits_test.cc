// Nothing about how the CPU runs a frame may change a bit of it.
#include <sys/wait.h>
#include <unistd.h>

#include <cfenv>
#include <thread>

#include "tests/engine/pipeline.h"

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace vlxtest {
namespace {

const Pipeline &Job() {
  static const Pipeline pipeline(Scaled(40000, 2500));
  return pipeline;
}

const Pipeline::Result &Expected() {
  static const Pipeline::Result result = Job().Run(Frame(1));
  return result;
}

vlx_context_options WithExecutor(int32_t threads, const vlx_executor &executor) {
  vlx_context_options options = {};
  options.threads = threads;
  options.executor = executor;
  return options;
}

// The control bits of the floating-point unit, and those among them that flush subnormals.
#if defined(__x86_64__)
constexpr unsigned kFlushBits = 0x8040;
unsigned ControlBits() { return _mm_getcsr() & ~0x3fU; }
void SetControlBits(unsigned bits) { _mm_setcsr(bits); }
#elif defined(__aarch64__)
constexpr unsigned kFlushBits = 1U << 24;
unsigned ControlBits() { return __builtin_aarch64_get_fpcr(); }
void SetControlBits(unsigned bits) { __builtin_aarch64_set_fpcr(bits); }
#else
constexpr unsigned kFlushBits = 0;
unsigned ControlBits() { return std::fegetround(); }
void SetControlBits(unsigned bits) { std::fesetround(static_cast<int>(bits)); }
#endif

TEST(SameBits, OnAnyNumberOfThreads) {
  for (const int32_t threads : {2, 3, 8}) {
    EXPECT_SAME(Job().Run(Frame(threads)), Expected()) << threads << " threads";
  }
}

TEST(SameBits, OnEveryInstructionSet) {
  for (const vlx_isa isa : SupportedIsas()) {
    EXPECT_SAME(Job().Run(Frame(2, isa)), Expected()) << vlx_isa_name(isa);
  }
}

TEST(SameBits, OnTheCallersExecutor) {
  EXPECT_SAME(Job().Run(Frame(WithExecutor(4, PthreadExecutor()))), Expected());
  EXPECT_SAME(Job().Run(Frame(WithExecutor(5, BackwardExecutor()))), Expected());
  EXPECT_SAME(Job().Run(Frame(WithExecutor(VLX_MAX_THREADS, BackwardExecutor()))), Expected());
}

TEST(SameBits, OfFarFlungRowsOnAnyNumberOfThreads) {
  const Pipeline pipeline(Scaled(40000, 1500), true);
  EXPECT_SAME(pipeline.Run(Frame(WithExecutor(3, PthreadExecutor()))), pipeline.Run(Frame(1)));
}

TEST(SameBits, InAnyRoundingAndFlushModeWhichStaysAsItWas) {
  const Pipeline::Result &expected = Expected();
  const Frame frames[] = {Frame(1), Frame(WithExecutor(3, PthreadExecutor()))};
  const unsigned original = ControlBits();
  for (const Frame &frame : frames) {
    std::fesetround(&frame == frames ? FE_UPWARD : FE_TOWARDZERO);
    SetControlBits(ControlBits() | kFlushBits);
    const unsigned changed = ControlBits();
    Pipeline::Result result;
    const vlx_status status = STATUS_OF(result = Job().Run(frame));
    const unsigned after = ControlBits();
    std::fesetround(FE_TONEAREST);
    SetControlBits(original);
    ASSERT_OK(status);
    EXPECT_EQ(after, changed);
    EXPECT_SAME(result, expected);
  }
}

TEST(SameBits, OfTheGridInAnyRoundingMode) {
  const vlx_voxelizer grid = Grid({0.16F}, {-10, 40});  // 312.5 cells, to the nearest float.
  const vlx_voxelizer fine = Grid({0.05F}, {0, 1});
  const Points points = FloatPoints({0.25F, 0.65F}, 1);
  const Context context = MakeContext();
  for (const int mode : {FE_DOWNWARD, FE_UPWARD}) {
    int32_t shape = 0;
    Ints cells;
    std::fesetround(mode);
    EXPECT_OK(vlx_grid_shape(&grid, &shape));
    EXPECT_OK(STATUS_OF(cells = VoxelizeDynamic(context, fine, points)));
    std::fesetround(FE_TONEAREST);
    EXPECT_EQ(shape, 313);
    EXPECT_SAME(cells, {5, 12});
  }
}

TEST(SameBits, OnThreadsThatShareAContextAndAConvolution) {
  Random random(2);
  const Coords coords = Surface(random, Scaled(5000, 600));
  const Layer layer = RandomLayer(random, 3, Region(VLX_RULE_MINKOWSKI, {3}), 8, 8);
  const Floats in = random.Floats(size_t{8} * coords.rows());
  const Frame frame(WithExecutor(2, PthreadExecutor()));
  const Floats expected = Convolve(frame, layer, {frame.Insert(coords), in}).features;

  const Conv conv = MakeConv(frame.context(), layer);
  const DeviceArray<float> shared_in(in);
  const auto run = [&] {
    Manager manager;
    vlx_key key = MakeKey(3);
    const vlx_kernel_map *kernel_map = nullptr;
    const DeviceArray<float> out(in.size());
    const vlx_matrix in_view = {shared_in.data(), coords.rows(), 8};
    const vlx_matrix out_view = {out.data(), coords.rows(), 8};
    ASSERT_OK(vlx_manager_create(frame.context(), nullptr, manager.out()));
    ASSERT_OK(vlx_insert_and_map(manager, &key, coords.values.data(), coords.rows(), nullptr));
    ASSERT_OK(vlx_kernel_map_get(manager, &key, &key, &layer.region, &kernel_map));
    for (int repeat = 0; repeat < 4; repeat++) {
      ASSERT_OK(vlx_conv_run(conv, kernel_map, &in_view, nullptr, &out_view));
      ASSERT_SAME(out.Read(), expected);
    }
  };
  std::thread other(run);
  run();
  other.join();
}

TEST(SameBits, InAForkedChildAndItsParent) {
  const Frame frame(2);
  ASSERT_SAME(Job().Run(frame), Expected());
  vlx_manager_reset(frame.manager());
  const pid_t child = fork();
  ASSERT_GE(child, 0);
  if (child == 0) {
    alarm(60);  // The fault to catch is a hang.
    bool same = false;
    _exit(STATUS_OF(same = Same(Job().Run(frame), Expected())) == VLX_OK && same ? 0 : 1);
  }
  EXPECT_SAME(Job().Run(frame), Expected());
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace vlxtest
