#include "tests/emulation/device/grid.h"

#include <emulation/collectives.h>

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "tests/emulation/device/copies.h"
#include "tests/emulation/device/fiber.h"

uint3 threadIdx, blockIdx;
dim3 blockDim, gridDim;

namespace vlx::emulation {

__thread bool in_kernel;

namespace {

constexpr int kMeanAccessesPerTurn = 16;
constexpr int64_t kMaxPollsPerBlock = 1 << 26;

struct Thread {
  Fiber *fiber;  // Null until it starts.
  uint3 position;
  int index;
  // While it waits for its warp:
  const char *name;
  unsigned mask;
  Combine combine;
};

struct Warp {
  unsigned live, waiting;
  void *operands[warpSize];
};

struct Barrier {
  Site site;
  int arrived, votes;
};

// Traced kernels may read this, as it is not on the heap.
alignas(128) char closure[kMaxClosureBytes];
const Launch *current_launch;

Thread threads[kMaxThreads];
Warp warps[kMaxThreads / warpSize];
int thread_count, live_count;
Thread *current;
Barrier open_barrier;
int barrier_votes;
int64_t polls;

Thread *ready[kMaxThreads];
int ready_count;
Fiber *idle[kMaxThreads];
int idle_count;

uint64_t seed_from_environment() {
  const char *text = getenv("VLX_EMULATION_SEED");
  if (!text) return 1;
  char *end = nullptr;
  const uint64_t value = strtoull(text, &end, 10);
  if (end == text || *end) fault("VLX_EMULATION_SEED is \"%s\", which is not a number", text);
  return value;
}

// Small seeds would begin alike.
uint64_t scramble(uint64_t value) {
  value = (value + 1) * 0x9e3779b97f4a7c15;
  return value ^ value >> 32;
}

uint64_t seed = seed_from_environment();
uint64_t random_state = scramble(seed);
int accesses_left = 1;

uint32_t random_below(uint32_t bound) {
  random_state = random_state * 6364136223846793005 + 1442695040888963407;
  return (random_state >> 32) * bound >> 32;
}

uint3 position_in(dim3 shape, uint64_t index) {
  return {static_cast<unsigned>(index % shape.x), static_cast<unsigned>(index / shape.x % shape.y),
          static_cast<unsigned>(index / shape.x / shape.y)};
}

[[noreturn]] void report_standstill() {
  for (int at = 0; at < thread_count; at++) {
    const Warp &warp = warps[at / warpSize];
    if (!(warp.waiting >> at % warpSize & 1)) continue;
    fault("deadlock: thread %d waits in %s for lanes %08x, and not all of them come to it", at,
          threads[at].name, threads[at].mask);
  }
  fault("divergent barrier: %d of %d threads wait at %s:%d, and the others have returned",
        open_barrier.arrived, thread_count, open_barrier.site.file, open_barrier.site.line);
}

void choose_thread() {
  if (ready_count == 0) report_standstill();
  Thread *&chosen = ready[random_below(ready_count)];
  current = chosen;
  chosen = ready[--ready_count];
  threadIdx = current->position;
}

void serve_threads();

Fiber *take_fiber() { return idle_count > 0 ? idle[--idle_count] : create_fiber(serve_threads); }

// Returns when the calling thread has been made ready, and chosen.
void suspend() {
  Fiber *self = current->fiber;
  choose_thread();
  if (!current->fiber) current->fiber = take_fiber();
  if (current->fiber != self) switch_fiber(self, current->fiber);
}

// Finishes the operation in which `thread` waits, if all of its lanes have come.
void try_to_combine(const Thread &thread) {
  Warp &warp = warps[thread.index / warpSize];
  const unsigned group = thread.mask & warp.live;
  if ((warp.waiting & group) != group) return;
  Thread *lanes = &threads[thread.index & -warpSize];
  void *operands[warpSize] = {};
  for (unsigned rest = group; rest; rest &= rest - 1) {
    const int lane = __builtin_ctz(rest);
    if (lanes[lane].mask != thread.mask || lanes[lane].combine != thread.combine) return;
    operands[lane] = warp.operands[lane];
  }
  thread.combine(operands);
  warp.waiting &= ~group;
  for (unsigned rest = group; rest; rest &= rest - 1)
    ready[ready_count++] = &lanes[__builtin_ctz(rest)];
}

void retire_thread() {
  live_count--;
  Warp &warp = warps[current->index / warpSize];
  warp.live &= ~(1U << lane_index());
  for (unsigned rest = warp.waiting; rest; rest &= (rest - 1) & warp.waiting) {
    try_to_combine(threads[(current->index & -warpSize) + __builtin_ctz(rest)]);
  }
}

// A fiber goes on from one thread to the next, so a thread that never waits is only a call.
void serve_threads() {
  Fiber *const self = current->fiber;
  for (;;) {
    current_launch->invoke(closure);
    retire_thread();
    if (live_count > 0) choose_thread();
    if (!current->fiber) {
      current->fiber = self;
    } else {
      idle[idle_count++] = self;
      switch_fiber(self, live_count > 0 ? current->fiber : &host_fiber);
    }
  }
}

void run_block() {
  for (int at = 0; at < thread_count; at++) {
    threads[at].fiber = nullptr;
    ready[at] = &threads[at];
  }
  for (int at = 0; at < thread_count; at += warpSize) {
    warps[at / warpSize].live = ~0U >> std::max(at + warpSize - thread_count, 0);
  }
  ready_count = live_count = thread_count;
  polls = 0;
  choose_thread();
  current->fiber = take_fiber();
  switch_fiber(&host_fiber, current->fiber);
  drop_unfinished_copies();
  poison_shared(*current_launch->kernel);
}

void check_shared_limit(const Launch &launch) {
  adopt_written_variables(*launch.kernel);
  const size_t fixed = launch.kernel->static_shared_bytes;
  if (fixed > kDefaultSharedBytes ||
      fixed + launch.dynamic_shared_bytes > launch.max_shared_bytes) {
    fault("too much shared memory: %zu static and %zu dynamic bytes", fixed,
          launch.dynamic_shared_bytes);
  }
}

}  // namespace

void run_grid(const Launch &launch) {
  current_launch = &launch;
  std::copy(launch.closure.begin(), launch.closure.end(), closure);
  gridDim = launch.grid;
  blockDim = launch.block;
  thread_count = static_cast<int>(blockDim.x * blockDim.y * blockDim.z);
  for (int at = 0; at < thread_count; at++) threads[at] = {nullptr, position_in(blockDim, at), at};
  set_dynamic_shared(launch.dynamic_shared_bytes);

  // A step that is coprime to the count visits every block once.
  const uint64_t count = uint64_t{gridDim.x} * gridDim.y * gridDim.z;
  uint64_t block = random_below(UINT32_MAX) % count;
  uint64_t step = random_below(UINT32_MAX) % count;
  while (std::gcd(step, count) != 1) step++;
  in_kernel = true;
  for (uint64_t done = 0; done < count; done++, block = (block + step) % count) {
    blockIdx = position_in(gridDim, block);
    run_block();
    if (!launch.kernel->has_run || done + 1 == count) check_shared_limit(launch);
    launch.kernel->has_run = true;
  }
  in_kernel = false;
}

void seed_order(uint64_t value) {
  seed = value;
  random_state = scramble(value);
  accesses_left = 1;
}

uint64_t order_seed() { return seed; }
const Kernel &running_kernel() { return *current_launch->kernel; }
int thread_index() { return current->index; }
int lane_index() { return current->index & (warpSize - 1); }

void maybe_yield() {
  if (--accesses_left > 0) return;
  accesses_left = 1 + static_cast<int>(random_below(2 * kMeanAccessesPerTurn));
  ready[ready_count++] = current;
  suspend();
}

void poll() {
  if (!in_kernel) fault("host code called a device function");
  if (++polls > kMaxPollsPerBlock) fault("deadlock: a block spins, perhaps waiting for another");
  maybe_yield();
}

int barrier(bool vote, Site site) {
  Barrier &open = open_barrier;
  if (open.arrived == 0) open.site = site;
  if (site.line != open.site.line ||
      (site.file != open.site.file && strcmp(site.file, open.site.file) != 0)) {
    fault("divergent barrier: threads wait at %s:%d and at %s:%d", open.site.file, open.site.line,
          site.file, site.line);
  }
  open.votes += vote;
  if (++open.arrived == thread_count) {
    barrier_votes = open.votes;
    open.arrived = open.votes = 0;
    for (; ready_count < thread_count; ready_count++) ready[ready_count] = &threads[ready_count];
  }
  suspend();
  return barrier_votes;
}

void meet(const char *name, unsigned mask, Combine combine, void *operands) {
  const int lane = lane_index();
  if (!(mask >> lane & 1)) fault("the mask %08x of %s lacks the calling lane", mask, name);
  Warp &warp = warps[current->index / warpSize];
  current->name = name;
  current->mask = mask;
  current->combine = combine;
  warp.operands[lane] = operands;
  warp.waiting |= 1U << lane;
  try_to_combine(*current);
  suspend();
}

}  // namespace vlx::emulation
