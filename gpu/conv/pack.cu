// Rounds and arranges weights as weights.h says: on the host if they last, and otherwise on the
// device.
#include <string.h>

#include "gpu/conv/blas.h"
#include "gpu/conv/ops.h"
#include "gpu/conv/weights.h"
#include "gpu/launch.cuh"

VLX_C_BEGIN
#include "core/parallel.h"
VLX_C_END

VLX_SHARED uint32_t bits_of(float value) {
  uint32_t bits = 0;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

VLX_SHARED uint32_t shift_to_nearest_even(uint32_t bits, int shift) {
  return (bits + (1U << (shift - 1)) - 1 + (bits >> shift & 1)) >> shift;
}

// Each rounds as the device does: TF32 has ties away from zero, and the others to even.
VLX_SHARED uint32_t tf32_bits(float value) {
  return isnan(value) ? 0x7fffe000U : (bits_of(value) + 0x1000U) & ~0x1fffU;
}

VLX_SHARED uint16_t bfloat16_bits(float value) {
  return isnan(value) ? 0x7fffU : (uint16_t)shift_to_nearest_even(bits_of(value), 16);
}

VLX_SHARED uint16_t float16_bits(float value) {
  if (isnan(value)) return 0x7fffU;
  const float size = fabsf(value);
  const uint32_t magnitude = size < 0x1p-14F
                                 ? (uint32_t)lrintf(size * 0x1p24F)
                                 : shift_to_nearest_even(bits_of(size), 13) - ((127 - 15) << 10);
  return (uint16_t)((bits_of(value) >> 16 & 0x8000U) | VLX_MIN(magnitude, 0x7c00U));
}

struct packing {
  vlx_weight_view view;
  vlx_precision precision;
  bool for_gemm;
  int32_t in_slabs;
  int32_t out_slabs;
  void *packed;
};

VLX_SHARED void put(const packing *self, int64_t place, float value) {
  uint32_t *words = (uint32_t *)self->packed;
  uint16_t *halves = (uint16_t *)self->packed;
  // clang-format off
  switch (self->precision) {
    case VLX_PRECISION_F32: words[place] = bits_of(value); break;
    case VLX_PRECISION_TF32: words[place] = tf32_bits(value); break;
    case VLX_PRECISION_F16: halves[place] = float16_bits(value); break;
    case VLX_PRECISION_BF16: halves[place] = bfloat16_bits(value); break;
  }
  // clang-format on
}

VLX_SHARED float weight_at(const vlx_weight_view *view, int64_t tap, int32_t input,
                           int32_t output) {
  // Kernels pad inputs with +0. The product is then -0, the one term that changes no sum's bits.
  if (input >= view->in_channels || output >= view->out_channels) return -0.0F;
  return view->data[view->tap_starts[tap] + input * view->in_step + output * view->out_step];
}

// Among the weights of one slab of inputs.
VLX_SHARED int32_t place_of(const packing *self, int32_t input, int32_t output) {
  if (self->for_gemm) return input * self->out_slabs * VLX_SLAB + output;
  return output / VLX_SLAB * VLX_BLOCK_WEIGHTS +
         vlx_place_in_block(self->precision, input, output % VLX_SLAB);
}

// A piece is one slab of one tap's inputs. Returns the weight.
VLX_SHARED float pack_weight(const packing *self, int64_t piece, int32_t input, int32_t output) {
  const int32_t first_input = (int32_t)(piece % self->in_slabs) * VLX_SLAB;
  const float weight = weight_at(&self->view, piece / self->in_slabs, first_input + input, output);
  put(self, piece * self->out_slabs * VLX_BLOCK_WEIGHTS + place_of(self, input, output), weight);
  return weight;
}

// One weight that became infinite would turn its whole channel into NaN.
VLX_SHARED bool overflows_float16(float weight) {
  return isfinite(weight) && fabsf(weight) >= 65520;
}

static vlx_status refuse_overflow(float weight) {
  return VLX_FAIL(VLX_ERROR_RANGE,
                  "a weight of %g passes float16's limit of 65504; use bfloat16 or TF32", weight);
}

static vlx_status start_packing(const vlx_context *context, const vlx_weight_view *view,
                                packing *self, size_t *bytes) {
  *self = {*view, context->options.precision, vlx_gpu_uses_gemm(context),
           vlx_slabs(view->in_channels), vlx_slabs(view->out_channels)};
  const bool halves = self->precision == VLX_PRECISION_F16 || self->precision == VLX_PRECISION_BF16;
  *bytes =
      (size_t)view->taps * self->in_slabs * self->out_slabs * VLX_BLOCK_WEIGHTS * (halves ? 2 : 4);
  return self->for_gemm ? vlx_blas_load(context) : VLX_OK;
}

static void pack_pieces(void *job, vlx_range range) {
  const packing *self = (const packing *)job;
  for (int64_t piece = range.begin; piece < range.end; piece++) {
    for (int32_t input = 0; input < VLX_SLAB; input++) {
      for (int32_t output = 0; output < self->out_slabs * VLX_SLAB; output++)
        pack_weight(self, piece, input, output);
    }
  }
}

static vlx_status check_float16_range(const vlx_weight_view *view) {
  for (int32_t tap = 0; tap < view->taps; tap++) {
    for (int32_t input = 0; input < view->in_channels; input++) {
      for (int32_t output = 0; output < view->out_channels; output++) {
        const float weight = weight_at(view, tap, input, output);
        if (overflows_float16(weight)) return refuse_overflow(weight);
      }
    }
  }
  return VLX_OK;
}

vlx_status vlx_gpu_pack(const vlx_context *context, const vlx_weight_view *weights, void **packed) {
  enum { GRAIN_BLOCKS = 256 };
  if (context->options.precision == VLX_PRECISION_F16) VLX_TRY(check_float16_range(weights));
  packing job;
  size_t bytes = 0;
  VLX_TRY(start_packing(context, weights, &job, &bytes));
  job.packed = vlx_allocate(&context->allocator, bytes);
  if (!job.packed) return VLX_ERROR_MEMORY;
  vlx_parallel_for(context, (int64_t)weights->taps * job.in_slabs,
                   vlx_ceil_div(GRAIN_BLOCKS, job.out_slabs), pack_pieces, &job);
  const vlx_status status = context->backend.upload(context, job.packed, bytes, packed);
  vlx_release(&context->allocator, job.packed);
  return status;
}

// A block of threads for each block of weights. A fault's code is the bits of the weight.
static __global__ void pack_blocks(const __grid_constant__ packing self, vlx_gpu_fault *overflow) {
  const int32_t output = blockIdx.x % self.out_slabs * VLX_SLAB + threadIdx.x;
  const float weight = pack_weight(&self, blockIdx.x / self.out_slabs, threadIdx.y, output);
  if (overflow && overflows_float16(weight)) vlx_gpu_raise(overflow, bits_of(weight));
}

vlx_status vlx_gpu_pack_on_device(const vlx_queue *queue, const vlx_weight_view *weights,
                                  const void **packed) {
  packing job;
  size_t bytes = 0;
  VLX_TRY(start_packing(queue->context, weights, &job, &bytes));
  VLX_TRY(vlx_gpu_put_view(queue, weights, &job.view));
  *packed = job.packed = vlx_blas_scratch(queue->arena, bytes);
  VLX_TRY(queue->arena->status);
  vlx_gpu_fault *overflow = nullptr;
  if (job.precision == VLX_PRECISION_F16) VLX_TRY(vlx_gpu_fault_open(queue, &overflow));
  const dim3 blocks((unsigned)weights->taps * job.in_slabs * job.out_slabs);
  VLX_TRY(vlx_gpu_launch(queue, pack_blocks, {blocks, dim3(VLX_SLAB, VLX_SLAB), 0}, job, overflow));
  uint32_t code = VLX_GPU_NO_FAULT;
  if (overflow) VLX_TRY(vlx_gpu_fault_read(queue, overflow, &code));
  float weight = 0;
  memcpy(&weight, &code, sizeof weight);
  return code == VLX_GPU_NO_FAULT ? VLX_OK : refuse_overflow(weight);
}

vlx_status vlx_gpu_put_view(const vlx_queue *queue, const vlx_weight_view *view,
                            vlx_weight_view *copy) {
  int64_t *starts = VLX_SCRATCH(queue->arena, int64_t, view->taps);
  VLX_TRY(queue->arena->status);
  *copy = *view;
  copy->tap_starts = starts;
  return vlx_gpu_put(queue, starts, view->tap_starts, view->taps * sizeof *starts);
}
