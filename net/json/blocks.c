// The structure of a description: lists of layers, labels, blocks and their parameters, and "each".
#include <string.h>

#include "core/error.h"
#include "core/integer.h"
#include "net/json/reader.h"

// Even a layer without keys, or a block without layers, takes the time of several values.
enum { VALUES_PER_LAYER = 8, MAX_LAYER_KEYS = 64 };

static vlx_status put(vlx_reader *reader, json_t *object, const char *key, json_t *value) {
  VLX_TRY(vlx_spend(reader, VLX_COST_VALUES, vlx_weigh(key, value)));
  return json_object_set(object, key, value) == 0 ? VLX_OK : vlx_json_out_of_memory();
}

static vlx_status put_label(json_t *labels, const char *name, vlx_value value) {
  return json_object_set_new(labels, name, json_integer(value.id)) == 0 ? VLX_OK
                                                                        : vlx_json_out_of_memory();
}

// Replaces "$name" with the block's argument.
static vlx_status substitute(vlx_reader *reader, const json_t *arguments, json_t **value) {
  const char *text = json_string_value(*value);
  if (!text || text[0] != '$') return VLX_OK;
  VLX_TRY(vlx_spend(reader, VLX_COST_VALUES, vlx_weigh("", *value)));
  *value = json_object_get(arguments, text + 1);
  return *value ? VLX_OK
                : VLX_FAIL(VLX_ERROR_FORMAT, "\"%.200s\" is not a parameter of this block", text);
}

// With `turn` negative, copies the keys of `from`; otherwise item `turn` of each of its lists.
static vlx_status fill_in(vlx_reader *reader, json_t *from, int64_t turn, const json_t *arguments,
                          json_t *layer) {
  const char *key = NULL;
  json_t *value = NULL;
  json_object_foreach(from, key, value) {
    if (strcmp(key, "each") == 0 || strcmp(key, "comment") == 0) continue;
    VLX_TRY(substitute(reader, arguments, &value));
    if (turn >= 0) {
      if (json_object_get(layer, key))
        return VLX_FAIL(VLX_ERROR_FORMAT,
                        "\"%.200s\" is given both in the layer and in its \"each\"", key);
      value = json_array_get(value, turn);
      VLX_TRY(substitute(reader, arguments, &value));
    }
    VLX_TRY(put(reader, layer, key, value));
  }
  return VLX_OK;
}

static vlx_status count_turns(vlx_reader *reader, json_t *each, const json_t *arguments,
                              size_t *turns) {
  *turns = 1;
  if (!each) return VLX_OK;
  bool good = json_object_size(each) > 0 && json_object_size(each) <= MAX_LAYER_KEYS &&
              !json_object_get(each, "each") && !json_object_get(each, "comment");
  const json_t *first = NULL;
  const char *key = NULL;
  json_t *list = NULL;
  json_object_foreach(each, key, list) {
    VLX_TRY(substitute(reader, arguments, &list));
    if (!first) first = list;
    good &= json_is_array(list) && json_array_size(list) == json_array_size(first);
  }
  *turns = json_array_size(first);
  return good ? VLX_OK
              : VLX_FAIL(VLX_ERROR_FORMAT, "\"each\" must map keys to lists of one length");
}

static bool is_common_key(const char *key) {
  static const char *const keys[] = {"op", "name", "as", "from", "each", "comment"};
  for (size_t i = 0; i < VLX_LENGTH(keys); i++) {
    if (strcmp(key, keys[i]) == 0) return true;
  }
  return false;
}

static vlx_status bind_arguments(vlx_reader *reader, vlx_object *call, json_t *parameters,
                                 json_t *arguments) {
  if (parameters &&
      (!json_is_object(parameters) || json_object_size(parameters) > MAX_LAYER_KEYS)) {
    return VLX_FAIL(VLX_ERROR_FORMAT, "\"parameters\" must map up to %d names to their defaults",
                    MAX_LAYER_KEYS);
  }
  const char *name = NULL;
  json_t *fallback = NULL;
  json_object_foreach(parameters, name, fallback) {
    if (is_common_key(name))
      vlx_object_refuse(call, "\"%s\" is a key of every layer, so it cannot be a parameter", name);
    if (json_is_null(fallback)) vlx_object_require(call, name);
    json_t *given = vlx_object_take(call, name);
    VLX_TRY(put(reader, arguments, name, given ? given : fallback));
  }
  return call->status;
}

static vlx_status call_block(vlx_reader *reader, json_t *definition, vlx_layer_text *text,
                             vlx_value *value) {
  if (reader->depth == VLX_MAX_NESTING / 2) {
    return VLX_FAIL(VLX_ERROR_RANGE, "blocks nest deeper than the limit of %d",
                    VLX_MAX_NESTING / 2);
  }
  vlx_object block = vlx_object_open(definition, "a block");
  json_t *parameters = vlx_object_take(&block, "parameters");
  const json_t *layers = vlx_object_take(&block, "layers");
  VLX_TRY(vlx_object_close(&block, VLX_OK));

  json_t *arguments = json_object();
  json_t *labels = json_object();
  vlx_status status = bind_arguments(reader, &text->object, parameters, arguments);
  *value = text->in;
  reader->depth++;
  if (status == VLX_OK && json_object_size(text->object.unread) == 0) {
    status = vlx_read_layers(reader, layers, arguments, labels, value);
  }
  reader->depth--;
  json_decref(arguments);
  json_decref(labels);
  return status;
}

// A name may be a number, as the members of a PyTorch Sequential are.
static void enter_name(vlx_builder *builder, vlx_object *layer) {
  const json_t *name = vlx_object_take(layer, "name");
  if (json_is_integer(name)) {
    vlx_builder_enter(builder, "%" JSON_INTEGER_FORMAT, json_integer_value(name));
    return;
  }
  const char *text = "";
  vlx_json_strings(layer, "name", name, 1, &text);
  vlx_builder_enter(builder, "%s", text);
}

static vlx_status dispatch(vlx_reader *reader, vlx_layer_text *text, json_t *labels,
                           vlx_value *value) {
  vlx_object *layer = &text->object;
  vlx_object_require(layer, "op");
  const char *op = vlx_object_string(layer, "op", "");
  const char *label = vlx_object_string(layer, "as", NULL);
  const vlx_value from = vlx_text_value(text, "from");
  text->in = from.id ? from : *value;
  enter_name(reader->builder, layer);
  VLX_TRY(layer->status);
  VLX_TRY(vlx_builder_status(reader->builder));

  vlx_layer_reader *built_in = vlx_find_layer_reader(op);
  json_t *block = json_object_get(reader->blocks, op);
  // Blocks come first, so that a later version's new op cannot change a stored description.
  if (block) {
    const vlx_status status = call_block(reader, block, text, value);
    if (status != VLX_OK) return VLX_FAIL_IN(status, "block \"%.200s\"", op);
  } else if (built_in) {
    *value = built_in(text);
    vlx_text_spend_sides(text, *value, 1);
    if (json_object_size(layer->unread) > 0) return VLX_OK;  // The close names the key.
  } else {
    vlx_object_refuse(layer, "\"%.200s\" is neither a built-in op nor a block", op);
  }
  VLX_TRY(layer->status);
  vlx_builder_leave(reader->builder);
  VLX_TRY(vlx_builder_status(reader->builder));
  return label ? put_label(labels, label, *value) : VLX_OK;
}

static vlx_status read_turn(vlx_reader *reader, json_t *source, int64_t turn,
                            const json_t *arguments, json_t *labels, vlx_value *value) {
  json_t *layer = json_object();
  vlx_status status = fill_in(reader, source, -1, arguments, layer);
  if (status == VLX_OK)
    status = fill_in(reader, json_object_get(source, "each"), turn, arguments, layer);
  if (status == VLX_OK) {
    vlx_layer_text text = {reader, vlx_object_open(layer, "a layer"), labels, {0}};
    status = vlx_object_close(&text.object, dispatch(reader, &text, labels, value));
  }
  json_decref(layer);
  return status;
}

static vlx_status read_layer(vlx_reader *reader, json_t *source, const json_t *arguments,
                             json_t *labels, vlx_value *value) {
  if (!json_is_object(source) || json_object_size(source) > MAX_LAYER_KEYS) {
    return VLX_FAIL(VLX_ERROR_FORMAT, "a layer must be a JSON object of up to %d keys",
                    MAX_LAYER_KEYS);
  }
  size_t turns = 0;
  json_t *each = json_object_get(source, "each");
  VLX_TRY(count_turns(reader, each, arguments, &turns));
  const size_t values = (turns + 1) * VALUES_PER_LAYER + json_object_size(each);
  VLX_TRY(vlx_spend(reader, VLX_COST_VALUES, (int64_t)values));
  for (size_t turn = 0; turn < turns; turn++) {
    VLX_TRY(read_turn(reader, source, (int64_t)turn, arguments, labels, value));
  }
  return VLX_OK;
}

vlx_status vlx_read_layers(vlx_reader *reader, const json_t *layers, const json_t *arguments,
                           json_t *labels, vlx_value *value) {
  if (!json_is_array(layers)) return VLX_FAIL(VLX_ERROR_FORMAT, "\"layers\" must be a list");
  VLX_TRY(put_label(labels, "input", *value));
  for (size_t i = 0; i < json_array_size(layers); i++) {
    const vlx_status status =
        read_layer(reader, json_array_get(layers, i), arguments, labels, value);
    if (status != VLX_OK) return VLX_FAIL_IN(status, "layers[%zu]", i);
  }
  return VLX_OK;
}

vlx_value vlx_text_find(vlx_layer_text *text, const char *name) {
  const json_t *id = name ? json_object_get(text->labels, name) : NULL;
  if (name && !id)
    vlx_object_refuse(&text->object, "no earlier layer here has \"as\": \"%s\"", name);
  return (vlx_value){(int32_t)json_integer_value(id)};
}

vlx_value vlx_text_value(vlx_layer_text *text, const char *key) {
  return vlx_text_find(text, vlx_object_string(&text->object, key, NULL));
}
