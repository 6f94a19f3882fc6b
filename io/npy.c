// NumPy's format: a magic string, a version, a length, a Python dictionary, and the values.
#include <inttypes.h>
#include <string.h>

#include "core/error.h"
#include "core/integer.h"
#include "io/formats.h"

// NumPy's own limit. A matrix of numbers needs about a hundred.
enum { MAX_HEADER_BYTES = 10000 };

typedef struct header {
  char descr[16];
  bool fortran_order;
  int32_t rank;
  uint64_t shape[2];  // The first two axes.
} header;

// Skips space, and then `token` if that comes next.
static bool accept(const char **at, const char *token) {
  *at += strspn(*at, " \t\r\n");
  const size_t length = strlen(token);
  if (strncmp(*at, token, length) != 0) return false;
  *at += length;
  return true;
}

static bool parse_string(const char **at, char *text, size_t capacity) {
  if (!accept(at, "'") && !accept(at, "\"")) return false;
  const char *end = strchr(*at, (*at)[-1]);
  if (!end || (size_t)(end - *at) >= capacity) return false;
  memcpy(text, *at, end - *at);
  text[end - *at] = '\0';
  *at = end + 1;
  return true;
}

static bool parse_shape(const char **at, header *out) {
  if (!accept(at, "(")) return false;
  for (out->rank = 0; !accept(at, ")"); out->rank++) {
    const size_t digits = strspn(*at, "0123456789");
    if (digits == 0 || digits > 19) return false;
    uint64_t size = 0;
    for (size_t i = 0; i < digits; i++) size = size * 10 + (*(*at)++ - '0');
    if (out->rank < 2) out->shape[out->rank] = size;
    accept(at, "L");  // Python 2's long integers.
    if (!accept(at, ",") && **at != ')') return false;
  }
  return true;
}

static vlx_status parse_header(const char *at, header *out) {
  bool has_descr = false;
  bool has_order = false;
  bool has_shape = false;
  bool valid = accept(&at, "{");
  while (valid && !accept(&at, "}")) {
    char key[16];
    valid = parse_string(&at, key, sizeof key) && accept(&at, ":");
    if (!valid) break;
    if (strcmp(key, "descr") == 0) {
      if (accept(&at, "[")) {
        return VLX_FAIL(VLX_ERROR_UNSUPPORTED,
                        "it is a structured array; save a plain matrix, such as the result of "
                        "numpy.lib.recfunctions.structured_to_unstructured()");
      }
      valid = has_descr = parse_string(&at, out->descr, sizeof out->descr);
    } else if (strcmp(key, "fortran_order") == 0) {
      out->fortran_order = accept(&at, "True");
      valid = has_order = out->fortran_order || accept(&at, "False");
    } else {
      valid = has_shape = strcmp(key, "shape") == 0 && parse_shape(&at, out);
    }
    valid = valid && (accept(&at, ",") || *at == '}');
  }
  if (valid && has_descr && has_order && has_shape) return VLX_OK;
  return VLX_FAIL(VLX_ERROR_FORMAT, "its header is not a descr, a fortran_order and a shape");
}

static const struct {
  const char *code;
  vlx_dtype type;
} types[] = {
    {"f4", VLX_F32}, {"f8", VLX_F64}, {"f2", VLX_F16}, {"i1", VLX_I8},
    {"u1", VLX_U8},  {"i2", VLX_I16}, {"u2", VLX_U16}, {"i4", VLX_I32},
    {"u4", VLX_U32}, {"i8", VLX_I64}, {"u8", VLX_U64},
};

static vlx_status parse_type(const char *descr, vlx_dtype *type) {
  const char *code = descr + (strspn(descr, "<>=|") == 1);
  for (size_t i = 0; i < VLX_LENGTH(types); i++) {
    *type = types[i].type;
    if (strcmp(code, types[i].code) == 0) return VLX_OK;
  }
  return VLX_FAIL(VLX_ERROR_UNSUPPORTED,
                  "its type '%s' is not an integer or a float of up to 64 bits", descr);
}

static vlx_status check_shape(const header *matrix, size_t value_bytes, uint64_t data_bytes) {
  if (matrix->rank != 2) {
    return VLX_FAIL(VLX_ERROR_FORMAT, "its array is %d-dimensional, not a matrix [points, fields]",
                    matrix->rank);
  }
  const uint64_t rows = matrix->shape[0];
  const uint64_t columns = matrix->shape[1];
  if (columns < 1 || columns > VLX_MAX_FIELDS) {
    return VLX_FAIL(VLX_ERROR_RANGE,
                    "its shape is (%" PRIu64 ", %" PRIu64
                    "); it must be [points, fields], with 1 to %d fields",
                    rows, columns, VLX_MAX_FIELDS);
  }
  uint64_t needed = 0;
  const bool overflow = __builtin_mul_overflow(rows, columns * value_bytes, &needed);
  if (!overflow && needed == data_bytes) return VLX_OK;
  return VLX_FAIL(VLX_ERROR_FORMAT,
                  "it is %s: %" PRIu64 " bytes follow a header that promises (%" PRIu64 ", %" PRIu64
                  ") values of '%s'",
                  overflow || needed > data_bytes ? "cut short" : "too long", data_bytes, rows,
                  columns, matrix->descr);
}

static vlx_status read_header(const vlx_file *file, char text[MAX_HEADER_BYTES + 1],
                              uint64_t *data_start) {
  if (!vlx_file_starts_with(file, VLX_NPY_MAGIC)) {
    return VLX_FAIL(VLX_ERROR_FORMAT, "%s is not a NumPy file of one array, as numpy.save() writes",
                    file->path);
  }
  uint64_t offset = sizeof VLX_NPY_MAGIC - 1;
  uint8_t version[2] = {0};
  VLX_TRY(vlx_file_read(file, offset, sizeof version, version));
  offset += sizeof version;
  if (version[0] < 1 || version[0] > 3) {
    return VLX_FAIL(VLX_ERROR_UNSUPPORTED, "%s has NumPy format %d.%d; 1.0 to 3.0 are supported",
                    file->path, version[0], version[1]);
  }
  uint32_t length = 0;
  const size_t length_bytes = version[0] == 1 ? 2 : 4;
  VLX_TRY(vlx_file_read(file, offset, length_bytes, &length));
  offset += length_bytes;
  if (length > MAX_HEADER_BYTES) {
    return VLX_FAIL(VLX_ERROR_RANGE, "%s: its header has %u bytes; the limit is %d", file->path,
                    length, MAX_HEADER_BYTES);
  }
  text[length] = '\0';
  *data_start = offset + length;
  return vlx_file_read(file, offset, length, text);
}

vlx_status vlx_open_npy(vlx_source *source) {
  const vlx_file *file = source->file;
  char text[MAX_HEADER_BYTES + 1];
  VLX_TRY(read_header(file, text, &source->start));
  header matrix = {0};
  vlx_dtype type = VLX_F32;
  vlx_status status = parse_header(text, &matrix);
  if (status == VLX_OK) status = parse_type(matrix.descr, &type);
  const size_t size = vlx_dtype_size(type);
  if (status == VLX_OK) status = check_shape(&matrix, size, file->bytes - source->start);
  if (status != VLX_OK) return VLX_FAIL_IN(status, "%s", file->path);

  source->naming = VLX_BY_ORDER;
  source->big_endian = matrix.descr[0] == '>';
  source->count = matrix.shape[0];
  for (size_t i = 0; i < matrix.shape[1]; i++) VLX_TRY(vlx_source_append(source, "", type));
  if (!matrix.fortran_order) return VLX_OK;

  VLX_TRY(vlx_source_check_size(source));
  for (int32_t i = 0; i < source->column_count; i++) {
    source->columns[i].offset *= source->count;
    source->columns[i].step = size;
  }
  const size_t bytes = source->count * source->row_bytes;
  VLX_TRY(vlx_source_allocate(source, bytes, &source->block));
  return vlx_file_read(file, source->start, bytes, source->block);
}

const char *vlx_npy_type_code(vlx_dtype type) {
  for (size_t i = 0; i < VLX_LENGTH(types); i++) {
    if (types[i].type == type) return types[i].code;
  }
  return NULL;
}
