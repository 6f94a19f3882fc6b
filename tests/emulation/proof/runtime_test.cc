// Streams, graphs and the hooks.
#include <thread>

#include "tests/emulation/hooks.h"
#include "tests/emulation/proof/from_c.h"
#include "tests/emulation/proof/support.h"

namespace vlx::proof {
namespace {

using emulation::counters;

class Runtime : public testing::Test {
 protected:
  void SetUp() override {
    for (cudaStream_t *created : {&stream, &other})
      EXPECT_CUDA(cudaStreamCreateWithFlags(created, cudaStreamNonBlocking));
    EXPECT_CUDA(cudaMallocHost(&pinned, sizeof *pinned));
    *pinned = 0;
  }

  void TearDown() override {
    emulation::set_machine({});
    EXPECT_CUDA(cudaFreeHost(pinned));
    for (cudaStream_t created : {stream, other}) EXPECT_CUDA(cudaStreamDestroy(created));
    EXPECT_EQ(counters().live_allocations, before.live_allocations);
    EXPECT_EQ(counters().live_handles, before.live_handles);
  }

  cudaError_t add_one(int *to) const { return launch({1, 1, 0, stream}, increment, to, 1, false); }

  static cudaError_t copy(int *to, const int *from, cudaStream_t in) {
    return cudaMemcpyAsync(to, from, sizeof *to, cudaMemcpyDefault, in);
  }

  const Array<int> item{Ints{10}};
  const emulation::Counters before = counters();
  cudaStream_t stream = nullptr, other = nullptr;
  int *pinned = nullptr;
};

TEST_F(Runtime, AResultArrivesOnlyWithItsWait) {
  EXPECT_CUDA(add_one(item));
  EXPECT_CUDA(copy(pinned, item, stream));
  EXPECT_CUDA(cudaStreamSynchronize(other));
  EXPECT_EQ(cudaStreamQuery(stream), cudaErrorNotReady);
  EXPECT_EQ(*pinned, 0);
  EXPECT_CUDA(cudaStreamSynchronize(stream));
  EXPECT_EQ(*pinned, 11);
  EXPECT_EQ(counters().host_waits - before.host_waits, 2);
  EXPECT_EQ(counters().launches - before.launches, 1);
  EXPECT_EQ(counters().bytes_to_host - before.bytes_to_host, 4);
}

TEST_F(Runtime, AStreamSeesAnothersWorkOnlyThroughAnEvent) {
  cudaEvent_t event = nullptr;
  EXPECT_CUDA(cudaEventCreate(&event));
  EXPECT_CUDA(add_one(item));
  EXPECT_CUDA(cudaEventRecord(event, stream));
  EXPECT_CUDA(add_one(item));
  for (const bool faulty : {true, false}) {
    EXPECT_CUDA(faulty ? cudaSuccess : cudaStreamWaitEvent(other, event));
    EXPECT_CUDA(copy(pinned, item, other));
    EXPECT_CUDA(cudaStreamSynchronize(other));
    EXPECT_EQ(*pinned, faulty ? 10 : 11);
  }
  EXPECT_CUDA(cudaEventDestroy(event));
}

TEST_F(Runtime, TheLegacyStreamWaitsOnlyForBlockingStreams) {
  EXPECT_CUDA(add_one(item));
  EXPECT_EQ(item.read(), Ints{10});
  EXPECT_CUDA(launch({1, 1, 0, cudaStreamPerThread}, increment, item, 1, false));
  EXPECT_EQ(item.read(), Ints{11});
}

TEST_F(Runtime, PinnedMemoryIsReadLateAndPageableMemoryAtOnce) {
  int pageable = 0, seen = 0;
  for (int *source : {pinned, &pageable}) {
    *source = 1;
    EXPECT_CUDA(copy(item, source, stream));
    *source = 2;
    EXPECT_CUDA(copy(&seen, item, stream));
    EXPECT_EQ(seen, source == pinned ? 2 : 1);
  }
  EXPECT_EQ(counters().pageable_copies - before.pageable_copies, 3);
  EXPECT_EQ(counters().bytes_to_device - before.bytes_to_device, 8);
}

TEST_F(Runtime, CopiesAreCheckedAndMayHavePitches) {
  const Ints rows = indices(6);
  const Array<int> wide(Ints(8, -1));
  EXPECT_CUDA(cudaMemcpy2DAsync(wide, 16, rows.data(), 12, 8, 2, cudaMemcpyHostToDevice));
  EXPECT_EQ(wide.read(), (Ints{0, 1, -1, -1, 3, 4, -1, -1}));
  EXPECT_EQ(cudaMemcpy(item, rows.data(), 8, cudaMemcpyDefault), cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemcpy(item, rows.data(), 4, cudaMemcpyDeviceToHost), cudaErrorInvalidValue);
  EXPECT_EQ(cudaFree(wide + 1), cudaErrorInvalidValue);
}

TEST_F(Runtime, PointersAreToldApart) {
  const auto type_of = [](const void *pointer) {
    cudaPointerAttributes attributes = {};
    EXPECT_CUDA(cudaPointerGetAttributes(&attributes, pointer));
    return attributes.type;
  };
  EXPECT_EQ(type_of(item), cudaMemoryTypeDevice);
  EXPECT_EQ(type_of(pinned), cudaMemoryTypeHost);
  EXPECT_EQ(type_of(this), cudaMemoryTypeUnregistered);
}

TEST_F(Runtime, AGraphKeepsItsPointersAndReadsThroughThemAnew) {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  int *scratch = nullptr;
  EXPECT_CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
  EXPECT_CUDA(cudaMallocAsync(&scratch, sizeof *scratch, stream));
  EXPECT_CUDA(copy(scratch, pinned, stream));
  EXPECT_CUDA(add_one(scratch));
  EXPECT_CUDA(copy(pinned, scratch, stream));
  EXPECT_CUDA(cudaFreeAsync(scratch, stream));
  EXPECT_CUDA(cudaStreamEndCapture(stream, &graph));
  EXPECT_CUDA(cudaGraphInstantiate(&executable, graph, 0));
  EXPECT_CUDA(cudaGraphDestroy(graph));
  for (const int value : {0, 5}) {
    EXPECT_CUDA(cudaStreamSynchronize(stream));
    *pinned = value;
    EXPECT_CUDA(cudaGraphLaunch(executable, other));
    EXPECT_CUDA(cudaStreamSynchronize(other));
    EXPECT_EQ(*pinned, value + 1);
  }
  EXPECT_CUDA(cudaGraphExecDestroy(executable));
  EXPECT_EQ(counters().launches, before.launches);
  EXPECT_EQ(counters().graph_launches - before.graph_launches, 2);
}

TEST_F(Runtime, ACaptureRefusesWaitsAllocationsAndPageableCopies) {
  void *memory = nullptr;
  const int pageable = 0;
  for (int fault = 0; fault < 3; fault++) {
    EXPECT_CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
    const cudaError_t error = fault == 0   ? cudaStreamSynchronize(stream)
                              : fault == 1 ? cudaMalloc(&memory, 4)
                                           : copy(item, &pageable, stream);
    EXPECT_EQ(error, cudaErrorStreamCaptureUnsupported);
    EXPECT_EQ(add_one(item), cudaErrorStreamCaptureInvalidated);
    cudaGraph_t graph = nullptr;
    EXPECT_EQ(cudaStreamEndCapture(stream, &graph), cudaErrorStreamCaptureInvalidated);
  }
  EXPECT_EQ(cudaStreamBeginCapture(nullptr, cudaStreamCaptureModeGlobal),
            cudaErrorStreamCaptureUnsupported);
}

TEST_F(Runtime, HostThreadsTakeTurns) {
  const auto work = [] {
    for (int round = 0; round < 50; round++) {
      const Array<int> sums(4);
      EXPECT_CUDA(launch({4}, tally, sums, false));
      EXPECT_EQ(sums.read(), Ints(4, kThreads));
    }
  };
  std::thread second(work);
  work();
  second.join();
}

TEST_F(Runtime, TheDriverTheDeviceOrCublasMayBeAbsent) {
  emulation::Machine machine;
  int count = 0;
  machine.has_cublas = false;
  emulation::set_machine(machine);
  EXPECT_FALSE(multiply_with_cublas(nullptr, nullptr, nullptr, 1, 1, 1));
  EXPECT_EQ(cudaSetDevice(1), cudaErrorInvalidDevice);
  machine.device_count = 0;
  emulation::set_machine(machine);
  EXPECT_EQ(cudaGetDeviceCount(&count), cudaErrorNoDevice);
  machine.has_driver = false;
  emulation::set_machine(machine);
  EXPECT_STREQ(cudaGetErrorName(cudaGetDeviceCount(&count)), "cudaErrorInsufficientDriver");
}

TEST_F(Runtime, TheChosenCallFails) {
  void *memory = nullptr;
  emulation::fail_call(2);
  EXPECT_CUDA(add_one(item));
  EXPECT_EQ(cudaMalloc(&memory, 4), cudaErrorMemoryAllocation);
  EXPECT_CUDA(cudaMalloc(&memory, 4));
  EXPECT_EQ(cudaGetLastError(), cudaErrorMemoryAllocation);
  EXPECT_CUDA(cudaGetLastError());
  emulation::fail_call(1);
  EXPECT_EQ(cudaFree(memory), cudaErrorUnknown);
  EXPECT_EQ(cudaMalloc(&memory, SIZE_MAX), cudaErrorMemoryAllocation);
}

}  // namespace
}  // namespace vlx::proof
