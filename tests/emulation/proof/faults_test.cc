// Each deliberate fault shows under every seed, and its correct twin passes.
#include "tests/emulation/hooks.h"
#include "tests/emulation/proof/support.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace vlx::proof {
namespace {

// ASan takes the place of the tracing of accesses, and reports some faults in its own words.
#ifdef __SANITIZE_ADDRESS__
constexpr bool kTraced = false;
#else
constexpr bool kTraced = true;
#endif
constexpr const char *kOutOfBounds = "out of bounds|AddressSanitizer";

using Twin = void (*)(int *, bool);

Ints run(Twin kernel, unsigned blocks, const Ints &input, bool faulty) {
  const Array<int> items(input);
  EXPECT_CUDA(launch({blocks}, kernel, items, faulty));
  return items.read();
}

void expect_wrong_only_if_faulty(Twin kernel, unsigned blocks, const Ints &input,
                                 const Ints &right) {
  for (int seed = 0; seed < 20; seed++) {
    emulation::set_seed(seed);
    EXPECT_EQ(run(kernel, blocks, input, false), right) << "seed " << seed;
    EXPECT_NE(run(kernel, blocks, input, true), right) << "seed " << seed;
  }
}

void expect_report_only_if_faulty(Twin kernel, const Ints &right, const char *report) {
  EXPECT_EQ(run(kernel, 1, indices(kThreads), false), right);
  EXPECT_DEATH(run(kernel, 1, indices(kThreads), true), report);
}

#ifndef __SANITIZE_ADDRESS__
TEST(Faults, LostUpdate) { expect_wrong_only_if_faulty(count_threads, 4, {0}, {4 * kThreads}); }
#endif

TEST(Faults, RaceBetweenBlocks) { expect_wrong_only_if_faulty(find_last_block, 500, {0}, {499}); }

TEST(Faults, ASeedFixesTheOrder) {
  const auto winner = [](int seed) {
    emulation::set_seed(seed);
    return run(find_last_block, 500, {0}, true);
  };
  EXPECT_EQ(winner(1), winner(1));
  EXPECT_NE(winner(1), winner(2));
}

TEST(Faults, MissingBarrierBeforeReading) {
  expect_wrong_only_if_faulty(reverse, 3, indices(3 * kThreads),
                              table(3 * kThreads, [](int at) { return at ^ (kThreads - 1); }));
}

TEST(Faults, MissingBarrierBeforeOverwriting) {
  expect_wrong_only_if_faulty(rotate, 1, indices(kThreads),
                              table(kThreads, [](int at) { return (at + 3) % kThreads; }));
}

TEST(Faults, MissingWarpBarrier) {
  expect_wrong_only_if_faulty(swap_in_warp, 1, indices(kThreads),
                              table(kThreads, [](int at) { return at ^ 1; }));
}

TEST(Faults, BarriersInTwoBranches) {
  expect_report_only_if_faulty(branch, table(kThreads, [](int at) { return at + 1 + at % 2; }),
                               "divergent barrier: threads wait at .*twins.cu.*\n.*branch");
}

TEST(Faults, ReturnBeforeABarrier) {
  expect_report_only_if_faulty(leave_early, table(kThreads, [](int at) { return at + (at < 40); }),
                               "divergent barrier: 40 of 128");
}

TEST(Faults, MaskNamesLanesThatNeverCome) {
  expect_report_only_if_faulty(broadcast,
                               table(kThreads, [](int at) { return at & 16 ? at : at & ~15; }),
                               "deadlock: .* a shuffle");
}

#ifndef __SANITIZE_ADDRESS__
TEST(Faults, SpinningOnAnotherBlock) {
  const auto spin = [](unsigned setter) {
    const Array<int> flag(Ints{0});
    EXPECT_CUDA(launch({}, wait_for_flag, flag, setter));
    return flag.read();
  };
  EXPECT_EQ(spin(0), Ints{1});
  EXPECT_DEATH(spin(1), "deadlock: a block spins");
}
#endif

TEST(Faults, FreshSharedMemory) {
  for (const Twin kernel : {tally, tally_in_callee}) {
    expect_wrong_only_if_faulty(kernel, 5, Ints(5), Ints(5, kThreads));
    // No block sees what an earlier one left.
    const Ints sums = run(kernel, 5, Ints(5), true);
    EXPECT_EQ(Ints(sums.begin() + 1, sums.end()), Ints(4, 0x7ff57ff5 + kThreads));
  }
}

TEST(Faults, FreshDeviceMemory) {
  for (const bool faulty : {false, true}) {
    const Array<int> total(1);
    EXPECT_CUDA(faulty ? cudaSuccess : cudaMemset(total, 0, total.bytes()));
    EXPECT_CUDA(launch({}, count_threads, total, false));
    EXPECT_EQ(total.read()[0] != kThreads, faulty);
  }
  EXPECT_TRUE(std::isnan(Array<float>(1).read()[0]));
}

TEST(Faults, MissingOrMisalignedAsynchronousCopy) {
  const Array<int> in(indices(8 * kThreads + 1));
  const auto copy = [&](int first, bool faulty) {
    const Array<int> out(8 * kThreads);
    EXPECT_CUDA(launch({}, pipeline, reinterpret_cast<const int4 *>(in + first),
                       reinterpret_cast<int4 *>(out + 0), faulty));
    return out.read();
  };
  EXPECT_EQ(copy(0, false), indices(8 * kThreads));
  EXPECT_EQ(copy(0, true),
            table(8 * kThreads, [](int at) { return at < 4 * kThreads ? at : 0x7ff57ff5; }));
  EXPECT_DEATH(copy(1, false), "misaligned");
}

TEST(Faults, OutOfBounds) {
  const auto run_on = [](int count, bool faulty) {
    const Array<int> items(Ints(count, 0));
    EXPECT_CUDA(launch({9}, increment, items, count, faulty));
    return items.read();
  };
  for (const int count : {1024, 1001}) {
    EXPECT_EQ(run_on(count, false), Ints(count, 1));
    EXPECT_DEATH(run_on(count, true), kOutOfBounds);
  }
}

TEST(Faults, UseAfterAFreeInTheStream) {
  const auto use = [](bool faulty) {
    int *items = nullptr;
    EXPECT_CUDA(cudaMallocAsync(&items, 64, nullptr));
    EXPECT_CUDA(launch({}, increment, items, 16, false));
    EXPECT_CUDA(cudaFreeAsync(items, nullptr));
    EXPECT_CUDA(faulty ? launch({}, increment, items, 16, false) : cudaSuccess);
    return cudaDeviceSynchronize();
  };
  EXPECT_CUDA(use(false));
  EXPECT_DEATH(use(true), "or freed");
}

#ifdef __SANITIZE_ADDRESS__
TEST(Faults, OverrunOfAnArenasBlock) {
  const auto use = [](bool faulty) {
    const Array<int> slab(Ints(256, 0));
    ASAN_POISON_MEMORY_REGION(slab, slab.bytes());
    for (const int count : {40, 5, 11}) {
      ASAN_UNPOISON_MEMORY_REGION(slab + 16, count * sizeof(int));
      EXPECT_CUDA(launch({}, increment, slab + 16, count, faulty && count == 5));
      ASAN_POISON_MEMORY_REGION(slab + 16, 256);  // Given back before the kernel has run.
    }
    ASAN_UNPOISON_MEMORY_REGION(slab, slab.bytes());
    return slab.read()[16];
  };
  EXPECT_EQ(use(false), 3);
  EXPECT_DEATH(use(true), "use-after-poison");
}
#endif

TEST(Faults, MisalignedVector) {
  const Array<int> items(indices(8)), sum(1);
  const auto sum_from = [&](int first) {
    EXPECT_CUDA(launch({}, sum_vector, items, first, sum));
    return sum.read()[0];
  };
  EXPECT_EQ(sum_from(4), 22);
  EXPECT_DEATH(sum_from(2), "misaligned address");
}

TEST(Faults, HostPointerInAKernel) {
  const auto use = [](int *items) {
    EXPECT_CUDA(launch({}, increment_view, View{items}));
    return cudaDeviceSynchronize();
  };
  Ints pageable(kThreads);
  EXPECT_CUDA(use(Array<int>(pageable)));
  EXPECT_DEATH(launch({}, increment, pageable.data(), 1, false), "argument 1 .* host memory");
  if (kTraced) {
    EXPECT_DEATH(use(pageable.data()), "a kernel touched .* host memory");
  }
}

TEST(Faults, DevicePointerOnTheHost) {
  const Array<int> items(Ints{5});
  EXPECT_EQ(items.read(), Ints{5});
  EXPECT_DEATH(EXPECT_EQ(items[0], 5), "host code touched device memory");
}

TEST(Faults, TooMuchSharedMemory) {
  const Array<int> items(kThreads);
  const auto fill = [&](size_t kilobytes, int excess = 0) {
    const int count = static_cast<int>(256 * kilobytes) + excess;
    const cudaError_t error = launch({1, kThreads, 1024 * kilobytes}, fill_dynamic, items, count);
    EXPECT_TRUE(error || items.read() == Ints(kThreads, 7));
    return error;
  };
  const auto allow = [](int kilobytes) {
    return cudaFuncSetAttribute(fill_dynamic, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                1024 * kilobytes);
  };
  // The kernel has 1 KiB of static shared memory too.
  EXPECT_CUDA(fill(47));
  EXPECT_EQ(fill(48), cudaErrorInvalidValue);
  EXPECT_EQ(allow(99), cudaErrorInvalidValue);
  EXPECT_CUDA(allow(98));
  EXPECT_CUDA(fill(98));
  EXPECT_EQ(fill(99), cudaErrorInvalidValue);
  EXPECT_DEATH(fill(4, 1), kOutOfBounds);
}

TEST(Faults, ImpossibleGrids) {
  const Array<int> total(Ints{0});
  for (const Grid &grid : {Grid{0}, Grid{1, 1025}, Grid{1, {33, 32}}, Grid{{1, 65536}}}) {
    EXPECT_EQ(launch(grid, count_threads, total, false), cudaErrorInvalidConfiguration);
  }
  EXPECT_CUDA(launch({{2, 3, 4}, {8, 8, 16}}, count_threads, total, false));
  EXPECT_CUDA(launch({7, 33}, count_threads, total, false));
  EXPECT_EQ(total.read()[0], 24 * 1024 + 7 * 33);
}

}  // namespace
}  // namespace vlx::proof
