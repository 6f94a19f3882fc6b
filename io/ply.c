// Stanford's polygon format: a header that lists elements and their properties, and then the
// elements in that order. Only the vertices are read.
#include <inttypes.h>
#include <string.h>

#include "core/integer.h"
#include "io/formats.h"

static const struct {
  const char *name;
  vlx_dtype type;
} types[] = {
    {"char", VLX_I8},     {"uchar", VLX_U8},    {"short", VLX_I16}, {"ushort", VLX_U16},
    {"int", VLX_I32},     {"uint", VLX_U32},    {"float", VLX_F32}, {"double", VLX_F64},
    {"int8", VLX_I8},     {"uint8", VLX_U8},    {"int16", VLX_I16}, {"uint16", VLX_U16},
    {"int32", VLX_I32},   {"uint32", VLX_U32},  {"int64", VLX_I64}, {"uint64", VLX_U64},
    {"float32", VLX_F32}, {"float64", VLX_F64},
};
enum { STANDARD_TYPES = 8 };

const char *vlx_ply_type_name(vlx_dtype type) {
  for (size_t i = 0; i < STANDARD_TYPES; i++) {
    if (types[i].type == type) return types[i].name;
  }
  return NULL;
}

typedef struct header {
  enum { NO_FORMAT, NO_ELEMENT, BEFORE_VERTICES, IN_VERTICES, AFTER_VERTICES } place;
  uint64_t count;     // Of the element at hand.
  uint64_t skipped;   // Lines or bytes before the vertices, but no more than the file's bytes.
  bool more_follows;  // The vertices.
} header;

static bool is(const char *word, const char *expected) {
  return word && strcmp(word, expected) == 0;
}

static vlx_status refuse_line(const vlx_source *source, const char *expected) {
  return VLX_REFUSE(source, VLX_ERROR_FORMAT, "line %" PRIu64 " of its header is not %s",
                    source->lines.number, expected);
}

static void skip(const vlx_source *source, header *state, uint64_t each) {
  const uint64_t most = source->file->bytes;
  state->skipped = VLX_MIN(state->skipped + VLX_MIN(state->count, most) * each, most);
}

static vlx_status read_format(vlx_source *source, header *state, char *rest) {
  const char *format = vlx_next_cell(&rest, ' ');
  source->big_endian = is(format, "binary_big_endian");
  if (is(format, "ascii")) source->text.separator = ' ';
  state->place = NO_ELEMENT;
  return source->text.separator || source->big_endian || is(format, "binary_little_endian")
             ? VLX_OK
             : refuse_line(source, "the format ascii, binary_little_endian or binary_big_endian");
}

static vlx_status read_element(vlx_source *source, header *state, char *rest) {
  const char *name = vlx_next_cell(&rest, ' ');
  if (!vlx_parse_count(vlx_next_cell(&rest, ' '), &state->count)) {
    return refuse_line(source, "an element with a name and a count");
  }
  if (state->place >= IN_VERTICES) {
    state->place = AFTER_VERTICES;
    state->more_follows |= state->count > 0;
  } else if (is(name, "vertex")) {
    state->place = IN_VERTICES;
    source->count = state->count;
  } else {
    state->place = BEFORE_VERTICES;
    if (source->text.separator) skip(source, state, 1);
  }
  return VLX_OK;
}

static vlx_status read_property(vlx_source *source, header *state, char *rest) {
  const bool lines_or_nothing = source->text.separator || state->count == 0;
  if (state->place == AFTER_VERTICES || (state->place == BEFORE_VERTICES && lines_or_nothing)) {
    return VLX_OK;
  }
  const char *type = vlx_next_cell(&rest, ' ');
  const char *name = vlx_next_cell(&rest, ' ');
  if (is(type, "list")) {
    return VLX_REFUSE(source, VLX_ERROR_UNSUPPORTED,
                      "line %" PRIu64
                      " puts a list in or before the vertices; save it as a plain point cloud",
                      source->lines.number);
  }
  for (size_t i = 0; name && i < VLX_LENGTH(types); i++) {
    if (!is(type, types[i].name)) continue;
    if (state->place == IN_VERTICES) return vlx_source_append(source, name, types[i].type);
    skip(source, state, vlx_dtype_size(types[i].type));
    return VLX_OK;
  }
  return refuse_line(source, "a property with a known type and a name");
}

static vlx_status read_header(vlx_source *source, header *state) {
  for (;;) {
    char *line = NULL;
    VLX_TRY(vlx_source_header_line(source, &line));
    const char *keyword = vlx_next_cell(&line, ' ');
    if (is(keyword, "end_header")) return VLX_OK;
    if (is(keyword, "format") && state->place == NO_FORMAT) {
      VLX_TRY(read_format(source, state, line));
    } else if (is(keyword, "element") && state->place > NO_FORMAT) {
      VLX_TRY(read_element(source, state, line));
    } else if (is(keyword, "property") && state->place > NO_ELEMENT) {
      VLX_TRY(read_property(source, state, line));
    } else if (!is(keyword, "comment") && !is(keyword, "obj_info")) {
      return refuse_line(source, "a format, an element, a property or a comment in its place");
    }
  }
}

vlx_status vlx_open_ply(vlx_source *source) {
  char *line = NULL;
  VLX_TRY(vlx_source_header_line(source, &line));
  if (!is(vlx_next_cell(&line, ' '), "ply")) {
    return VLX_REFUSE(source, VLX_ERROR_FORMAT, "it does not start with \"ply\"");
  }
  header state = {0};
  VLX_TRY(read_header(source, &state));
  if (state.place < IN_VERTICES) {
    return VLX_REFUSE(source, VLX_ERROR_FORMAT, "it has no element \"vertex\"");
  }
  source->ends_with_points = !state.more_follows;
  source->start = source->lines.offset + state.skipped;
  for (uint64_t i = 0; source->text.separator && i < state.skipped; i++) {
    VLX_TRY(vlx_lines_next(&source->lines, &line));
    if (!line) break;
  }
  return VLX_OK;
}
