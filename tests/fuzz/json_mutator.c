// Most changes to the bytes of JSON only test jansson. These change its values, and graft parts of
// one input onto another. What follows the JSON in an input stays.
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "tests/fuzz/harness.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);
size_t LLVMFuzzerCustomCrossOver(const uint8_t *data, size_t size, const uint8_t *other,
                                 size_t other_size, uint8_t *out, size_t max_size, unsigned seed);

// A value, and where it is: under `key` or, without one, at `index`.
typedef struct place {
  json_t *parent;
  const char *key;
  size_t index;
  json_t *value;
} place;

typedef struct search {
  unsigned *seed;
  const place *like;  // If not NULL, only places in the same kind of parent count.
  int seen;
  place found;
} search;

static int below(unsigned *seed, int bound) { return rand_r(seed) % bound; }

static void visit(search *self, place here) {
  if (here.parent && (!self->like || !here.key == !self->like->key) &&
      below(self->seed, ++self->seen) == 0) {
    self->found = here;
  }
  const char *key = NULL;
  size_t index = 0;
  json_t *value = NULL;
  json_object_foreach(here.value, key, value) visit(self, (place){here.value, key, 0, value});
  json_array_foreach(here.value, index, value) visit(self, (place){here.value, NULL, index, value});
}

// Its parent is NULL if there is none.
static place any_place(json_t *root, const place *like, unsigned *seed) {
  search self = {.like = like};
  self.seed = seed;
  visit(&self, (place){.value = root});
  return self.found;
}

static void replace(place at, json_t *value) {
  json_object_set_new(at.parent, at.key, json_incref(value));
  json_array_set_new(at.parent, at.index, value);
}

static json_t *any_number(unsigned *seed) {
  static const double reals[] = {0.5, 0.01, -0.5, 1e-45, 1e-9, 1e9, 3e38, -3e38, 1e300};
  const int kind = below(seed, 8);
  if (kind == 0) return json_real(reals[below(seed, sizeof reals / sizeof *reals)]);
  if (kind > 2) return json_integer(below(seed, 9));
  const json_int_t edge = (1LL << below(seed, kind == 1 ? 63 : 33)) + below(seed, 3) - 1;
  return json_integer(below(seed, 6) ? edge : -edge);
}

static void change(json_t *root, json_t *donor, unsigned *seed) {
  const place at = any_place(root, NULL, seed);
  const place from = any_place(donor, &at, seed);
  if (!at.parent || !from.parent) return;
  const int kind = below(seed, 8);
  if (kind == 0) {
    json_object_del(at.parent, at.key);
    json_array_remove(at.parent, at.index);
  } else if (kind < 5 && json_is_number(at.value)) {
    replace(at, any_number(seed));
  } else if (kind < 4) {
    const json_t *namesake = json_object_get(from.parent, at.key);
    replace(at, json_deep_copy(namesake ? namesake : from.value));
  } else if (at.key) {
    json_object_set_new(at.parent, from.key, json_deep_copy(from.value));
  } else {
    json_array_insert_new(at.parent, at.index + kind % 2, json_deep_copy(from.value));
  }
}

static json_t *parse(const uint8_t *data, size_t size, size_t *end) {
  json_error_t error;
  json_t *root = json_loadb((const char *)data, size, JSON_DISABLE_EOF_CHECK, &error);
  *end = error.position;
  return root;
}

// `out` may be `data`. Returns 0 if an input is not JSON, or the result is too long.
size_t LLVMFuzzerCustomCrossOver(const uint8_t *data, size_t size, const uint8_t *other,
                                 size_t other_size, uint8_t *out, size_t max_size, unsigned seed) {
  size_t end = 0;
  json_t *donor = parse(other, other_size, &end);
  json_t *root = parse(data, size, &end);
  size_t written = 0;
  if (root && donor) {
    change(root, donor, &seed);
    const size_t length = json_dumpb(root, NULL, 0, JSON_COMPACT);
    if (length + size - end <= max_size) {
      memmove(out + length, data + end, size - end);
      written = json_dumpb(root, (char *)out, length, JSON_COMPACT) + size - end;
    }
  }
  json_decref(root);
  json_decref(donor);
  return written;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed) {
  const size_t changed =
      below(&seed, 4) ? LLVMFuzzerCustomCrossOver(data, size, data, size, data, max_size, seed) : 0;
  return changed ? changed : LLVMFuzzerMutate(data, size, max_size);
}
