// Rounds and arranges weights on the host, as weights.h says, and uploads them.
#include <string.h>

#include "core/parallel.h"
#include "gpu/conv/blas.h"
#include "gpu/conv/ops.h"
#include "gpu/conv/weights.h"

static uint32_t bits_of(float value) {
  uint32_t bits = 0;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

static uint32_t shift_to_nearest_even(uint32_t bits, int shift) {
  return (bits + (1U << (shift - 1)) - 1 + (bits >> shift & 1)) >> shift;
}

// Each rounds as the device does: TF32 has ties away from zero, and the others to even.
static uint32_t tf32_bits(float value) {
  return isnan(value) ? 0x7fffe000U : (bits_of(value) + 0x1000U) & ~0x1fffU;
}

static uint16_t bfloat16_bits(float value) {
  return isnan(value) ? 0x7fffU : (uint16_t)shift_to_nearest_even(bits_of(value), 16);
}

static uint16_t float16_bits(float value) {
  if (isnan(value)) return 0x7fffU;
  const float size = fabsf(value);
  const uint32_t magnitude = size < 0x1p-14F
                                 ? (uint32_t)lrintf(size * 0x1p24F)
                                 : shift_to_nearest_even(bits_of(size), 13) - ((127 - 15) << 10);
  return (uint16_t)((bits_of(value) >> 16 & 0x8000U) | VLX_MIN(magnitude, 0x7c00U));
}

typedef struct packing {
  const vlx_weight_view *view;
  vlx_precision precision;
  bool for_gemm;
  int32_t in_slabs;
  int32_t out_slabs;
  void *packed;
} packing;

static void put(const packing *self, int64_t place, float value) {
  uint32_t *words = self->packed;
  uint16_t *halves = self->packed;
  // clang-format off
  switch (self->precision) {
    case VLX_PRECISION_F32: words[place] = bits_of(value); break;
    case VLX_PRECISION_TF32: words[place] = tf32_bits(value); break;
    case VLX_PRECISION_F16: halves[place] = float16_bits(value); break;
    case VLX_PRECISION_BF16: halves[place] = bfloat16_bits(value); break;
  }
  // clang-format on
}

static float weight_at(const vlx_weight_view *view, int64_t tap, int32_t input, int32_t output) {
  // Kernels pad inputs with +0. The product is then -0, the one term that changes no sum's bits.
  if (input >= view->in_channels || output >= view->out_channels) return -0.0F;
  return view->data[view->tap_starts[tap] + input * view->in_step + output * view->out_step];
}

// Among the weights of one slab of inputs.
static int32_t place_of(const packing *self, int32_t input, int32_t output) {
  if (self->for_gemm) return input * self->out_slabs * VLX_SLAB + output;
  return output / VLX_SLAB * VLX_BLOCK_WEIGHTS +
         vlx_place_in_block(self->precision, input, output % VLX_SLAB);
}

// Each index is one slab of one tap's inputs.
static void pack_some(void *job, vlx_range range) {
  const packing *self = job;
  for (int64_t index = range.begin; index < range.end; index++) {
    const int64_t tap = index / self->in_slabs;
    const int32_t first_input = (int32_t)(index % self->in_slabs) * VLX_SLAB;
    const int64_t first_place = index * self->out_slabs * VLX_BLOCK_WEIGHTS;
    for (int32_t input = 0; input < VLX_SLAB; input++) {
      for (int32_t output = 0; output < self->out_slabs * VLX_SLAB; output++) {
        put(self, first_place + place_of(self, input, output),
            weight_at(self->view, tap, first_input + input, output));
      }
    }
  }
}

// One weight that became infinite would turn its whole channel into NaN.
static vlx_status check_float16_range(const vlx_weight_view *view) {
  enum { LEAST_OVERFLOW = 65520 };
  for (int32_t tap = 0; tap < view->taps; tap++) {
    for (int32_t input = 0; input < view->in_channels; input++) {
      for (int32_t output = 0; output < view->out_channels; output++) {
        const float weight = weight_at(view, tap, input, output);
        if (!isfinite(weight) || fabsf(weight) < LEAST_OVERFLOW) continue;
        return VLX_FAIL(VLX_ERROR_RANGE,
                        "a weight of %g passes float16's limit of 65504; use bfloat16 or TF32",
                        weight);
      }
    }
  }
  return VLX_OK;
}

vlx_status vlx_gpu_pack(const vlx_context *context, const vlx_weight_view *weights, void **packed) {
  enum { GRAIN_WEIGHTS = 1 << 16 };
  packing job = {.view = weights,
                 .precision = context->options.precision,
                 .for_gemm = vlx_gpu_uses_gemm(context),
                 .in_slabs = vlx_slabs(weights->in_channels),
                 .out_slabs = vlx_slabs(weights->out_channels)};
  if (job.precision == VLX_PRECISION_F16) VLX_TRY(check_float16_range(weights));
  if (job.for_gemm) VLX_TRY(vlx_blas_load(context));

  const int64_t pieces = (int64_t)weights->taps * job.in_slabs;
  const int64_t piece_weights = (int64_t)job.out_slabs * VLX_BLOCK_WEIGHTS;
  const bool halves = job.precision == VLX_PRECISION_F16 || job.precision == VLX_PRECISION_BF16;
  const size_t bytes = pieces * piece_weights * (halves ? 2 : 4);
  job.packed = vlx_allocate(&context->allocator, bytes);
  if (!job.packed) return VLX_ERROR_MEMORY;
  vlx_parallel_for(context, pieces, vlx_ceil_div(GRAIN_WEIGHTS, piece_weights), pack_some, &job);
  const vlx_status status = context->backend.upload(context, job.packed, bytes, packed);
  vlx_release(&context->allocator, job.packed);
  return status;
}
