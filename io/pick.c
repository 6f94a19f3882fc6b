// Decides which column of a file gives each field of a cloud.
#include <math.h>
#include <string.h>

#include "core/integer.h"
#include "io/cloud.h"
#include "io/names.h"

enum { MAX_MAP_BYTES = 4096 };

static const char *const axes[] = {"x", "y", "z"};

// The first of the best matches, or NULL.
static const vlx_source_column *find_column(const vlx_source *source, const char *name,
                                            vlx_match least) {
  const vlx_source_column *found = NULL;
  for (int32_t i = 0; i < source->column_count; i++) {
    const vlx_match match = vlx_name_match(name, source->columns[i].name);
    if (match < least) continue;
    found = &source->columns[i];
    least = match + 1;
  }
  return found;
}

static vlx_status refuse_missing(const vlx_source *source, const char *what, const char *advice) {
  char list[400] = "";
  size_t used = 0;
  for (int32_t i = 0; i < source->column_count && used < sizeof list; i++) {
    used +=
        snprintf(list + used, sizeof list - used, "%s%s", i ? ", " : "", source->columns[i].name);
  }
  return VLX_FAIL(VLX_ERROR_NOT_FOUND, "%s has no %s; it has %s%s%s", source->file->path, what,
                  used ? list : "none", used < sizeof list ? "" : "...", advice);
}

static vlx_pick as_stored(const vlx_source_column *column) {
  return (vlx_pick){
      .name = column->name, .column = column, .type = column->scaled ? VLX_F64 : column->type};
}

vlx_status vlx_pick_all(const vlx_source *source, vlx_picks *picks) {
  const vlx_source_column *position[3] = {0};
  for (size_t axis = 0; source->naming != VLX_BY_ORDER && axis < 3; axis++) {
    position[axis] = find_column(source, axes[axis], VLX_SYNONYM);
    if (!position[axis]) return refuse_missing(source, "x, y, z fields", "");
    picks->fields[picks->count++] = as_stored(position[axis]);
  }
  for (int32_t i = 0; i < source->column_count && picks->count < VLX_MAX_FIELDS; i++) {
    const vlx_source_column *column = &source->columns[i];
    if (column != position[0] && column != position[1] && column != position[2]) {
      picks->fields[picks->count++] = as_stored(column);
    }
  }
  return VLX_OK;
}

// Takes "SIGN number" off the end of `text`, for one of the two `signs`, and returns that or 0.
static char cut_operation(const vlx_source *source, char *text, const char *signs, double *number) {
  for (char *at = text; (at = strpbrk(at, signs)); at++) {
    char *rest = at + 1;
    if (!vlx_parse_number(vlx_next_cell(&rest, ','), source->c_locale, number)) continue;
    const char sign = *at;
    *at = '\0';
    return sign;
  }
  return 0;
}

// A number; or a column's name, then perhaps "*k" or "/k", then perhaps "+c" or "-c".
static vlx_status parse_formula(const vlx_source *source, char *text, vlx_pick *pick) {
  pick->mapped = true;
  pick->factor = pick->divisor = 1;
  double number = 0;
  if (vlx_parse_number(text, source->c_locale, &number)) {
    pick->scaled = true;
    pick->shift = number;
  } else if (!(pick->column = find_column(source, text, VLX_SAME_TEXT))) {
    // The sign in "a*1e-3" or "a*-1" belongs to the factor.
    char scaling = cut_operation(source, text, "*/", &number);
    double shift = 0;
    const char sign = scaling ? (char)0 : cut_operation(source, text, "+-", &shift);
    if (sign) {
      pick->shift = sign == '-' ? -shift : shift;
      scaling = cut_operation(source, text, "*/", &number);
    }
    if (scaling) *(scaling == '*' ? &pick->factor : &pick->divisor) = number;
    pick->scaled = sign || scaling;
    pick->column = find_column(source, text, VLX_SAME_WORD);
    if (!pick->column) {
      char what[2 * VLX_MAX_NAME_BYTES];
      snprintf(what, sizeof what, "field \"%.64s\", which the map names", text);
      return refuse_missing(source, what, "");
    }
  }
  VLX_REQUIRE(isfinite(pick->factor / pick->divisor) && isfinite(pick->shift),
              "the map's numbers for \"%s\" are not finite", pick->name);
  return VLX_OK;
}

static vlx_status parse_map(const vlx_source *source, const char *map, vlx_picks *picks) {
  char text[MAX_MAP_BYTES + 1];
  VLX_REQUIRE(strlen(map) <= MAX_MAP_BYTES, "the map passes the limit of %d bytes", MAX_MAP_BYTES);
  char *rest = memcpy(text, map, strlen(map) + 1);
  for (char *entry = NULL; (entry = vlx_next_cell(&rest, ','));) {
    if (!*entry) continue;
    const char *name = vlx_next_cell(&entry, '=');
    VLX_REQUIRE(entry, "the map's \"%.64s\" is not FIELD=SOURCE", name);
    vlx_pick *pick = picks->fields;
    const vlx_pick *end = pick + picks->count;
    while (pick < end && vlx_name_match(pick->name, name) < VLX_SAME_WORD) pick++;
    if (pick == end) {
      return VLX_FAIL(VLX_ERROR_NOT_FOUND, "the map sets \"%.64s\", which is no field of the model",
                      name);
    }
    VLX_REQUIRE(!pick->mapped, "the map sets \"%.64s\" twice", name);
    VLX_TRY(parse_formula(source, vlx_next_cell(&entry, ','), pick));
  }
  return VLX_OK;
}

static vlx_status find_unmapped(const vlx_source *source, vlx_picks *picks, int32_t index) {
  vlx_pick *pick = &picks->fields[index];
  if (source->naming != VLX_BY_ORDER) pick->column = find_column(source, pick->name, VLX_SYNONYM);
  if (pick->column) return VLX_OK;
  // Text without a header is taken in order only if it has just as many columns.
  pick->guessed = source->naming == VLX_POSITION_ONLY && source->column_count == picks->count;
  if (pick->guessed || (source->naming == VLX_BY_ORDER && index < source->column_count)) {
    pick->column = &source->columns[index];
    return VLX_OK;
  }
  char what[2 * VLX_MAX_NAME_BYTES];
  char advice[4 * VLX_MAX_NAME_BYTES];
  snprintf(what, sizeof what, "field \"%.64s\"", pick->name);
  snprintf(advice, sizeof advice, ". Map one to it, or a constant: %.64s=NAME or %.64s=0",
           pick->name, pick->name);
  return refuse_missing(source, what, advice);
}

static void choose_type(const vlx_source *source, int32_t index, vlx_pick *pick) {
  const vlx_source_column *column = pick->column;
  pick->colour = column && source->naming != VLX_BY_ORDER && vlx_name_is_colour(pick->name);
  const bool exact_in_f32 = column && !column->scaled && !pick->scaled &&
                            (column->type == VLX_F32 || vlx_dtype_size(column->type) <= 2);
  // A position keeps its digits until an origin is subtracted.
  const bool position = index < 3 || vlx_name_is_axis(pick->name) || source->naming == VLX_BY_ORDER;
  pick->type = position && !exact_in_f32 && !pick->colour ? VLX_F64 : VLX_F32;
}

vlx_status vlx_pick_requested(const vlx_source *source, const vlx_cloud_request *request,
                              vlx_picks *picks) {
  picks->count = request->field_count;
  for (int32_t i = 0; i < picks->count; i++) picks->fields[i].name = request->fields[i];
  if (request->map) VLX_TRY(parse_map(source, request->map, picks));
  for (int32_t i = 0; i < picks->count; i++) {
    if (!picks->fields[i].mapped) VLX_TRY(find_unmapped(source, picks, i));
    choose_type(source, i, &picks->fields[i]);
  }
  return VLX_OK;
}
