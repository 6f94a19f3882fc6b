// CUB's sorts and scans, done by plain loops in stream order.
#include <algorithm>
#include <cub/cub.cuh>

#include "tests/emulation/runtime/stream.h"

namespace vlx::emulation {
namespace {

void check_array(const void *array, size_t bytes) {
  const Allocation *allocation = find_allocation(array);
  if (bytes > 0 && !(allocation && allocation->holds(array, bytes))) {
    fault("out of bounds, or host memory: CUB was given %zu bytes at %p", bytes, array);
  }
}

// The first call, without storage, only asks how much is needed.
cudaError_t submit(void *storage, size_t &storage_bytes, size_t needed, cudaStream_t handle,
                   const std::function<void()> &work) {
  return call_on(handle, [&](Stream &stream) {
    if (!storage) storage_bytes = needed;
    if (!storage) return cudaSuccess;
    if (storage_bytes < needed) return cudaErrorInvalidValue;
    check_array(storage, needed);
    return enqueue_launch(stream, [=] {
      poison(storage, needed);
      work();
      poison(storage, needed);
    });
  });
}

// An unsigned number that sorts as the key does.
uint64_t rank_of(const Sort &sort, size_t at) {
  const size_t bytes = sort.keys.item_bytes;
  const uint64_t sign = uint64_t{1} << (8 * bytes - 1);
  uint64_t bits = 0;
  memcpy(&bits, static_cast<const char *>(sort.keys.in) + at * bytes, bytes);
  if (sort.is_float && bits == sign) bits = 0;  // CUB holds the two zeros equal.
  if (sort.is_signed) bits ^= sort.is_float && (bits & sign) ? ~uint64_t{0} : sign;
  if (sort.descending) bits = ~bits;
  if (sort.begin_bit == sort.end_bit) return 0;
  return bits >> sort.begin_bit << (64 - (sort.end_bit - sort.begin_bit));
}

void run_sort(const Sort &sort) {
  for (const Column &column : {sort.keys, sort.values}) {
    const Span out = {static_cast<char *>(column.out), sort.count * column.item_bytes};
    const Span in = {static_cast<char *>(const_cast<void *>(column.in)), out.bytes};
    check_array(in.begin, in.bytes);
    check_array(out.begin, out.bytes);
    if (in.holds(out.begin) || out.holds(in.begin)) fault("CUB cannot sort in place");
  }
  std::vector<std::pair<uint64_t, size_t>> order(sort.count);
  for (size_t at = 0; at < sort.count; at++) order[at] = {rank_of(sort, at), at};
  std::sort(order.begin(), order.end());
  for (const auto &[in, out, bytes] : {sort.keys, sort.values}) {
    for (size_t at = 0; bytes > 0 && at < sort.count; at++) {
      memcpy(static_cast<char *>(out) + at * bytes,
             static_cast<const char *>(in) + order[at].second * bytes, bytes);
    }
  }
}

}  // namespace

cudaError_t submit_sort(void *storage, size_t &storage_bytes, const Sort &sort,
                        cudaStream_t stream) {
  if (sort.begin_bit < 0 || sort.begin_bit > sort.end_bit ||
      sort.end_bit > static_cast<int>(8 * sort.keys.item_bytes)) {
    fault("CUB cannot sort by bits %d to %d", sort.begin_bit, sort.end_bit);
  }
  const size_t needed = 1023 + sort.count * (sort.keys.item_bytes + sort.values.item_bytes);
  return submit(storage, storage_bytes, needed, stream, [sort] { run_sort(sort); });
}

cudaError_t submit_scan(void *storage, size_t &storage_bytes, const Scan &scan,
                        cudaStream_t stream) {
  return submit(storage, storage_bytes, 1023 + scan.count / 128, stream, [scan] {
    check_array(scan.in, scan.count * scan.in_bytes);
    check_array(scan.out, scan.count * scan.out_bytes);
    scan.run(scan);
  });
}

}  // namespace vlx::emulation
