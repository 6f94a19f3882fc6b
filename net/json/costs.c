// A few lines of blocks and "each" can ask for any amount of work, so each kind has a limit.
#include <inttypes.h>
#include <string.h>

#include "core/error.h"
#include "net/json/reader.h"

enum { BYTES_PER_VALUE = 64 };

vlx_status vlx_spend(vlx_reader *reader, vlx_cost cost, int64_t amount) {
  static const struct {
    int64_t limit;
    const char *what;
  } costs[VLX_COST_KINDS] = {
      [VLX_COST_VALUES] = {2000000, "values in its layers, with every block written out"},
      [VLX_COST_OFFSETS] = {1 << 22,
                            "kernel offsets and sides of dense tensors, in all its layers"},
      [VLX_COST_WEIGHTS] = {INT32_MAX, "weights in its kernels"},
  };
  reader->spent[cost] += amount;
  if (reader->spent[cost] <= costs[cost].limit) return VLX_OK;
  return VLX_FAIL(VLX_ERROR_RANGE, "the network passes the limit of %" PRId64 " %s",
                  costs[cost].limit, costs[cost].what);
}

int64_t vlx_weigh(const char *key, json_t *value) {
  int64_t weight = 1 + (int64_t)(strlen(key) + json_string_length(value)) / BYTES_PER_VALUE;
  size_t index = 0;
  json_t *item = NULL;
  json_array_foreach(value, index, item) weight += vlx_weigh("", item);
  json_object_foreach(value, key, item) weight += vlx_weigh(key, item);
  return weight;
}

void vlx_text_spend(vlx_layer_text *text, vlx_cost cost, int64_t amount) {
  if (vlx_text_builder(text)) text->object.status = vlx_spend(text->reader, cost, amount);
}

void vlx_text_spend_weights(vlx_layer_text *text, int32_t taps, int32_t channels, int32_t groups) {
  if (channels < 1 || channels > VLX_MAX_CHANNELS) return;  // The builder has the better message.
  const int64_t inputs = vlx_text_input(text)->channels / groups;
  vlx_text_spend(text, VLX_COST_WEIGHTS, taps * inputs * channels);
}

void vlx_text_spend_sides(vlx_layer_text *text, vlx_value value, int32_t taps) {
  const vlx_node *node = vlx_builder_node(vlx_text_builder(text), value);
  if (!node || node->kind != VLX_DENSE) return;
  const int64_t sides = node->dense.axes[0].size + node->dense.axes[1].size;
  vlx_text_spend(text, VLX_COST_OFFSETS, sides * node->input_count * taps);
}
