// Heads and NMS.
#include <string.h>

#include "net/json/reader.h"

static vlx_value required_value(vlx_layer_text *text, const char *key) {
  vlx_object_require(&text->object, key);
  return vlx_text_value(text, key);
}

// Appends one anchor per yaw.
static vlx_status read_anchors(json_t *json, vlx_anchor *anchors, int32_t *count) {
  vlx_object object = vlx_object_open(json, "an anchor");
  vlx_anchor anchor = {0};
  float yaws[VLX_MAX_ANCHORS];
  if (json_array_size(json_object_get(json, "size")) != 3) {
    vlx_object_refuse(&object, "an anchor needs a \"size\" of 3 numbers");
  }
  vlx_object_floats(&object, "size", 3, anchor.size);
  vlx_object_require(&object, "z");
  vlx_object_require(&object, "yaws");
  anchor.z = (float)vlx_object_number(&object, "z", 0);
  const int32_t yaw_count = vlx_object_floats(&object, "yaws", VLX_MAX_ANCHORS, yaws);
  if (*count + yaw_count > VLX_MAX_ANCHORS)
    vlx_object_refuse(&object, "a cell has more than %d anchors", VLX_MAX_ANCHORS);
  for (int32_t i = 0; i < yaw_count && object.status == VLX_OK; i++) {
    anchor.yaw = yaws[i];
    anchors[(*count)++] = anchor;
  }
  return vlx_object_close(&object, VLX_OK);
}

vlx_value vlx_read_anchor_head(vlx_layer_text *text) {
  vlx_object *object = &text->object;
  vlx_anchor anchors[VLX_MAX_ANCHORS];
  vlx_anchor_head head = {.anchors = anchors};
  head.scores = required_value(text, "scores");
  head.deltas = required_value(text, "deltas");
  head.directions = vlx_text_value(text, "directions");
  head.direction_offset = (float)vlx_object_number(object, "direction_offset", 0);
  head.legacy_boxes = vlx_object_bool(object, "legacy_boxes");
  head.score_threshold = (float)vlx_object_number(object, "score_threshold", 0);
  head.max_boxes = vlx_object_int(object, "max_boxes", 0);
  const json_t *list = vlx_object_take(object, "anchors");
  for (size_t i = 0; i < json_array_size(list) && object->status == VLX_OK; i++) {
    object->status = read_anchors(json_array_get(list, i), anchors, &head.anchor_count);
  }
  return vlx_layer_anchor_head(vlx_text_builder(text), &head);
}

// Returns how many classes are named.
static int32_t read_labels(vlx_layer_text *text, int32_t labels[VLX_MAX_HEAD_CLASSES]) {
  const vlx_graph *graph = &text->reader->builder->graph;
  const char *names[VLX_MAX_HEAD_CLASSES];
  const json_t *json = vlx_object_take(&text->object, "classes");
  const int32_t count =
      vlx_json_strings(&text->object, "classes", json, VLX_MAX_HEAD_CLASSES, names);
  enum { COMPARISONS_PER_VALUE = 16 };
  vlx_text_spend(text, VLX_COST_VALUES, count * graph->class_count / COMPARISONS_PER_VALUE);
  for (int32_t i = 0; i < count; i++) {
    int32_t label = 0;
    while (label < graph->class_count && strcmp(graph->class_names[label], names[i]) != 0) label++;
    if (label == graph->class_count)
      vlx_object_refuse(&text->object, "\"%.200s\" is not one of the model's classes", names[i]);
    labels[i] = label;
  }
  return count;
}

vlx_value vlx_read_center_head(vlx_layer_text *text) {
  vlx_object *object = &text->object;
  vlx_center_head head = {0};
  head.heatmap = required_value(text, "heatmap");
  head.center = required_value(text, "center");
  head.height = required_value(text, "height");
  head.size = required_value(text, "size");
  head.rotation = required_value(text, "rotation");
  head.velocity = vlx_text_value(text, "velocity");
  head.score_threshold = (float)vlx_object_number(object, "score_threshold", 0);
  head.max_boxes = vlx_object_int(object, "max_boxes", 0);
  float range[6];
  const int32_t limits = vlx_object_floats(object, "range", 6, range);
  if (limits != 0 && limits != 6) vlx_object_refuse(object, "\"range\" needs 6 numbers");
  head.range = limits ? range : NULL;
  int32_t labels[VLX_MAX_HEAD_CLASSES];
  const int32_t classes = read_labels(text, labels);
  head.labels = classes ? labels : NULL;
  const int32_t channels = vlx_builder_channels(vlx_text_builder(text), head.heatmap);
  if (classes && channels && classes != channels) {
    vlx_object_refuse(object, "it names %d classes for a heatmap of %d channels", classes,
                      channels);
  }
  return vlx_layer_center_head(vlx_text_builder(text), &head);
}

vlx_value vlx_read_nms(vlx_layer_text *text) {
  static const char *const names[] = {"footprint", "volume", "ignoring_yaw", "center", NULL};
  static const vlx_box_kind kinds[] = {VLX_BOX_FOOTPRINT, VLX_BOX_VOLUME, VLX_BOX_IGNORING_YAW,
                                       VLX_BOX_CENTER};
  vlx_object *object = &text->object;
  vlx_object_require(object, "threshold");
  const vlx_box_kind kind = kinds[vlx_object_choice(object, "by", names, 0)];
  vlx_nms_options options =
      vlx_nms_defaults(kind, (float)vlx_object_number(object, "threshold", 0));
  options.max_candidates = vlx_object_int(object, "max_candidates", 0);
  options.max_kept = vlx_object_int(object, "max_kept", 0);
  const bool by_class = vlx_object_bool(object, "by_class");
  return vlx_layer_nms(vlx_text_builder(text), text->in, &options, by_class);
}
