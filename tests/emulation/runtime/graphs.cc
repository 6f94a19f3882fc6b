// A graph is the list of one stream's captured operations, with their arguments.
#include <emulation/kernel.h>

#include "tests/emulation/runtime/stream.h"

namespace vlx::emulation {
namespace {

Registry<cudaGraph_t, const Graph> graphs;
Registry<cudaGraphExec_t, const Graph> executables;

}  // namespace

extern "C" {

cudaError_t cudaStreamBeginCapture(cudaStream_t handle, cudaStreamCaptureMode mode) {
  return call_on(handle, [&](Stream &stream) {
    if (stream.is_legacy) return cudaErrorStreamCaptureUnsupported;
    if (stream.capture) return cudaErrorIllegalState;
    stream.capture = Capture{mode, std::this_thread::get_id(), false, {}};
    return cudaSuccess;
  });
}

cudaError_t cudaStreamEndCapture(cudaStream_t handle, cudaGraph_t *graph) {
  std::optional<Capture> capture;
  const auto end = [&](Stream &stream) {
    capture.swap(stream.capture);
    if (!capture) return cudaErrorIllegalState;
    return capture->invalidated ? cudaErrorStreamCaptureInvalidated : cudaSuccess;
  };
  const cudaError_t error = call_on(handle, end, Failure::kAfterwards);
  const std::lock_guard lock(runtime_mutex);
  if (!error && !capture->graph.unfreed.empty())
    fault("memory that outlives the graph that allocates it is not emulated");
  *graph = error ? nullptr : graphs.add(std::make_shared<Graph>(std::move(capture->graph)));
  capture.reset();
  return error;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t handle, cudaStreamCaptureStatus *status) {
  return call_on(handle, [&](Stream &stream) {
    *status = !stream.capture               ? cudaStreamCaptureStatusNone
              : stream.capture->invalidated ? cudaStreamCaptureStatusInvalidated
                                            : cudaStreamCaptureStatusActive;
    return cudaSuccess;
  });
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t *executable, cudaGraph_t handle,
                                 unsigned long long /*flags*/) {
  return call([&] {
    const auto graph = graphs.find(handle);
    if (!graph) return cudaErrorInvalidValue;
    *executable = executables.add(graph);
    return cudaSuccess;
  });
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *executable, cudaGraph_t graph,
                                          unsigned long long flags) {
  return cudaGraphInstantiate(executable, graph, flags);
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t handle) {
  return call_on(handle, [&](Stream &stream) {
    const auto graph = executables.find(executable);
    if (!graph) return cudaErrorInvalidValue;
    if (stream.capture) return refuse_in_capture(stream);
    totals.graph_launches++;
    return enqueue(stream, [graph] {
      for (const Operation &operation : graph->operations) run_operation(operation);
    });
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  return call([&] { return graphs.remove(graph); }, Failure::kAfterwards);
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  return call([&] { return executables.remove(executable); }, Failure::kAfterwards);
}

}  // extern "C"

}  // namespace vlx::emulation
