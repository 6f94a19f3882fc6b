// Atomic operations, for exactly the types that CUDA has them for.
#ifndef VOXLACE_EMULATION_ATOMICS_H
#define VOXLACE_EMULATION_ATOMICS_H

#include <emulation/kernel.h>

namespace vlx::emulation {

// Untraced, so that no other thread runs between the read and the write.
template <typename T>
__attribute__((no_sanitize_thread)) void store_at_once(T *address, T value) {
  *address = value;
}

template <typename T, typename Update>
T update_atomically(T *address, Update update) {
  poll();
  const T old = *address;
  store_at_once<T>(address, update(old));
  return old;
}

}  // namespace vlx::emulation

#define VLX_ATOMIC(name, T, result)                                                               \
  inline T name(T *address, T value) {                                                            \
    return vlx::emulation::update_atomically(address,                                             \
                                             [value]([[maybe_unused]] T old) { return result; }); \
  }

#define VLX_ORDER_ATOMICS(T)                          \
  VLX_ATOMIC(atomicMin, T, value < old ? value : old) \
  VLX_ATOMIC(atomicMax, T, value > old ? value : old)

#define VLX_INTEGER_ATOMICS(T)                                          \
  VLX_ORDER_ATOMICS(T)                                                  \
  VLX_ATOMIC(atomicAdd, T, 0ULL + old + value)                          \
  VLX_ATOMIC(atomicAnd, T, (old & value))                               \
  VLX_ATOMIC(atomicOr, T, old | value)                                  \
  VLX_ATOMIC(atomicXor, T, old ^ value)                                 \
  VLX_ATOMIC(atomicExch, T, value)                                      \
  inline T atomicCAS(T *address, T expected, T value) {                 \
    return vlx::emulation::update_atomically(                           \
        address, [=](T old) { return old == expected ? value : old; }); \
  }

VLX_INTEGER_ATOMICS(int)
VLX_INTEGER_ATOMICS(unsigned)
VLX_INTEGER_ATOMICS(unsigned long long)
VLX_ORDER_ATOMICS(long long)
VLX_ATOMIC(atomicSub, int, 0U + old - value)
VLX_ATOMIC(atomicSub, unsigned, old - value)
VLX_ATOMIC(atomicInc, unsigned, old >= value ? 0 : old + 1)
VLX_ATOMIC(atomicAdd, float, old + value)
VLX_ATOMIC(atomicAdd, double, old + value)
VLX_ATOMIC(atomicExch, float, value)

#undef VLX_INTEGER_ATOMICS
#undef VLX_ORDER_ATOMICS
#undef VLX_ATOMIC

inline void __threadfence() { vlx::emulation::poll(); }
inline void __threadfence_block() { vlx::emulation::poll(); }
inline void __threadfence_system() { vlx::emulation::poll(); }
inline void __nanosleep(unsigned) { vlx::emulation::poll(); }

#endif
