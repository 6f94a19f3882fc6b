#include "net/json/object.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "core/error.h"

vlx_object vlx_object_open(json_t *json, const char *what) {
  if (!json_is_object(json)) {
    return (vlx_object){.status = VLX_FAIL(VLX_ERROR_FORMAT, "%s must be a JSON object", what)};
  }
  vlx_object object = {.source = json_incref(json), .unread = json_copy(json)};
  if (json_object_size(object.unread) != json_object_size(json))
    object.status = vlx_json_out_of_memory();
  json_object_del(object.unread, "comment");
  return object;
}

vlx_status vlx_object_close(vlx_object *object, vlx_status status) {
  if (status == VLX_OK && json_object_size(object->unread) > 0) {
    vlx_object_refuse(object, "unknown key \"%.200s\"",
                      json_object_iter_key(json_object_iter(object->unread)));
  }
  json_decref(object->unread);
  json_decref(object->source);
  return object->status != VLX_OK ? object->status : status;
}

void vlx_object_refuse(vlx_object *object, const char *format, ...) {
  if (object->status != VLX_OK) return;
  char message[512];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  object->status = VLX_FAIL(VLX_ERROR_FORMAT, "%s", message);
}

void vlx_object_require(vlx_object *object, const char *key) {
  const json_t *json = json_object_get(object->source, key);
  if (!json || json_is_null(json)) vlx_object_refuse(object, "\"%s\" is missing", key);
}

json_t *vlx_object_take(vlx_object *object, const char *key) {
  json_t *json = json_object_get(object->unread, key);
  json_object_del(object->unread, key);
  return object->status != VLX_OK || json_is_null(json) ? NULL : json;
}

const char *vlx_object_string(vlx_object *object, const char *key, const char *fallback) {
  vlx_json_strings(object, key, vlx_object_take(object, key), 1, &fallback);
  return fallback;
}

bool vlx_object_bool(vlx_object *object, const char *key) {
  const json_t *json = vlx_object_take(object, key);
  if (json && !json_is_boolean(json))
    vlx_object_refuse(object, "\"%s\" must be true or false", key);
  return json_is_true(json);
}

int32_t vlx_object_int(vlx_object *object, const char *key, int32_t fallback) {
  vlx_json_ints(object, key, vlx_object_take(object, key), 1, &fallback);
  return fallback;
}

double vlx_object_number(vlx_object *object, const char *key, double fallback) {
  const json_t *json = vlx_object_take(object, key);
  if (json && !json_is_number(json)) vlx_object_refuse(object, "\"%s\" must be a number", key);
  return json_is_number(json) ? json_number_value(json) : fallback;
}

int vlx_object_choice(vlx_object *object, const char *key, const char *const *names, int fallback) {
  const char *name = vlx_object_string(object, key, NULL);
  if (!name) return fallback;
  char choices[256] = "";
  for (int i = 0; names[i]; i++) {
    if (strcmp(name, names[i]) == 0) return i;
    const size_t length = strlen(choices);
    snprintf(choices + length, sizeof choices - length, "%s%s", i ? ", " : "", names[i]);
  }
  vlx_object_refuse(object, "\"%s\" is \"%.200s\"; it must be one of %s", key, name, choices);
  return fallback;
}

vlx_axes vlx_object_axes(vlx_object *object, const char *key) {
  vlx_axes axes = {0};
  axes.count = vlx_json_ints(object, key, vlx_object_take(object, key), VLX_MAX_DIMS, axes.values);
  return axes;
}

static const json_t *item_at(const json_t *json, int32_t index) {
  return json_is_array(json) ? json_array_get(json, index) : json;
}

static bool is_int32(const json_t *json) {
  const double value = json_number_value(json);
  return json_is_number(json) && value == floor(value) && value >= INT32_MIN && value <= INT32_MAX;
}

static bool is_string(const json_t *json) { return json_is_string(json); }
static bool is_number(const json_t *json) { return json_is_number(json); }

static int32_t count_items(vlx_object *object, const char *key, const json_t *json,
                           int32_t capacity, bool (*is_item)(const json_t *json),
                           const char *item) {
  if (!json) return 0;
  const size_t count = json_is_array(json) ? json_array_size(json) : 1;
  bool good = count >= 1 && count <= (size_t)capacity;
  for (int32_t i = 0; good && i < (int32_t)count; i++) good = is_item(item_at(json, i));
  if (good) return (int32_t)count;
  if (capacity == 1) vlx_object_refuse(object, "\"%s\" must be %s", key, item);
  vlx_object_refuse(object, "\"%s\" must be %s, or a list of 1 to %d of them", key, item, capacity);
  return 0;
}

int32_t vlx_json_ints(vlx_object *object, const char *key, const json_t *json, int32_t capacity,
                      int32_t *values) {
  const int32_t count = count_items(object, key, json, capacity, is_int32, "a 32-bit integer");
  for (int32_t i = 0; i < count; i++) values[i] = (int32_t)json_number_value(item_at(json, i));
  return count;
}

int32_t vlx_json_strings(vlx_object *object, const char *key, const json_t *json, int32_t capacity,
                         const char **values) {
  const int32_t count = count_items(object, key, json, capacity, is_string, "a string");
  for (int32_t i = 0; i < count; i++) values[i] = json_string_value(item_at(json, i));
  return count;
}

int32_t vlx_object_floats(vlx_object *object, const char *key, int32_t capacity, float *values) {
  const json_t *json = vlx_object_take(object, key);
  const int32_t count = count_items(object, key, json, capacity, is_number, "a number");
  for (int32_t i = 0; i < count; i++) values[i] = (float)json_number_value(item_at(json, i));
  return count;
}
