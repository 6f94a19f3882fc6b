// The ops beside convolutions and heads that have keys of their own.
#include <math.h>

#include "net/json/reader.h"

static vlx_value required_value(vlx_layer_text *text, const char *key) {
  vlx_object_require(&text->object, key);
  return vlx_text_value(text, key);
}

static int32_t required_int(vlx_layer_text *text, const char *key) {
  vlx_object_require(&text->object, key);
  return vlx_object_int(&text->object, key, 0);
}

vlx_reduction vlx_text_reduction(vlx_layer_text *text) {
  static const char *const names[] = {"mean", "sum", "max", NULL};
  vlx_object_require(&text->object, "reduce");
  return vlx_object_choice(&text->object, "reduce", names, 0);
}

static vlx_sampling read_sampling(vlx_layer_text *text) {
  static const char *const names[] = {"cell", "linear", NULL};
  return vlx_object_choice(&text->object, "sampling", names, VLX_SAMPLE_CELL);
}

static bool read_affine(vlx_layer_text *text) {
  return !json_object_get(text->object.unread, "affine") ||
         vlx_object_bool(&text->object, "affine");
}

vlx_value vlx_read_linear(vlx_layer_text *text) {
  const int32_t channels = required_int(text, "channels");
  const bool bias = vlx_object_bool(&text->object, "bias");
  vlx_text_spend_weights(text, 1, channels, 1);
  return vlx_layer_linear(vlx_text_builder(text), text->in, NULL, channels, bias);
}

vlx_value vlx_read_instance_norm(vlx_layer_text *text) {
  const bool minkowski = text->reader->dialect == VLX_DIALECT_MINKOWSKI;
  const double eps = vlx_object_number(&text->object, "eps", minkowski ? 1e-8 : 1e-5);
  const bool affine = read_affine(text);
  return vlx_layer_instance_norm(vlx_text_builder(text), text->in, NULL, eps, affine);
}

vlx_value vlx_read_layer_norm(vlx_layer_text *text) {
  const double eps = vlx_object_number(&text->object, "eps", 1e-5);
  const bool affine = read_affine(text);
  return vlx_layer_layer_norm(vlx_text_builder(text), text->in, NULL, eps, affine);
}

vlx_value vlx_read_l2_norm(vlx_layer_text *text) {
  const double eps = vlx_object_number(&text->object, "eps", 1e-12);
  return vlx_layer_l2_norm(vlx_text_builder(text), text->in, eps);
}

vlx_value vlx_read_leaky_relu(vlx_layer_text *text) {
  const float slope = (float)vlx_object_number(&text->object, "slope", 0.01);
  return vlx_layer_leaky_relu(vlx_text_builder(text), text->in, slope);
}

vlx_value vlx_read_elu(vlx_layer_text *text) {
  const float alpha = (float)vlx_object_number(&text->object, "alpha", 1);
  return vlx_layer_elu(vlx_text_builder(text), text->in, alpha);
}

vlx_value vlx_read_global_pool(vlx_layer_text *text) {
  const vlx_reduction reduction = vlx_text_reduction(text);
  return vlx_layer_global_pool(vlx_text_builder(text), text->in, reduction);
}

vlx_value vlx_read_broadcast(vlx_layer_text *text) {
  const vlx_value onto = required_value(text, "onto");
  return vlx_layer_broadcast(vlx_text_builder(text), text->in, onto);
}

vlx_value vlx_read_prune(vlx_layer_text *text) {
  const vlx_value scores = required_value(text, "scores");
  const int32_t top_k = vlx_object_int(&text->object, "top_k", 0);
  const float threshold =
      (float)vlx_object_number(&text->object, "threshold", top_k ? -INFINITY : 0);
  return vlx_layer_prune(vlx_text_builder(text), text->in, scores, threshold, top_k);
}

vlx_value vlx_read_slice(vlx_layer_text *text) {
  const int32_t first = vlx_object_int(&text->object, "first", 0);
  const int32_t channels = required_int(text, "channels");
  return vlx_layer_slice(vlx_text_builder(text), text->in, first, channels);
}

vlx_value vlx_read_to_points(vlx_layer_text *text) {
  const vlx_sampling sampling = read_sampling(text);
  return vlx_layer_to_points(vlx_text_builder(text), text->in, sampling);
}

vlx_value vlx_read_to_voxels(vlx_layer_text *text) {
  const vlx_value onto = required_value(text, "onto");
  const vlx_sampling sampling = read_sampling(text);
  const vlx_reduction reduction = vlx_text_reduction(text);
  return vlx_layer_to_voxels(vlx_text_builder(text), text->in, onto, sampling, reduction);
}
