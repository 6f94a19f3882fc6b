// For loops that are compiled once per instruction set: rows as vectors, and as arrays of lanes
// over which the compiler vectorises the scalar logic that every device shares.
#ifndef VOXLACE_FEATURES_CPU_LANES_H
#define VOXLACE_FEATURES_CPU_LANES_H

#include "core/integer.h"
#include "core/vector.h"
#include "features/float_math.h"
#include "voxlace/backend/features.h"

// Unrolled, such a loop would stay scalar.
// NOLINTBEGIN(bugprone-macro-parentheses): `lane` is a name.
#define VLX_EACH_LANE(lane, count) \
  _Pragma("GCC unroll 1") for (int lane = 0; lane < (count); lane++)
// NOLINTEND(bugprone-macro-parentheses)

// For a function that passes constants to the shared logic.
#define VLX_FLATTEN __attribute__((flatten))

// `left` may pass the vector's width; lanes past it load as zero, and are not stored.
VLX_ALWAYS_INLINE vlx_vec vlx_load_left(const float *from, int64_t left) {
  return left >= VLX_LANES ? vlx_vec_load(from) : vlx_vec_load_part(from, (int)left);
}

VLX_ALWAYS_INLINE void vlx_store_left(float *to, vlx_vec value, int64_t left) {
  if (left >= VLX_LANES) {
    vlx_vec_store(to, value);
  } else {
    vlx_vec_store_part(to, value, (int)left);
  }
}

// As those two, for an array of `count` lanes, which are whole vectors.
VLX_ALWAYS_INLINE void vlx_load_lanes(float *lanes, int count, const float *from, int64_t left) {
  VLX_UNROLLED for (int at = 0; at < count; at += VLX_LANES) {
    vlx_vec_store(lanes + at, at < left ? vlx_load_left(from + at, left - at) : vlx_vec_splat(0));
  }
#ifdef __clang__  // Or it takes the first lane from the register, and the loop stays scalar.
  __asm__("" : "+m"(*lanes));
#endif
}

VLX_ALWAYS_INLINE void vlx_store_lanes(const float *lanes, int count, float *to, int64_t left) {
  VLX_UNROLLED for (int at = 0; at < count; at += VLX_LANES) {
    if (at < left) vlx_store_left(to + at, vlx_vec_load(lanes + at), left - at);
  }
}

// Some channels of a row that is not read in order, or is NULL. Past a kilobyte, the processor sees
// the pattern itself.
VLX_ALWAYS_INLINE void vlx_prefetch_row(const float *row, int64_t first, int32_t channels) {
  for (int32_t at = 0; at < VLX_MIN(channels, 256); at += 16) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    __builtin_prefetch((const void *)((uintptr_t)row + (first + at) * sizeof *row));
  }
}

// Writes where `count` rows start, from `first` on, each plus `column`; `missing` for rows of
// zeros.
VLX_ALWAYS_INLINE void vlx_list_rows(const vlx_rows *rows, int64_t first, int64_t count,
                                     int64_t column, const float *missing,
                                     const float **restrict list) {
  const float *data = rows->data + column;
  const int64_t pitch = rows->pitch;
  const int32_t *order = rows->order;
  if (order) {
    for (int64_t i = 0; i < count; i++)
      list[i] = order[first + i] < 0 ? missing : data + order[first + i] * pitch;
  } else {
    for (int64_t i = 0; i < count; i++) list[i] = data + (first + i) * pitch;
  }
}

// Lanes that are all ones or all zeros, and what makes and uses them. A vector may hold integers,
// by their bits.
#if VLX_LANES == 1
typedef int32_t vlx_mask;
#define VLX_BITS(vector) ((int32_t)vlx_float_bits(vector))
#define VLX_VECTOR(mask) vlx_bits_float((uint32_t)(mask))
#define VLX_WHERE(comparison) (-(comparison))
#else
typedef int32_t vlx_mask __attribute__((vector_size(sizeof(vlx_vec))));
#define VLX_BITS(vector) ((vlx_mask)(vector))
#define VLX_VECTOR(mask) ((vlx_vec)(mask))
#define VLX_WHERE(comparison) (comparison)
#endif

VLX_ALWAYS_INLINE vlx_vec vlx_vec_of_bits(int32_t bits) { return VLX_VECTOR((vlx_mask){0} + bits); }
VLX_ALWAYS_INLINE vlx_mask vlx_vec_has_bits(vlx_vec vector, int32_t bits) {
  return VLX_WHERE(VLX_BITS(vector) == bits);
}
// vlx_beats(), by lane.
VLX_ALWAYS_INLINE vlx_mask vlx_vec_beats(vlx_vec value, vlx_vec best) {
  return ~VLX_WHERE(value <= best) & VLX_WHERE(best <= INFINITY);
}
VLX_ALWAYS_INLINE vlx_vec vlx_vec_select(vlx_mask mask, vlx_vec yes, vlx_vec no) {
  return VLX_VECTOR((VLX_BITS(yes) & mask) | (VLX_BITS(no) & ~mask));
}

// How many rows ahead to prefetch.
VLX_ALWAYS_INLINE int32_t vlx_rows_ahead(int32_t channels) { return 2 + 1024 / (16 + channels); }

// The vector at channel `at` after an epilogue. `residual` counts only if the epilogue has one.
VLX_ALWAYS_INLINE vlx_vec vlx_finish_vector(const vlx_epilogue *epilogue, vlx_vec value,
                                            vlx_vec residual, int64_t at, int64_t left) {
  if (epilogue->scale) {
    value = vlx_vec_fma(value, vlx_load_left(epilogue->scale + at, left),
                        vlx_load_left(epilogue->shift + at, left));
  }
  if (epilogue->residual.data) value = value + residual;
  if (epilogue->activation == VLX_RELU) value = vlx_vec_relu(value);
  return value;
}

#endif
