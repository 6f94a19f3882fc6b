// Turns a model description into builder calls. docs/model-format.md defines the format.
#ifndef VOXLACE_NET_JSON_READER_H
#define VOXLACE_NET_JSON_READER_H

#include "net/builder.h"
#include "net/json/description.h"
#include "net/json/object.h"

// The library whose layers and weights a description speaks of.
typedef enum vlx_dialect {
  VLX_DIALECT_MINKOWSKI,
  VLX_DIALECT_SPCONV2,
  VLX_DIALECT_SPCONV1,
  VLX_DIALECT_TORCHSPARSE1,
  VLX_DIALECT_TORCHSPARSE2,
} vlx_dialect;

typedef enum vlx_cost {
  VLX_COST_VALUES,
  VLX_COST_OFFSETS,
  VLX_COST_WEIGHTS,
  VLX_COST_KINDS
} vlx_cost;

typedef struct vlx_reader {
  vlx_builder *builder;
  vlx_dialect dialect;
  vlx_field_choice *field_choice;
  const json_t *blocks;
  int32_t depth;
  int64_t spent[VLX_COST_KINDS];
} vlx_reader;

// One layer of a description, with its parameters filled in.
typedef struct vlx_layer_text {
  vlx_reader *reader;
  vlx_object object;
  const json_t *labels;  // Of the enclosing block: name -> value id.
  vlx_value in;
} vlx_layer_text;

// NULL, on which builder calls do nothing, once the text has a mistake or while it has a key that
// nothing has read: those make the better message.
static inline vlx_builder *vlx_text_builder(const vlx_layer_text *text) {
  const bool clean = text->object.status == VLX_OK && json_object_size(text->object.unread) == 0;
  return clean ? text->reader->builder : NULL;
}

// Reads the layer's keys, and adds it.
typedef vlx_value vlx_layer_reader(vlx_layer_text *text);

// NULL if `op` is not built in.
vlx_layer_reader *vlx_find_layer_reader(const char *op);

vlx_layer_reader vlx_read_conv, vlx_read_submanifold_conv, vlx_read_transposed_conv,
    vlx_read_inverse_conv, vlx_read_anchor_head, vlx_read_center_head, vlx_read_nms,
    vlx_read_linear, vlx_read_instance_norm, vlx_read_layer_norm, vlx_read_l2_norm,
    vlx_read_leaky_relu, vlx_read_elu, vlx_read_pool, vlx_read_transposed_pool,
    vlx_read_global_pool, vlx_read_broadcast, vlx_read_prune, vlx_read_slice, vlx_read_to_points,
    vlx_read_to_voxels;

// The layer's "reduce".
vlx_reduction vlx_text_reduction(vlx_layer_text *text);

// The value that has the label `name`; no value for NULL.
vlx_value vlx_text_find(vlx_layer_text *text, const char *name);
// The value whose label is under `key`.
vlx_value vlx_text_value(vlx_layer_text *text, const char *key);

// The node behind the layer's input.
static inline const vlx_node *vlx_text_input(const vlx_layer_text *text) {
  return text->reader->builder->graph.nodes[text->in.id - 1];
}

// Adds to a cost, and refuses a sum past its limit.
vlx_status vlx_spend(vlx_reader *reader, vlx_cost cost, int64_t amount);
// In values. Long text counts as several.
int64_t vlx_weigh(const char *key, json_t *value);

// These record the refusal in the text.
void vlx_text_spend(vlx_layer_text *text, vlx_cost cost, int64_t amount);
void vlx_text_spend_weights(vlx_layer_text *text, int32_t taps, int32_t channels, int32_t groups);
// For a dense value: each position on its sides has looked at `taps` positions of each input.
void vlx_text_spend_sides(vlx_layer_text *text, vlx_value value, int32_t taps);

// Runs `layers` from `*value`, which becomes their result, and adds to `labels`.
vlx_status vlx_read_layers(vlx_reader *reader, const json_t *layers, const json_t *arguments,
                           json_t *labels, vlx_value *value);

#endif
