// The table of built-in ops, and the simple ones.
#include <string.h>

#include "core/integer.h"
#include "net/json/reader.h"

static vlx_value read_batch_norm(vlx_layer_text *text) {
  const double eps = vlx_object_number(&text->object, "eps", 1e-5);
  return vlx_layer_batch_norm(vlx_text_builder(text), text->in, NULL, eps);
}

static vlx_value read_relu(vlx_layer_text *text) {
  return vlx_layer_activation(vlx_text_builder(text), text->in, VLX_RELU);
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
