#include "coords/key.h"

#include <stdio.h>
#include <string.h>

#include "core/axes.h"
#include "core/error.h"
#include "core/integer.h"

vlx_status vlx_key_make(int32_t dims, const int32_t *tensor_stride, const char *id, vlx_key *key) {
  VLX_REQUIRE_POINTER(key);
  VLX_TRY(vlx_check_dims(dims));
  vlx_key made = {.dims = dims};
  for (int32_t axis = 0; axis < dims; axis++) {
    made.tensor_stride[axis] = tensor_stride ? tensor_stride[axis] : 1;
    VLX_REQUIRE(made.tensor_stride[axis] >= 1,
                "the tensor stride of axis %d is %d; it must be at least 1", axis,
                made.tensor_stride[axis]);
  }
  if (id) {
    const size_t length = strnlen(id, sizeof made.id);
    VLX_REQUIRE(length <= VLX_MAX_ID_LENGTH, "a key's id is longer than %d bytes",
                VLX_MAX_ID_LENGTH);
    memcpy(made.id, id, length);
  }
  *key = made;
  return VLX_OK;
}

vlx_status vlx_key_normalize(const vlx_key *key, vlx_key *normal) {
  VLX_REQUIRE(key, "the key is NULL");
  return vlx_key_make(key->dims, key->tensor_stride, key->id, normal);
}

int vlx_key_compare(const vlx_key *a, const vlx_key *b) {
  if (!a || !b) return !b - !a;
  if (a->dims != b->dims) return a->dims < b->dims ? -1 : 1;
  for (int32_t axis = 0; axis < VLX_MIN(a->dims, VLX_MAX_DIMS); axis++) {
    const int32_t first = a->tensor_stride[axis];
    const int32_t second = b->tensor_stride[axis];
    if (first != second) return first < second ? -1 : 1;
  }
  return strncmp(a->id, b->id, sizeof a->id);
}

const char *vlx_key_print(const vlx_key *key, char text[VLX_KEY_TEXT_BYTES]) {
  if (!key || !text) return "(NULL)";
  int length = snprintf(text, VLX_KEY_TEXT_BYTES, "([");
  for (int32_t axis = 0; axis < VLX_MIN(key->dims, VLX_MAX_DIMS); axis++) {
    length += snprintf(text + length, VLX_KEY_TEXT_BYTES - length, "%s%d", axis ? ", " : "",
                       key->tensor_stride[axis]);
  }
  snprintf(text + length, VLX_KEY_TEXT_BYTES - length, "], \"%.*s\")", VLX_MAX_ID_LENGTH, key->id);
  return text;
}

void vlx_key_renumber(vlx_key *key, uint32_t number) {
  char ending[sizeof "#4294967295"];
  const size_t ending_length = (size_t)snprintf(ending, sizeof ending, "#%u", number);
  const char *mark = strrchr(key->id, '#');
  const bool numbered = mark && mark[1] && mark[1 + strspn(mark + 1, "0123456789")] == '\0';
  const size_t stem = numbered ? (size_t)(mark - key->id) : strlen(key->id);
  const size_t kept = VLX_MIN(stem, VLX_MAX_ID_LENGTH - ending_length);
  memset(key->id + kept, 0, sizeof key->id - kept);
  memcpy(key->id + kept, ending, ending_length);
}
