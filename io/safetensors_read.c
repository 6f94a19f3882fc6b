#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/context.h"
#include "core/dtype.h"
#include "core/error.h"
#include "core/integer.h"
#include "core/memory.h"
#include "io/file.h"
#include "io/json.h"
#include "io/safetensors.h"

// Where a tensor lies, in bytes from the end of the header.
typedef struct extent {
  const char *name;
  int64_t begin;
  int64_t end;
} extent;

struct vlx_tensor_file {
  vlx_allocator allocator;
  vlx_file file;
  uint64_t data_start;
  json_t *header;  // Owns every string.
  vlx_tensor *tensors;
  int32_t count;
  char path[];
};

static int compare_names(const void *a, const void *b) {
  return strcmp(((const vlx_tensor *)a)->name, ((const vlx_tensor *)b)->name);
}

static int compare_extents(const void *left, const void *right) {
  const extent *a = left;
  const extent *b = right;
  if (a->begin != b->begin) return a->begin < b->begin ? -1 : 1;
  return (a->end > b->end) - (a->end < b->end);
}

static vlx_status refuse_other_format(const vlx_file *file) {
  const char *cause = "it does not start with a length and a JSON object";
  if (vlx_file_starts_with(file, "PK\3\4") || vlx_file_starts_with(file, "\x80\2")) {
    cause =
        "it looks like a PyTorch checkpoint; `python -m voxlace convert` makes safetensors of it";
  } else if (vlx_file_starts_with(file, "version https://git-lfs")) {
    cause = "it is a Git LFS pointer; get the file with `git lfs pull`";
  }
  return VLX_FAIL(VLX_ERROR_FORMAT, "%s is not a safetensors file: %s", file->path, cause);
}

static vlx_status read_header(vlx_tensor_file *self) {
  const vlx_file *file = &self->file;
  uint64_t length = 0;
  char first = 0;
  if (file->bytes > sizeof length) {
    VLX_TRY(vlx_file_read(file, 0, sizeof length, &length));
    VLX_TRY(vlx_file_read(file, sizeof length, 1, &first));
  }
  if (first != '{') return refuse_other_format(file);
  if (length > VLX_MAX_HEADER_BYTES) {
    return VLX_FAIL(VLX_ERROR_RANGE, "%s: its header has %" PRIu64 " bytes; the limit is %d",
                    file->path, length, VLX_MAX_HEADER_BYTES);
  }
  self->data_start = sizeof length + length;
  if (self->data_start > file->bytes) {
    return VLX_FAIL(VLX_ERROR_FORMAT, "%s is cut short: it promises a header of %" PRIu64 " bytes",
                    file->path, length);
  }

  char *text = vlx_allocate(&self->allocator, length);
  if (!text) return VLX_FAIL_IN(VLX_ERROR_MEMORY, "%s", file->path);
  vlx_status status = vlx_file_read(file, sizeof length, length, text);
  if (status == VLX_OK) {
    status = vlx_json_parse(text, length, &self->header);
    if (status != VLX_OK) vlx_error_prefix("%s: in its header", file->path);
  }
  vlx_release(&self->allocator, text);
  return status;
}

static vlx_status check_metadata(json_t *metadata) {
  if (!json_is_object(metadata) && !json_is_null(metadata)) {
    return VLX_FAIL(VLX_ERROR_FORMAT, "its metadata is not an object");
  }
  const char *key = NULL;
  json_t *value = NULL;
  json_object_foreach(metadata, key, value) {
    if (!json_is_string(value)) {
      return VLX_FAIL(VLX_ERROR_FORMAT, "its metadata entry \"%.200s\" is not a string", key);
    }
  }
  return VLX_OK;
}

static vlx_status parse_tensor(json_t *entry, vlx_tensor *tensor, extent *place) {
  const char *type = NULL;
  json_t *shape = NULL;
  json_int_t begin = 0;
  json_int_t end = 0;
  json_error_t error;
  if (json_unpack_ex(entry, &error, 0, "{s:s, s:o, s:[II!]}", "dtype", &type, "shape", &shape,
                     "data_offsets", &begin, &end) != 0) {
    if (json_error_code(&error) == json_error_out_of_memory) return vlx_json_out_of_memory();
    return VLX_FAIL(VLX_ERROR_FORMAT, "it needs a dtype, a shape and two data_offsets (%s)",
                    error.text);
  }
  if (json_array_size(shape) > VLX_MAX_RANK) {
    return VLX_FAIL(VLX_ERROR_RANGE, "it has %zu axes; the limit is %d", json_array_size(shape),
                    VLX_MAX_RANK);
  }
  tensor->type = vlx_safetensors_type(type);
  tensor->rank = json_is_array(shape) ? (int32_t)json_array_size(shape) : -1;
  for (int32_t axis = 0; axis < tensor->rank; axis++) {
    const json_t *size = json_array_get(shape, axis);
    tensor->shape[axis] = json_is_integer(size) ? json_integer_value(size) : -1;
  }
  const int64_t bytes = vlx_tensor_bytes(tensor);
  if (bytes < 0) return VLX_FAIL(VLX_ERROR_FORMAT, "its shape is not a list of possible sizes");
  if (begin < 0 || end < begin || (tensor->type != VLX_OTHER_DTYPE && end - begin != bytes)) {
    return VLX_FAIL(VLX_ERROR_FORMAT,
                    "its data_offsets [%lld, %lld] do not fit its shape and dtype",
                    (long long)begin, (long long)end);
  }
  *place = (extent){.name = tensor->name, .begin = begin, .end = end};
  return VLX_OK;
}

// The format demands that the tensors cover the data exactly.
static vlx_status check_extents(extent *extents, int32_t count, uint64_t data_bytes) {
  qsort(extents, count, sizeof *extents, compare_extents);
  int64_t covered = 0;
  for (int32_t i = 0; i < count; i++) {
    if (extents[i].begin != covered) {
      return VLX_FAIL(VLX_ERROR_FORMAT, "tensor \"%.200s\" %s", extents[i].name,
                      extents[i].begin < covered ? "overlaps another" : "follows unused bytes");
    }
    covered = extents[i].end;
  }
  if ((uint64_t)covered == data_bytes) return VLX_OK;
  return VLX_FAIL(VLX_ERROR_FORMAT, "it is %s: its tensors take %" PRId64 " bytes, not %" PRIu64,
                  (uint64_t)covered > data_bytes ? "cut short" : "too long", covered, data_bytes);
}

static vlx_status parse_entries(vlx_tensor_file *self, extent *extents) {
  const char *name = NULL;
  json_t *entry = NULL;
  json_object_foreach(self->header, name, entry) {
    if (strcmp(name, VLX_METADATA_KEY) == 0) {
      VLX_TRY(check_metadata(entry));
      continue;
    }
    vlx_tensor *tensor = &self->tensors[self->count];
    *tensor = (vlx_tensor){.name = name};
    const vlx_status status = parse_tensor(entry, tensor, &extents[self->count++]);
    if (status != VLX_OK) return VLX_FAIL_IN(status, "tensor \"%.200s\"", name);
  }
  qsort(self->tensors, self->count, sizeof *self->tensors, compare_names);
  return check_extents(extents, self->count, self->file.bytes - self->data_start);
}

static vlx_status list_tensors(vlx_tensor_file *self) {
  const size_t entries = json_object_size(self->header);
  self->tensors = vlx_allocate(&self->allocator, entries * sizeof *self->tensors);
  extent *extents = vlx_allocate(&self->allocator, entries * sizeof *extents);
  const vlx_status status =
      self->tensors && extents ? parse_entries(self, extents) : VLX_ERROR_MEMORY;
  vlx_release(&self->allocator, extents);
  return status == VLX_OK ? VLX_OK : VLX_FAIL_IN(status, "%s", self->path);
}

vlx_status vlx_tensor_file_open(const vlx_context *context, const char *path,
                                vlx_tensor_file **file) {
  VLX_REQUIRE_POINTER(file);
  *file = NULL;
  VLX_REQUIRE_POINTER(context);
  VLX_REQUIRE_POINTER(path);
  const size_t path_bytes = strlen(path) + 1;
  vlx_tensor_file *self = vlx_allocate_zeroed(&context->allocator, sizeof *self + path_bytes);
  if (!self) return VLX_FAIL_IN(VLX_ERROR_MEMORY, "%s", path);
  self->allocator = context->allocator;
  memcpy(self->path, path, path_bytes);

  vlx_status status = vlx_file_open(self->path, &self->file);
  if (status == VLX_OK) status = read_header(self);
  if (status == VLX_OK) status = list_tensors(self);
  if (status == VLX_OK) {
    *file = self;
  } else {
    vlx_tensor_file_close(self);
  }
  return status;
}

void vlx_tensor_file_close(vlx_tensor_file *file) {
  if (!file) return;
  const vlx_allocator allocator = file->allocator;
  vlx_file_close(&file->file);
  json_decref(file->header);
  vlx_release(&allocator, file->tensors);
  vlx_release(&allocator, file);
}

const vlx_tensor *vlx_tensor_file_list(const vlx_tensor_file *file, int32_t *count) {
  if (count) *count = file ? file->count : 0;
  return file ? file->tensors : NULL;
}

const vlx_tensor *vlx_tensor_file_find(const vlx_tensor_file *file, const char *name) {
  if (!file || !name) return NULL;
  const vlx_tensor key = {.name = name};
  return bsearch(&key, file->tensors, file->count, sizeof key, compare_names);
}

const char *vlx_tensor_file_metadata(const vlx_tensor_file *file, const char *key) {
  if (!file || !key) return NULL;
  return json_string_value(json_object_get(json_object_get(file->header, VLX_METADATA_KEY), key));
}

static vlx_status read_as_f32(const vlx_file *file, uint64_t offset, const vlx_tensor *tensor,
                              float *values) {
  char chunk[16384];
  const size_t size = vlx_dtype_size(tensor->type);
  const size_t elements = (size_t)vlx_tensor_elements(tensor);
  for (size_t done = 0; done < elements;) {
    const size_t count = VLX_MIN(elements - done, sizeof chunk / size);
    VLX_TRY(vlx_file_read(file, offset + done * size, count * size, chunk));
    vlx_dtype_to_f32(tensor->type, chunk, count, values + done);
    done += count;
  }
  return VLX_OK;
}

vlx_status vlx_tensor_file_read(const vlx_tensor_file *file, const char *name, vlx_dtype type,
                                void *values) {
  VLX_REQUIRE_POINTER(file);
  VLX_REQUIRE_POINTER(name);
  const vlx_tensor *tensor = vlx_tensor_file_find(file, name);
  if (!tensor) return VLX_FAIL(VLX_ERROR_NOT_FOUND, "%s has no tensor \"%s\"", file->path, name);
  const json_t *entry = json_object_get(file->header, name);
  const char *type_name = json_string_value(json_object_get(entry, "dtype"));
  if (tensor->type == VLX_OTHER_DTYPE) {
    return VLX_FAIL(VLX_ERROR_UNSUPPORTED, "%s: tensor \"%s\" has the unsupported dtype %s",
                    file->path, name, type_name);
  }
  VLX_REQUIRE(type == tensor->type || type == VLX_F32,
              "%s: tensor \"%s\" can be read only as its own dtype, %s, or as F32", file->path,
              name, type_name);
  const size_t bytes = (size_t)vlx_tensor_bytes(tensor);
  if (bytes > 0) VLX_REQUIRE_POINTER(values);
  const uint64_t offset = file->data_start + json_integer_value(json_array_get(
                                                 json_object_get(entry, "data_offsets"), 0));
  return type == tensor->type ? vlx_file_read(&file->file, offset, bytes, values)
                              : read_as_f32(&file->file, offset, tensor, values);
}
