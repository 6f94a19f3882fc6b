// What the threads of a block or the lanes of a warp do together.
#ifndef VOXLACE_EMULATION_COLLECTIVES_H
#define VOXLACE_EMULATION_COLLECTIVES_H

#include <emulation/kernel.h>

namespace vlx::emulation {

// As a default argument, the place of the call.
struct Site {
  const char *file;
  int line;
  Site(const char *in_file = __builtin_FILE(), int at_line = __builtin_LINE())
      : file(in_file), line(at_line) {}
};

enum class Reduction { kAdd, kMin, kMax, kAnd, kOr, kXor };

int barrier(bool vote, Site site);  // Returns the number of votes.
void sync_warp(unsigned mask);
unsigned ballot(unsigned mask, bool vote);
unsigned match_bits(unsigned mask, uint64_t bits);
uint64_t shuffle_bits(unsigned mask, uint64_t bits, int source);
int64_t reduce(unsigned mask, Reduction reduction, int64_t value);

// Only the types for which CUDA has a shuffle: a smaller integer is promoted.
template <typename T>
auto shuffle(unsigned mask, T value, int source) {
  static_assert(sizeof + value <= sizeof(uint64_t));
  return bits_as<decltype(+value)>(shuffle_bits(mask, bits_as<uint64_t>(+value), source));
}

}  // namespace vlx::emulation

inline void __syncthreads(vlx::emulation::Site site = {}) { barrier(false, site); }
inline int __syncthreads_count(int vote, vlx::emulation::Site site = {}) {
  return barrier(vote, site);
}
inline int __syncthreads_or(int vote, vlx::emulation::Site site = {}) {
  return barrier(vote, site) > 0;
}
inline int __syncthreads_and(int vote, vlx::emulation::Site site = {}) {
  return barrier(!vote, site) == 0;
}

inline void __syncwarp(unsigned mask = ~0U) { vlx::emulation::sync_warp(mask); }
inline unsigned __ballot_sync(unsigned mask, int vote) {
  return vlx::emulation::ballot(mask, vote);
}
inline int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }
inline int __all_sync(unsigned mask, int vote) { return __ballot_sync(mask, !vote) == 0; }

// Lanes never run in step here, which CUDA allows.
inline unsigned __activemask() { return 1U << vlx::emulation::lane_index(); }

template <typename T>
auto __shfl_sync(unsigned mask, T value, int source, int width = warpSize) {
  const int lane = vlx::emulation::lane_index();
  return vlx::emulation::shuffle(mask, value, (lane & -width) | (source & (width - 1)));
}

template <typename T>
auto __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = warpSize) {
  const unsigned lane = vlx::emulation::lane_index();
  return vlx::emulation::shuffle(mask, value, lane % width >= delta ? lane - delta : lane);
}

template <typename T>
auto __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = warpSize) {
  const unsigned lane = vlx::emulation::lane_index();
  return vlx::emulation::shuffle(mask, value, delta < width - lane % width ? lane + delta : lane);
}

template <typename T>
auto __shfl_xor_sync(unsigned mask, T value, int flipped, int width = warpSize) {
  const int lane = vlx::emulation::lane_index();
  const int source = lane ^ (flipped & (warpSize - 1));
  return vlx::emulation::shuffle(mask, value, source / width <= lane / width ? source : lane);
}

template <typename T>
unsigned __match_any_sync(unsigned mask, T value) {
  return vlx::emulation::match_bits(mask, vlx::emulation::bits_as<uint64_t>(+value));
}

template <typename T>
unsigned __match_all_sync(unsigned mask, T value, int *all) {
  *all = __match_any_sync(mask, value) == __ballot_sync(mask, 1);
  return *all ? mask : 0;
}

#define VLX_REDUCE(name, T, reduction)                                                \
  inline T name(unsigned mask, T value) {                                             \
    return static_cast<T>(reduce(mask, vlx::emulation::Reduction::reduction, value)); \
  }

VLX_REDUCE(__reduce_add_sync, int, kAdd)
VLX_REDUCE(__reduce_min_sync, int, kMin)
VLX_REDUCE(__reduce_max_sync, int, kMax)
VLX_REDUCE(__reduce_add_sync, unsigned, kAdd)
VLX_REDUCE(__reduce_min_sync, unsigned, kMin)
VLX_REDUCE(__reduce_max_sync, unsigned, kMax)
VLX_REDUCE(__reduce_and_sync, unsigned, kAnd)
VLX_REDUCE(__reduce_or_sync, unsigned, kOr)
VLX_REDUCE(__reduce_xor_sync, unsigned, kXor)

#undef VLX_REDUCE

#endif
