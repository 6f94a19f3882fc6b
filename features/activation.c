#include "features/activation.h"

#include "features/call.h"
#include "features/matrices.h"

static const struct {
  vlx_element_function forward;
  vlx_element_function backward;
} functions[] = {
    [VLX_RELU] = {VLX_ELEMENT_RELU, VLX_ELEMENT_RELU_GRADIENT},
    [VLX_LEAKY_RELU] = {VLX_ELEMENT_LEAKY_RELU, VLX_ELEMENT_LEAKY_RELU_GRADIENT},
    [VLX_ELU] = {VLX_ELEMENT_ELU, VLX_ELEMENT_ELU_GRADIENT},
    [VLX_GELU] = {VLX_ELEMENT_GELU, VLX_ELEMENT_GELU_GRADIENT},
    [VLX_SILU] = {VLX_ELEMENT_SILU, VLX_ELEMENT_SILU_GRADIENT},
    [VLX_SIGMOID] = {VLX_ELEMENT_SIGMOID, VLX_ELEMENT_SIGMOID_GRADIENT},
    [VLX_TANH] = {VLX_ELEMENT_TANH, VLX_ELEMENT_TANH_GRADIENT},
};

vlx_status vlx_check_activation(vlx_activation activation, float alpha) {
  VLX_REQUIRE((unsigned)activation <= VLX_SOFTMAX, "%d is not an activation", activation);
  VLX_REQUIRE(isfinite(alpha), "an activation's alpha is %g; it must be finite", alpha);
  return VLX_OK;
}

vlx_status vlx_activate_rows(const vlx_queue *queue, vlx_activation activation, float alpha,
                             vlx_count rows, vlx_rows in, vlx_rows out) {
  if (activation == VLX_IDENTITY) return vlx_copy_rows(queue, rows, in, out);
  if (activation == VLX_SOFTMAX) {
    const vlx_row_job job = {.function = VLX_ROW_SOFTMAX, .rows = rows, .in = in, .out = out};
    return queue->backend->pointwise->by_row(queue, &job);
  }
  return vlx_map_elements(queue, functions[activation].forward, alpha, rows, in, (vlx_rows){0},
                          out);
}

vlx_status vlx_activate_rows_backward(const vlx_queue *queue, vlx_activation activation,
                                      float alpha, vlx_count rows, vlx_rows in,
                                      vlx_rows out_gradient, vlx_rows in_gradient) {
  if (activation == VLX_IDENTITY) return vlx_copy_rows(queue, rows, out_gradient, in_gradient);
  if (activation == VLX_SOFTMAX) {
    const vlx_row_job job = {.function = VLX_ROW_SOFTMAX_GRADIENT,
                             .rows = rows,
                             .in = in,
                             .gradient = out_gradient,
                             .out = in_gradient};
    return queue->backend->pointwise->by_row(queue, &job);
  }
  return vlx_map_elements(queue, functions[activation].backward, alpha, rows, in, out_gradient,
                          in_gradient);
}

vlx_status vlx_activate(vlx_manager *manager, vlx_activation activation, float alpha,
                        const vlx_matrix *in, const vlx_matrix *out) {
  VLX_TRY(vlx_check_activation(activation, alpha));
  vlx_argument from;
  vlx_argument to;
  VLX_TRY(vlx_take_matrix(manager, in, "input", VLX_ANY, VLX_ANY, &from));
  VLX_TRY(vlx_take_like(manager, out, "output", &from, &to));
  VLX_TRY(vlx_check_same_or_apart(&to, &from));
  const vlx_call call = vlx_call_begin(manager);
  return vlx_call_end(
      &call, vlx_activate_rows(&manager->queue, activation, alpha, from.count, from.rows, to.rows));
}

vlx_status vlx_activate_backward(vlx_manager *manager, vlx_activation activation, float alpha,
                                 const vlx_matrix *in, const vlx_matrix *out_gradient,
                                 const vlx_matrix *in_gradient) {
  VLX_TRY(vlx_check_activation(activation, alpha));
  vlx_backward_arguments given;
  VLX_TRY(vlx_take_backward(manager, VLX_ANY, in, out_gradient, in_gradient, &given));
  VLX_REQUIRE(in_gradient, "the input's gradient is NULL");
  const vlx_call call = vlx_call_begin(manager);
  return vlx_call_end(&call, vlx_activate_rows_backward(
                                 &manager->queue, activation, alpha, given.in.count, given.in.rows,
                                 given.out_gradient.rows, given.in_gradient.rows));
}
