// Stands in for cub::DeviceRadixSort.
#ifndef VOXLACE_EMULATION_CUB_DEVICE_RADIX_SORT_CUH
#define VOXLACE_EMULATION_CUB_DEVICE_RADIX_SORT_CUH

#include <cuda_runtime.h>

namespace vlx::emulation {

struct Column {
  const void *in;
  void *out;
  size_t item_bytes;
};

struct Sort {
  Column keys, values;
  size_t count;
  int begin_bit, end_bit;
  bool descending, is_signed, is_float;
};

cudaError_t submit_sort(void *storage, size_t &storage_bytes, const Sort &sort,
                        cudaStream_t stream);

template <typename Key>
Sort sort_of(const Key *in, Key *out, Column values, size_t count, int begin_bit, int end_bit,
             bool descending) {
  static_assert(std::is_arithmetic_v<Key> && sizeof(Key) <= sizeof(uint64_t));
  return {{in, out, sizeof(Key)},
          values,
          count,
          begin_bit,
          end_bit,
          descending,
          std::is_signed_v<Key>,
          std::is_floating_point_v<Key>};
}

}  // namespace vlx::emulation

namespace cub {

#define VLX_SORTS(sort_keys, sort_pairs, descending)                                               \
  template <typename Key>                                                                          \
  static cudaError_t sort_keys(void *storage, size_t &bytes, const Key *in, Key *out,              \
                               size_t count, int begin_bit = 0, int end_bit = 8 * sizeof(Key),     \
                               cudaStream_t stream = nullptr) {                                    \
    const auto sort = vlx::emulation::sort_of(in, out, {}, count, begin_bit, end_bit, descending); \
    return submit_sort(storage, bytes, sort, stream);                                              \
  }                                                                                                \
  template <typename Key, typename Value>                                                          \
  static cudaError_t sort_pairs(void *storage, size_t &bytes, const Key *in, Key *out,             \
                                const Value *values_in, Value *values_out, size_t count,           \
                                int begin_bit = 0, int end_bit = 8 * sizeof(Key),                  \
                                cudaStream_t stream = nullptr) {                                   \
    const auto sort = vlx::emulation::sort_of(in, out, {values_in, values_out, sizeof(Value)},     \
                                              count, begin_bit, end_bit, descending);              \
    return submit_sort(storage, bytes, sort, stream);                                              \
  }

struct DeviceRadixSort {
  VLX_SORTS(SortKeys, SortPairs, false)
  VLX_SORTS(SortKeysDescending, SortPairsDescending, true)
};

#undef VLX_SORTS

}  // namespace cub

#endif
