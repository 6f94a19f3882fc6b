// ASPRS LAS 1.0 to 1.4: a header, variable-length records, and points in one of eleven formats.
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "core/dtype.h"
#include "core/integer.h"
#include "io/formats.h"

// Where things are in the header, in a variable-length record, and in an extra field's description.
enum {
  AT_ENCODING = 6,
  AT_VERSION = 24,
  AT_HEADER_BYTES = 94,
  AT_POINTS_START = 96,
  AT_RECORD_COUNT = 100,
  AT_FORMAT = 104,
  AT_ROW_BYTES = 105,
  AT_LEGACY_COUNT = 107,
  AT_SCALES = 131,
  AT_SHIFTS = 155,
  OLD_HEADER_BYTES = 227,
  AT_EXTENDED_RECORDS = 235,
  AT_EXTENDED_RECORD_COUNT = 243,
  AT_COUNT = 247,
  NEW_HEADER_BYTES = 375,
};
enum { RECORD_USER = 2, RECORD_ID = 18, RECORD_LENGTH = 20, RECORD_BYTES = 54 };
enum {
  EXTRA_TYPE = 2,
  EXTRA_OPTIONS = 3,
  EXTRA_NAME = 4,
  EXTRA_SCALES = 112,
  EXTRA_SHIFTS = 136,
  EXTRA_BYTES = 192,
};
enum { HOLDS_WAVEFORMS = 2, COMPRESSED = 0xc0, MAX_RECORDS = 65536 };
enum { EXTRA_FIELDS_ID = 4, HAS_SCALE = 8, HAS_SHIFT = 16 };

// By format: a point's size, and the offsets of its optional parts.
static const struct {
  uint8_t bytes, time, colour, infrared;
} formats[] = {
    {20, 0, 0, 0},    {28, 20, 0, 0},  {26, 0, 20, 0},   {34, 20, 28, 0},
    {57, 20, 0, 0},   {63, 20, 28, 0}, {30, 22, 0, 0},   {36, 22, 30, 0},
    {38, 22, 30, 36}, {59, 22, 0, 0},  {67, 22, 30, 36},
};
enum { FIRST_NEW_FORMAT = 6 };

// Offsets and masks are for the formats 0 to 5, and then for 6 to 10.
static const struct {
  const char *name;
  vlx_dtype type;
  uint8_t offset[2];
  uint8_t mask[2];
} attributes[] = {
    {"intensity", VLX_U16, {12, 12}, {0, 0}},
    {"return_number", VLX_U8, {14, 14}, {0x07, 0x0f}},
    {"number_of_returns", VLX_U8, {14, 14}, {0x38, 0xf0}},
    {"classification", VLX_U8, {15, 16}, {0x1f, 0}},
    {"user_data", VLX_U8, {17, 17}, {0, 0}},
    {"point_source_id", VLX_U16, {18, 20}, {0, 0}},
};

static uint32_t whole_at(const uint8_t *bytes, size_t offset, vlx_dtype type) {
  return (uint32_t)vlx_dtype_read(type, bytes + offset);
}

static vlx_status add_scaled(vlx_source *source, const char *name, vlx_dtype type, size_t offset,
                             double scale, double shift) {
  if (!isfinite(scale) || scale == 0 || !isfinite(shift)) {
    return VLX_REFUSE(source, VLX_ERROR_FORMAT, "its %s has the scale %g and the offset %g", name,
                      scale, shift);
  }
  VLX_TRY(vlx_source_add(source, name, type, offset));
  vlx_source_column *column = &source->columns[source->column_count - 1];
  column->scaled = scale != 1 || shift != 0;
  column->scale = scale;
  column->shift = shift;
  return VLX_OK;
}

static vlx_status add_standard(vlx_source *source, const uint8_t *header, size_t format) {
  static const char *const axes[] = {"x", "y", "z"};
  static const char *const colours[] = {"red", "green", "blue"};
  for (size_t i = 0; i < 3; i++) {
    VLX_TRY(add_scaled(source, axes[i], VLX_I32, 4 * i,
                       vlx_dtype_read(VLX_F64, header + AT_SCALES + 8 * i),
                       vlx_dtype_read(VLX_F64, header + AT_SHIFTS + 8 * i)));
  }
  const bool is_new = format >= FIRST_NEW_FORMAT;
  for (size_t i = 0; i < VLX_LENGTH(attributes); i++) {
    VLX_TRY(vlx_source_add(source, attributes[i].name, attributes[i].type,
                           attributes[i].offset[is_new]));
    source->columns[source->column_count - 1].mask = attributes[i].mask[is_new];
  }
  VLX_TRY(is_new ? add_scaled(source, "scan_angle", VLX_I16, 18, 0.006, 0)
                 : vlx_source_add(source, "scan_angle", VLX_I8, 16));
  if (formats[format].time)
    VLX_TRY(vlx_source_add(source, "gps_time", VLX_F64, formats[format].time));
  for (size_t i = 0; formats[format].colour && i < 3; i++) {
    VLX_TRY(vlx_source_add(source, colours[i], VLX_U16, formats[format].colour + 2 * i));
  }
  return formats[format].infrared ? vlx_source_add(source, "nir", VLX_U16, formats[format].infrared)
                                  : VLX_OK;
}

// Moves `*offset` past the field. One that cannot be placed ends the extra fields: the rest of the
// point is sound without them.
static vlx_status add_extra(vlx_source *source, const uint8_t *extra, size_t *offset) {
  static const vlx_dtype types[] = {VLX_U8,  VLX_I8,  VLX_U16, VLX_I16, VLX_U32,
                                    VLX_I32, VLX_U64, VLX_I64, VLX_F32, VLX_F64};
  const size_t code = extra[EXTRA_TYPE];
  const uint8_t options = extra[EXTRA_OPTIONS];
  if (code == 0 || code > 3 * VLX_LENGTH(types)) {
    *offset += code == 0 ? options : source->row_bytes;  // Without a type, that is its size.
    return VLX_OK;
  }
  // The second and third tens of codes are pairs and triples.
  const vlx_dtype type = types[(code - 1) % VLX_LENGTH(types)];
  for (size_t i = 0; i <= (code - 1) / VLX_LENGTH(types); i++) {
    const size_t start = *offset;
    *offset += vlx_dtype_size(type);
    if (*offset > source->row_bytes) break;
    char name[VLX_MAX_NAME_BYTES];
    const int length = snprintf(name, sizeof name, "%.32s", (const char *)extra + EXTRA_NAME);
    if (i > 0) snprintf(name + length, sizeof name - length, "_%d", (int)i);
    const double scale = vlx_dtype_read(VLX_F64, extra + EXTRA_SCALES + 8 * i);
    const double shift = vlx_dtype_read(VLX_F64, extra + EXTRA_SHIFTS + 8 * i);
    VLX_TRY(add_scaled(source, name, type, start, options & HAS_SCALE && scale != 0 ? scale : 1,
                       options & HAS_SHIFT ? shift : 0));
  }
  return VLX_OK;
}

static vlx_status add_extras(vlx_source *source, const uint8_t *header, size_t offset) {
  uint64_t at = whole_at(header, AT_HEADER_BYTES, VLX_U16);
  const uint32_t count = VLX_MIN(whole_at(header, AT_RECORD_COUNT, VLX_U32), MAX_RECORDS);
  for (uint32_t i = 0; i < count && at + RECORD_BYTES <= source->start; i++) {
    uint8_t record[RECORD_BYTES];
    VLX_TRY(vlx_file_read(source->file, at, sizeof record, record));
    uint64_t next = at + sizeof record;
    at = next + whole_at(record, RECORD_LENGTH, VLX_U16);
    if (memcmp(record + RECORD_USER, "LASF_Spec", sizeof "LASF_Spec") != 0 ||
        whole_at(record, RECORD_ID, VLX_U16) != EXTRA_FIELDS_ID) {
      continue;
    }
    for (; next + EXTRA_BYTES <= at; next += EXTRA_BYTES) {
      uint8_t extra[EXTRA_BYTES];
      VLX_TRY(vlx_file_read(source->file, next, sizeof extra, extra));
      VLX_TRY(add_extra(source, extra, &offset));
    }
    break;
  }
  return VLX_OK;
}

static vlx_status read_header(vlx_source *source, uint8_t header[NEW_HEADER_BYTES]) {
  if (!vlx_file_starts_with(source->file, "LASF")) {
    return VLX_REFUSE(source, VLX_ERROR_FORMAT, "it does not start with \"LASF\"");
  }
  VLX_TRY(vlx_file_read(source->file, 0, OLD_HEADER_BYTES, header));
  if (header[AT_FORMAT] & COMPRESSED) return vlx_open_laz(source);
  const uint8_t *version = header + AT_VERSION;
  if (version[0] != 1 || version[1] > 4 || header[AT_FORMAT] >= VLX_LENGTH(formats)) {
    return VLX_REFUSE(source, VLX_ERROR_UNSUPPORTED,
                      "it is LAS %d.%d with point format %d; 1.0 to 1.4 and 0 to 10 are supported",
                      version[0], version[1], header[AT_FORMAT]);
  }
  const size_t bytes = version[1] == 4 ? NEW_HEADER_BYTES : OLD_HEADER_BYTES;
  source->start = whole_at(header, AT_POINTS_START, VLX_U32);
  if (source->start < bytes) {
    return VLX_REFUSE(source, VLX_ERROR_FORMAT, "its points start inside its header");
  }
  return vlx_file_read(source->file, 0, bytes, header);
}

vlx_status vlx_open_las(vlx_source *source) {
  uint8_t header[NEW_HEADER_BYTES] = {0};
  VLX_TRY(read_header(source, header));
  const size_t format = header[AT_FORMAT];
  source->row_bytes = whole_at(header, AT_ROW_BYTES, VLX_U16);
  if (source->row_bytes < formats[format].bytes) {
    return VLX_REFUSE(source, VLX_ERROR_FORMAT, "its points have %zu bytes; format %zu needs %d",
                      source->row_bytes, format, formats[format].bytes);
  }
  memcpy(&source->count, header + AT_COUNT, sizeof source->count);
  if (source->count == 0) source->count = whole_at(header, AT_LEGACY_COUNT, VLX_U32);
  source->ends_with_points = whole_at(header, AT_EXTENDED_RECORD_COUNT, VLX_U32) == 0 &&
                             !(header[AT_ENCODING] & HOLDS_WAVEFORMS);
  if (source->count == 0 && source->ends_with_points &&
      source->start + source->row_bytes <= source->file->bytes) {
    return VLX_REFUSE(source, VLX_ERROR_FORMAT,
                      "its header counts no points, but some follow; its writer did not finish");
  }
  uint64_t end = 0;
  memcpy(&end, header + AT_EXTENDED_RECORDS, sizeof end);
  if (!source->ends_with_points && end >= source->start &&
      source->count > (end - source->start) / source->row_bytes) {
    return VLX_REFUSE(source, VLX_ERROR_FORMAT,
                      "its header promises %" PRIu64 " points, but other records start among them",
                      source->count);
  }
  // A header that was saved on its own keeps its count.
  if (source->count > 0 && source->start == source->file->bytes) {
    source->count = 0;
    source->note = "its header counts points, but the file ends before the first";
  }
  VLX_TRY(add_standard(source, header, format));
  return add_extras(source, header, formats[format].bytes);
}

vlx_status vlx_open_laz(vlx_source *source) {
  return VLX_REFUSE(source, VLX_ERROR_UNSUPPORTED,
                    "it is compressed (LAZ). Unpack it first, with `laszip -i IN.laz -o OUT.las` "
                    "or `pdal translate IN.laz OUT.las`");
}
