// Stands in for cub::DeviceScan, over pointers.
#ifndef VOXLACE_EMULATION_CUB_DEVICE_SCAN_CUH
#define VOXLACE_EMULATION_CUB_DEVICE_SCAN_CUH

#include <cuda_runtime.h>

namespace vlx::emulation {

struct Scan {
  const void *in;
  void *out;
  size_t count, in_bytes, out_bytes;  // The sizes are those of one item.
  void (*run)(const Scan &scan);
};

cudaError_t submit_scan(void *storage, size_t &storage_bytes, const Scan &scan,
                        cudaStream_t stream);

}  // namespace vlx::emulation

namespace cub {

class DeviceScan {
 public:
  template <typename In, typename Out>
  static cudaError_t ExclusiveSum(void *storage, size_t &bytes, const In *in, Out *out,
                                  size_t count, cudaStream_t stream = nullptr) {
    return vlx::emulation::submit_scan(
        storage, bytes, {in, out, count, sizeof *in, sizeof *out, run<In, Out, false>}, stream);
  }

  template <typename In, typename Out>
  static cudaError_t InclusiveSum(void *storage, size_t &bytes, const In *in, Out *out,
                                  size_t count, cudaStream_t stream = nullptr) {
    return vlx::emulation::submit_scan(
        storage, bytes, {in, out, count, sizeof *in, sizeof *out, run<In, Out, true>}, stream);
  }

  template <typename T>
  static cudaError_t ExclusiveSum(void *storage, size_t &bytes, T *items, size_t count,
                                  cudaStream_t stream = nullptr) {
    return ExclusiveSum(storage, bytes, items, items, count, stream);
  }

  template <typename T>
  static cudaError_t InclusiveSum(void *storage, size_t &bytes, T *items, size_t count,
                                  cudaStream_t stream = nullptr) {
    return InclusiveSum(storage, bytes, items, items, count, stream);
  }

 private:
  // Items past a count that only the device knows may hold anything, so the sum may wrap.
  template <typename In, typename Out, bool kInclusive>
  static void run(const vlx::emulation::Scan &scan) {
    static_assert(std::is_integral_v<In>, "CUB's sums of floats differ from run to run");
    decltype(In{} + In{}) sum = 0;
    for (size_t at = 0; at < scan.count; at++) {
      const auto before = sum;
      __builtin_add_overflow(before, static_cast<const In *>(scan.in)[at], &sum);
      static_cast<Out *>(scan.out)[at] = kInclusive ? sum : before;
    }
  }
};

}  // namespace cub

#endif
