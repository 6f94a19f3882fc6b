#include "io/json.h"

#include <errno.h>

#include "core/error.h"

vlx_status vlx_json_out_of_memory(void) {
  return VLX_FAIL(VLX_ERROR_MEMORY, "out of memory for JSON");
}

// Every value but the outermost follows a comma or an opening bracket.
static vlx_status check_limits(const char *text, size_t bytes) {
  int32_t values = 0;
  int64_t depth = 0;
  bool in_string = false;
  for (size_t i = 0; i < bytes; i++) {
    const char letter = text[i];
    in_string ^= letter == '"';
    if (in_string) {
      i += letter == '\\';
      continue;
    }
    const bool opens = letter == '[' || letter == '{';
    depth += opens - (letter == ']' || letter == '}');
    values += opens || letter == ',';
    if (depth > VLX_MAX_JSON_DEPTH) {
      return VLX_FAIL(VLX_ERROR_RANGE, "its JSON nests deeper than the limit of %d",
                      VLX_MAX_JSON_DEPTH);
    }
    if (values > VLX_MAX_JSON_VALUES) {
      return VLX_FAIL(VLX_ERROR_RANGE, "its JSON passes the limit of %d values",
                      VLX_MAX_JSON_VALUES);
    }
  }
  return VLX_OK;
}

// For the two things that people type and JSON forbids. `end` is just past the faulty letter.
static const char *advice_at(const char *text, int end) {
  if (end < 1) return "";
  const char letter = text[--end];
  if (letter == '/' || letter == '#') return "; JSON has no comments";
  while (end > 0 && (unsigned char)text[end - 1] <= ' ') end--;
  const bool closes = letter == '}' || letter == ']';
  return closes && end > 0 && text[end - 1] == ',' ? "; JSON has no comma before a bracket" : "";
}

vlx_status vlx_json_parse(const char *text, size_t bytes, json_t **json) {
  *json = NULL;
  VLX_TRY(check_limits(text, bytes));
  json_error_t error;
  errno = 0;  // Only malloc() tells of a lack of memory: jansson calls it a fault of the text.
  *json = json_loadb(text, bytes, JSON_REJECT_DUPLICATES, &error);
  if (errno == ENOMEM && !*json) return vlx_json_out_of_memory();
  if (*json) return VLX_OK;
  return VLX_FAIL(VLX_ERROR_FORMAT, "not valid JSON at line %d, column %d: %s%s", error.line,
                  error.column, error.text, advice_at(text, error.position));
}
