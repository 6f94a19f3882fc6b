// The Point Cloud Library's format: lines of keywords, and then text, rows, or fields one after
// another under LZF.
#include <inttypes.h>
#include <liblzf/lzf.h>
#include <string.h>

#include "core/integer.h"
#include "core/memory.h"
#include "io/formats.h"

enum { FIELDS, SIZE, TYPE, COUNT, WIDTH, HEIGHT, POINTS, DATA, KEYWORDS };
static const char *const keywords[KEYWORDS] = {"FIELDS", "SIZE",   "TYPE",   "COUNT",
                                               "WIDTH",  "HEIGHT", "POINTS", "DATA"};

typedef struct field {
  size_t offset;
  size_t bytes;
  int32_t end_column;
  bool padding;
} field;

typedef struct header {
  char *values[KEYWORDS];  // What follows each keyword, or NULL.
  char text[KEYWORDS][VLX_MAX_LINE_BYTES];
  int32_t field_count;
  field fields[VLX_MAX_COLUMNS];
} header;

static vlx_status read_lines(vlx_source *source, header *head) {
  while (!head->values[DATA]) {
    char *line = NULL;
    VLX_TRY(vlx_source_header_line(source, &line));
    const char *word = vlx_next_cell(&line, ' ');
    if (*word == '#' || strcmp(word, "VERSION") == 0 || strcmp(word, "VIEWPOINT") == 0) continue;
    int key = 0;
    while (key < KEYWORDS && strcmp(word, keywords[key]) != 0) key++;
    if (key == KEYWORDS) {
      return VLX_REFUSE(source, VLX_ERROR_FORMAT, "line %" PRIu64 " has no keyword of a PCD header",
                        source->lines.number);
    }
    snprintf(head->text[key], sizeof head->text[key], "%s", line ? line : "");
    head->values[key] = head->text[key];
  }
  return VLX_OK;
}

static char *next_value(header *head, int key) { return vlx_next_cell(&head->values[key], ' '); }

static bool parse_type(const char *letter, const char *size, vlx_dtype *type) {
  if (!letter || !size || strlen(letter) != 1 || strlen(size) != 1) return false;
  static const struct {
    char code[3];
    vlx_dtype type;
  } types[] = {
      {"F4", VLX_F32}, {"F8", VLX_F64}, {"I1", VLX_I8},  {"U1", VLX_U8},  {"I2", VLX_I16},
      {"U2", VLX_U16}, {"I4", VLX_I32}, {"U4", VLX_U32}, {"I8", VLX_I64}, {"U8", VLX_U64},
  };
  for (size_t i = 0; i < VLX_LENGTH(types); i++) {
    *type = types[i].type;
    if (*letter == types[i].code[0] && *size == types[i].code[1]) return true;
  }
  return false;
}

// The values after a field's first are NAME_1, NAME_2 and so on.
static vlx_status add_field(vlx_source *source, header *head, const char *name, bool has_counts) {
  vlx_dtype type = VLX_F32;
  uint64_t count = 1;
  if (!parse_type(next_value(head, TYPE), next_value(head, SIZE), &type) ||
      (has_counts && !vlx_parse_count(next_value(head, COUNT), &count))) {
    return VLX_REFUSE(source, VLX_ERROR_FORMAT,
                      "its field \"%.40s\" has no valid TYPE, SIZE and COUNT", name);
  }
  if (count > VLX_MAX_COLUMNS || head->field_count == VLX_MAX_COLUMNS) {
    return VLX_REFUSE(source, VLX_ERROR_RANGE, "a point's values pass the limit of %d",
                      VLX_MAX_COLUMNS);
  }
  field *added = &head->fields[head->field_count++];
  *added = (field){.offset = source->row_bytes, .padding = strcmp(name, "_") == 0};
  for (uint64_t i = 0; i < count; i++) {
    char numbered[VLX_MAX_NAME_BYTES];
    if (i > 0) snprintf(numbered, sizeof numbered, "%.50s_%d", name, (int)i);
    VLX_TRY(vlx_source_append(source, added->padding ? NULL : i > 0 ? numbered : name, type));
  }
  added->bytes = source->row_bytes - added->offset;
  added->end_column = source->column_count;
  return VLX_OK;
}

static vlx_status read_fields(vlx_source *source, header *head) {
  const bool has_counts = head->values[COUNT] != NULL;
  for (const char *name = NULL; (name = next_value(head, FIELDS));) {
    VLX_TRY(add_field(source, head, name, has_counts));
  }
  if (!next_value(head, SIZE) && !next_value(head, TYPE) && !next_value(head, COUNT)) return VLX_OK;
  return VLX_REFUSE(source, VLX_ERROR_FORMAT, "its SIZE, TYPE or COUNT is longer than its FIELDS");
}

static vlx_status read_count(vlx_source *source, header *head) {
  uint64_t width = 0;
  uint64_t height = 1;
  const bool has_width = head->values[WIDTH] != NULL;
  const bool has_points = head->values[POINTS] != NULL;
  if ((!has_width && !has_points) ||
      (has_width && !vlx_parse_count(next_value(head, WIDTH), &width)) ||
      (head->values[HEIGHT] && !vlx_parse_count(next_value(head, HEIGHT), &height)) ||
      (has_points && !vlx_parse_count(next_value(head, POINTS), &source->count))) {
    return VLX_REFUSE(source, VLX_ERROR_FORMAT, "it has no valid WIDTH, HEIGHT and POINTS");
  }
  uint64_t cells = 0;
  if (__builtin_mul_overflow(width, height, &cells)) cells = UINT64_MAX;
  if (!has_points) source->count = cells;
  if (!has_width || cells == source->count) return VLX_OK;
  return VLX_REFUSE(source, VLX_ERROR_FORMAT,
                    "its WIDTH and HEIGHT make %" PRIu64 " points, but its POINTS is %" PRIu64,
                    cells, source->count);
}

// Places the columns in a block of fields, and returns the bytes that a point has in it.
static size_t place_columns(vlx_source *source, const header *head, bool with_padding) {
  size_t before = 0;
  int32_t next = 0;
  for (const field *each = head->fields; each < head->fields + head->field_count; each++) {
    for (; next < each->end_column; next++) {
      vlx_source_column *column = &source->columns[next];
      column->offset += before * source->count - each->offset;
      column->step = each->bytes;
    }
    if (with_padding || !each->padding) before += each->bytes;
  }
  return before;
}

// Whether the LZF stream at `start` makes `whole` bytes. A few bytes can promise 88 times as many,
// so this comes before any memory is taken. Each item starts with a byte: under 32, the number of
// literal bytes less one; otherwise three bits of a copy's length less two, where 7 adds a byte.
static vlx_status check_lzf(const vlx_source *source, uint64_t start, uint32_t packed,
                            uint32_t whole) {
  uint8_t bytes[1 << 14];
  uint64_t made = 0;
  uint64_t done = 0;
  while (done < packed) {
    const size_t count = VLX_MIN(packed - done, sizeof bytes);
    VLX_TRY(vlx_file_read(source->file, start + done, count, bytes));
    size_t at = 0;
    do {
      const int length = bytes[at] >> 5;
      const int more = length == 7 && at + 1 < count ? bytes[at + 1] : 0;
      made += length == 0 ? bytes[at] + 1 : length + 2 + more;
      at += length == 0 ? bytes[at] + 2 : 2 + (length == 7);
    } while (at + 1 < count);
    done += at;
  }
  if (made == whole && done == packed) return VLX_OK;
  return VLX_REFUSE(source, VLX_ERROR_FORMAT,
                    "its compressed data is damaged: it promises %u bytes, and makes %" PRIu64,
                    whole, made);
}

static vlx_status unpack(vlx_source *source, const header *head) {
  uint32_t sizes[2] = {0};
  VLX_TRY(vlx_file_read(source->file, source->start, sizeof sizes, sizes));
  const uint32_t packed = sizes[0];
  const uint32_t whole = sizes[1];
  const uint64_t start = source->start + sizeof sizes;
  if (packed > source->file->bytes - start) {
    return VLX_REFUSE(source, VLX_ERROR_FORMAT,
                      "it is cut short: it promises %u compressed bytes that unpack to %u", packed,
                      whole);
  }
  // The library leaves padding out of the block, and other writers keep it.
  const size_t point_bytes =
      place_columns(source, head, whole == source->count * source->row_bytes);
  if (whole == 0 || whole % source->count != 0 || whole / source->count != point_bytes) {
    return VLX_REFUSE(source, VLX_ERROR_FORMAT,
                      "its data unpacks to %u bytes, which are not %" PRIu64 " points of %zu",
                      whole, source->count, point_bytes);
  }
  VLX_TRY(check_lzf(source, start, packed, whole));
  char *input = NULL;
  VLX_TRY(vlx_source_allocate(source, whole, &source->block));
  VLX_TRY(vlx_source_allocate(source, packed, &input));
  vlx_status status = vlx_file_read(source->file, start, packed, input);
  if (status == VLX_OK && lzf_decompress(input, packed, source->block, whole) != whole) {
    status = VLX_REFUSE(source, VLX_ERROR_FORMAT, "its compressed data is damaged");
  }
  vlx_release(source->allocator, input);
  return status;
}

static vlx_status describe(vlx_source *source, header *head) {
  VLX_TRY(read_lines(source, head));
  source->start = source->lines.offset;
  const char *data = next_value(head, DATA);
  if (!data) data = "";
  const bool compressed = strcmp(data, "binary_compressed") == 0;
  if (strcmp(data, "ascii") == 0) {
    source->text.separator = ' ';
  } else if (!compressed && strcmp(data, "binary") != 0) {
    return VLX_REFUSE(source, VLX_ERROR_FORMAT,
                      "its DATA is not ascii, binary or binary_compressed");
  }
  VLX_TRY(read_fields(source, head));
  VLX_TRY(read_count(source, head));
  VLX_TRY(vlx_source_check_count(source));
  source->ends_with_points = source->text.separator != 0;  // The library pads its binary files.
  return compressed && source->count > 0 ? unpack(source, head) : VLX_OK;
}

vlx_status vlx_open_pcd(vlx_source *source) {
  header *head = vlx_allocate_zeroed(source->allocator, sizeof *head);
  if (!head) return VLX_FAIL_IN(VLX_ERROR_MEMORY, "%s", source->file->path);
  const vlx_status status = describe(source, head);
  vlx_release(source->allocator, head);
  return status;
}
