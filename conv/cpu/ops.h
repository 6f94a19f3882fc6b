#ifndef VOXLACE_CONV_CPU_OPS_H
#define VOXLACE_CONV_CPU_OPS_H

#include "voxlace/backend/features.h"

extern const vlx_feature_ops vlx_cpu_feature_ops;

vlx_status vlx_cpu_pack(const vlx_context *context, const vlx_weight_view *weights, void **packed);
vlx_status vlx_cpu_pack_as_scratch(const vlx_queue *queue, const vlx_weight_view *weights,
                                   const float **packed);
vlx_status vlx_cpu_convolve(const vlx_queue *queue, const vlx_pairing *pairing, const void *packed,
                            const vlx_rows *in, const vlx_epilogue *epilogue, const vlx_rows *out);
vlx_status vlx_cpu_convolve_plain(const vlx_queue *queue, const vlx_pairing *pairing,
                                  const vlx_weight_view *weights, const vlx_rows *in,
                                  const vlx_epilogue *epilogue, const vlx_rows *out);
vlx_status vlx_cpu_transform(const vlx_queue *queue, vlx_count rows, const vlx_rows *in,
                             const vlx_epilogue *epilogue, const vlx_rows *out);
vlx_status vlx_cpu_kernel_gradient(const vlx_queue *queue, const vlx_kernel_gradient_job *job);

#endif
