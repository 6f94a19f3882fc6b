// Reads the keys of one JSON object. Each getter removes its key, so what is left at the end is
// unknown. The first mistake sticks, and later getters give their defaults.
#ifndef VOXLACE_NET_JSON_OBJECT_H
#define VOXLACE_NET_JSON_OBJECT_H

#include "io/json.h"

typedef struct vlx_object {
  json_t *source;  // Keeps every value alive.
  json_t *unread;
  vlx_status status;
} vlx_object;

// `what` names the object in a message. Every open needs a close.
vlx_object vlx_object_open(json_t *json, const char *what);
// Gives the first mistake, or `status`, or refuses a key that nothing has read.
vlx_status vlx_object_close(vlx_object *object, vlx_status status);

// Records a mistake, unless there is one already.
__attribute__((format(printf, 2, 3))) void vlx_object_refuse(vlx_object *object, const char *format,
                                                             ...);
// Records a mistake if the key is absent.
void vlx_object_require(vlx_object *object, const char *key);

// NULL if the key is absent or null.
json_t *vlx_object_take(vlx_object *object, const char *key);

const char *vlx_object_string(vlx_object *object, const char *key, const char *fallback);
bool vlx_object_bool(vlx_object *object, const char *key);
int32_t vlx_object_int(vlx_object *object, const char *key, int32_t fallback);
double vlx_object_number(vlx_object *object, const char *key, double fallback);
// The index of the value in `names`, which ends with NULL.
int vlx_object_choice(vlx_object *object, const char *key, const char *const *names, int fallback);
vlx_axes vlx_object_axes(vlx_object *object, const char *key);

// These take one value, or a list of up to `capacity`, and return the count: 0 for NULL. `key` is
// for the message.
int32_t vlx_json_ints(vlx_object *object, const char *key, const json_t *json, int32_t capacity,
                      int32_t *values);
int32_t vlx_json_strings(vlx_object *object, const char *key, const json_t *json, int32_t capacity,
                         const char **values);
int32_t vlx_object_floats(vlx_object *object, const char *key, int32_t capacity, float *values);

#endif
