// The table of built-in ops, and the simple ones.
#include <string.h>

#include "core/integer.h"
#include "net/json/reader.h"

static vlx_value read_batch_norm(vlx_layer_text *text) {
  const double eps = vlx_object_number(&text->object, "eps", 1e-5);
  return vlx_layer_batch_norm(vlx_text_builder(text), text->in, NULL, eps);
}

#define ACTIVATION(name, activation)                                           \
  static vlx_value read_##name(vlx_layer_text *text) {                         \
    return vlx_layer_activation(vlx_text_builder(text), text->in, activation); \
  }
ACTIVATION(relu, VLX_RELU)
ACTIVATION(gelu, VLX_GELU)
ACTIVATION(silu, VLX_SILU)
ACTIVATION(sigmoid, VLX_SIGMOID)
ACTIVATION(tanh, VLX_TANH)
ACTIVATION(softmax, VLX_SOFTMAX)

static vlx_value read_points(vlx_layer_text *text) {
  return vlx_layer_points(vlx_text_builder(text));
}

static vlx_value read_add(vlx_layer_text *text) {
  vlx_object_require(&text->object, "with");
  const vlx_value other = vlx_text_value(text, "with");
  return vlx_layer_add(vlx_text_builder(text), text->in, other);
}

// The layer's input, then those that "with" names. Returns the count.
static int32_t read_operands(vlx_layer_text *text, vlx_value values[VLX_MAX_INPUTS]) {
  const char *names[VLX_MAX_INPUTS];
  const json_t *with = vlx_object_take(&text->object, "with");
  const int32_t others = vlx_json_strings(&text->object, "with", with, VLX_MAX_INPUTS - 1, names);
  values[0] = text->in;
  for (int32_t i = 0; i < others; i++) values[1 + i] = vlx_text_find(text, names[i]);
  return 1 + others;
}

static vlx_value read_concat(vlx_layer_text *text) {
  vlx_value values[VLX_MAX_INPUTS];
  vlx_object_require(&text->object, "with");
  const int32_t count = read_operands(text, values);
  return vlx_layer_concat(vlx_text_builder(text), values, count);
}

static vlx_value read_combination(vlx_layer_text *text, vlx_arithmetic arithmetic) {
  vlx_value values[VLX_MAX_INPUTS];
  vlx_object_require(&text->object, "with");
  const int32_t count = read_operands(text, values);
  if (count < 2) vlx_object_refuse(&text->object, "\"with\" must name a label");
  for (int32_t i = 1; i < count; i++)
    values[0] = vlx_layer_combine(vlx_text_builder(text), arithmetic, values[0], values[i]);
  return values[0];
}

static vlx_value read_union(vlx_layer_text *text) { return read_combination(text, VLX_ADD); }
static vlx_value read_subtract(vlx_layer_text *text) {
  return read_combination(text, VLX_SUBTRACT);
}
static vlx_value read_multiply(vlx_layer_text *text) {
  return read_combination(text, VLX_MULTIPLY);
}

static vlx_value read_collapse(vlx_layer_text *text) {
  vlx_value values[VLX_MAX_INPUTS];
  const int32_t count = read_operands(text, values);
  const int32_t axis = vlx_object_int(&text->object, "axis", 0);
  return vlx_layer_collapse(vlx_text_builder(text), values, count, axis);
}

static vlx_value read_to_dense(vlx_layer_text *text) {
  return vlx_layer_to_dense(vlx_text_builder(text), text->in);
}

static vlx_value read_to_sparse(vlx_layer_text *text) {
  return vlx_layer_to_sparse(vlx_text_builder(text), text->in);
}

vlx_layer_reader *vlx_find_layer_reader(const char *op) {
  static const struct {
    const char *name;
    vlx_layer_reader *read;
  } ops[] = {
      {"conv", vlx_read_conv},
      {"submanifold_conv", vlx_read_submanifold_conv},
      {"transposed_conv", vlx_read_transposed_conv},
      {"inverse_conv", vlx_read_inverse_conv},
      {"batch_norm", read_batch_norm},
      {"relu", read_relu},
      {"gelu", read_gelu},
      {"silu", read_silu},
      {"sigmoid", read_sigmoid},
      {"tanh", read_tanh},
      {"softmax", read_softmax},
      {"points", read_points},
      {"union", read_union},
      {"subtract", read_subtract},
      {"multiply", read_multiply},
      {"linear", vlx_read_linear},
      {"instance_norm", vlx_read_instance_norm},
      {"layer_norm", vlx_read_layer_norm},
      {"l2_norm", vlx_read_l2_norm},
      {"leaky_relu", vlx_read_leaky_relu},
      {"elu", vlx_read_elu},
      {"pool", vlx_read_pool},
      {"transposed_pool", vlx_read_transposed_pool},
      {"global_pool", vlx_read_global_pool},
      {"broadcast", vlx_read_broadcast},
      {"prune", vlx_read_prune},
      {"slice", vlx_read_slice},
      {"to_points", vlx_read_to_points},
      {"to_voxels", vlx_read_to_voxels},
      {"add", read_add},
      {"concat", read_concat},
      {"collapse", read_collapse},
      {"to_dense", read_to_dense},
      {"to_sparse", read_to_sparse},
      {"anchor_head", vlx_read_anchor_head},
      {"center_head", vlx_read_center_head},
      {"nms", vlx_read_nms},
  };
  for (size_t i = 0; i < VLX_LENGTH(ops); i++) {
    if (strcmp(op, ops[i].name) == 0) return ops[i].read;
  }
  return NULL;
}
