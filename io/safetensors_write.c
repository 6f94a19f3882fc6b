#include <errno.h>
#include <string.h>

#include "core/error.h"
#include "core/integer.h"
#include "io/file.h"
#include "io/json.h"
#include "io/safetensors.h"

// With the header padded to this size and the widest types first, every tensor is aligned.
enum { WIDEST_TYPE = 8 };

typedef struct contents {
  const vlx_tensor *tensors;
  int32_t count;
  json_t *header;
  size_t header_bytes;
} contents;

static vlx_status check_tensor(const vlx_tensor *tensor) {
  VLX_REQUIRE(tensor->name, "a tensor has no name");
  VLX_REQUIRE(strcmp(tensor->name, VLX_METADATA_KEY) != 0, "the name \"%s\" is reserved",
              tensor->name);
  VLX_REQUIRE(vlx_safetensors_type_name(tensor->type), "tensor \"%s\" has an invalid type",
              tensor->name);
  const int64_t bytes = vlx_tensor_bytes(tensor);
  VLX_REQUIRE(bytes >= 0, "tensor \"%s\" has an invalid shape", tensor->name);
  VLX_REQUIRE(tensor->data || bytes == 0, "tensor \"%s\" has no data", tensor->name);
  return VLX_OK;
}

// Takes `value`, which is NULL if jansson could not make it. Only errno tells why.
static vlx_status add_entry(json_t *object, const char *key, json_t *value) {
  const size_t before = json_object_size(object);
  const bool added = json_object_set_new(object, key, value) == 0;
  if (!added && errno == ENOMEM) return vlx_json_out_of_memory();
  VLX_REQUIRE(added, "the entry \"%s\" is not UTF-8", key);
  VLX_REQUIRE(json_object_size(object) > before, "the name \"%s\" is given twice", key);
  return VLX_OK;
}

static vlx_status add_metadata(json_t *header, const vlx_metadata *metadata, int32_t count) {
  if (count == 0) return VLX_OK;
  json_t *entries = json_object();
  VLX_TRY(add_entry(header, VLX_METADATA_KEY, entries));
  for (int32_t i = 0; i < count; i++) {
    VLX_REQUIRE(metadata[i].key && metadata[i].value, "metadata entry %d holds NULL", i);
    VLX_TRY(add_entry(entries, metadata[i].key, json_string(metadata[i].value)));
  }
  return VLX_OK;
}

static vlx_status add_tensor(json_t *header, const vlx_tensor *tensor, int64_t *offset) {
  const int64_t begin = *offset;
  VLX_REQUIRE(!__builtin_add_overflow(begin, vlx_tensor_bytes(tensor), offset),
              "the tensors are too large");
  json_t *shape = json_array();
  for (int32_t axis = 0; axis < tensor->rank; axis++) {
    if (json_array_append_new(shape, json_integer(tensor->shape[axis])) != 0) {
      json_decref(shape);
      return vlx_json_out_of_memory();
    }
  }
  return add_entry(
      header, tensor->name,
      json_pack("{s:s, s:o, s:[II]}", "dtype", vlx_safetensors_type_name(tensor->type), "shape",
                shape, "data_offsets", (json_int_t)begin, (json_int_t)*offset));
}

static vlx_status fill_header(contents *self, const vlx_metadata *metadata, int32_t count) {
  // As the reader counts them: a tensor has an entry, three keys, two offsets and a shape.
  int64_t values = 1L + count;
  for (int32_t i = 0; i < self->count; i++) {
    VLX_TRY(check_tensor(&self->tensors[i]));
    values += 6 + VLX_MAX(self->tensors[i].rank, 1);
  }
  if (values > VLX_MAX_JSON_VALUES) {
    return VLX_FAIL(VLX_ERROR_RANGE, "the header passes the limit of %d values",
                    VLX_MAX_JSON_VALUES);
  }
  errno = 0;  // See add_entry().
  VLX_TRY(add_metadata(self->header, metadata, count));
  int64_t offset = 0;
  for (size_t size = WIDEST_TYPE; size > 0; size /= 2) {
    for (int32_t i = 0; i < self->count; i++) {
      const vlx_tensor *tensor = &self->tensors[i];
      if (vlx_dtype_size(tensor->type) == size) VLX_TRY(add_tensor(self->header, tensor, &offset));
    }
  }
  self->header_bytes = json_dumpb(self->header, NULL, 0, JSON_COMPACT);
  if (self->header_bytes == 0) return vlx_json_out_of_memory();
  if (self->header_bytes > VLX_MAX_HEADER_BYTES) {
    return VLX_FAIL(VLX_ERROR_RANGE, "the header has %zu bytes; the limit is %d",
                    self->header_bytes, VLX_MAX_HEADER_BYTES);
  }
  return VLX_OK;
}

static bool write_contents(FILE *stream, const void *job) {
  const contents *self = job;
  const int64_t length = vlx_round_up((int64_t)self->header_bytes, WIDEST_TYPE);
  if (fwrite(&length, sizeof length, 1, stream) != 1 ||
      json_dumpf(self->header, stream, JSON_COMPACT) != 0 ||
      fprintf(stream, "%*s", (int)(length - self->header_bytes), "") < 0) {
    return false;
  }
  for (size_t size = WIDEST_TYPE; size > 0; size /= 2) {
    for (int32_t i = 0; i < self->count; i++) {
      const vlx_tensor *tensor = &self->tensors[i];
      const size_t bytes = (size_t)vlx_tensor_bytes(tensor);
      if (vlx_dtype_size(tensor->type) != size || bytes == 0) continue;
      if (fwrite(tensor->data, bytes, 1, stream) != 1) return false;
    }
  }
  return true;
}

vlx_status vlx_tensor_file_write(const char *path, const vlx_tensor *tensors, int32_t tensor_count,
                                 const vlx_metadata *metadata, int32_t metadata_count) {
  VLX_REQUIRE_POINTER(path);
  VLX_REQUIRE(tensor_count >= 0 && metadata_count >= 0, "%s: a count is negative", __func__);
  if (tensor_count > 0) VLX_REQUIRE_POINTER(tensors);
  if (metadata_count > 0) VLX_REQUIRE_POINTER(metadata);
  contents self = {.tensors = tensors, .count = tensor_count, .header = json_object()};
  if (!self.header) return VLX_FAIL(VLX_ERROR_MEMORY, "cannot write %s: out of memory", path);
  vlx_status status = fill_header(&self, metadata, metadata_count);
  status = status == VLX_OK ? vlx_file_replace(path, write_contents, &self)
                            : VLX_FAIL_IN(status, "cannot write %s", path);
  json_decref(self.header);
  return status;
}
