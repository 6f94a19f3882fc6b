#include "cli/common.h"

#include <float.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

static char last_complaint[2048];

bool complain(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(last_complaint, sizeof last_complaint, format, arguments);
  va_end(arguments);
  return false;
}

bool succeeded(vlx_status status) { return status == VLX_OK || complain("%s", vlx_last_error()); }

const char *complaint(void) { return last_complaint; }

int report_complaint(int exit_status) {
  fflush(stdout);
  fprintf(stderr, "voxlace: %s\n", last_complaint);
  return exit_status;
}

static void *require_memory(void *memory) {
  if (memory) return memory;
  complain("out of memory");
  exit(report_complaint(EXIT_FAILURE));
}

void *allocate(size_t count, size_t size) {
  return require_memory(calloc(count ? count : 1, size));
}

char *formatted(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const size_t bytes = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
  va_end(arguments);
  char *text = allocate(bytes, 1);
  va_start(arguments, format);
  vsnprintf(text, bytes, format, arguments);
  va_end(arguments);
  return text;
}

bool ends_with(const char *text, const char *end) {
  return strlen(text) >= strlen(end) && strcasecmp(text + strlen(text) - strlen(end), end) == 0;
}

const char *file_name(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? slash + 1 : path;
}

static int compare_numbers(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

void sort_numbers(double *values, size_t count) {
  qsort(values, count, sizeof *values, compare_numbers);
}

double seconds_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

json_t *text_to_json(const char *text) {
  json_t *string = json_string(text);
  if (string) return string;
  char *ascii = formatted("%s", text);
  for (char *at = ascii; *at; at++) {
    if (*at & 0x80) *at = '?';
  }
  string = json_string(ascii);
  free(ascii);
  return string;
}

static void print_digits(json_t *value, int digits) {
  json_dumpf(require_memory(value), stdout, JSON_REAL_PRECISION(digits));
  putchar('\n');
  json_decref(value);
}

// So many digits give every float32, and every double, back exactly.
void print_json(json_t *value) { print_digits(value, FLT_DECIMAL_DIG); }
void print_precise_json(json_t *value) { print_digits(value, DBL_DECIMAL_DIG); }

json_t *doubles_to_json(const double *values, int count) {
  json_t *list = json_array();
  // JSON has no NaN and no infinity.
  for (int i = 0; i < count; i++) {
    json_array_append_new(list, isfinite(values[i]) ? json_real(values[i]) : json_null());
  }
  return list;
}

void print_notes(const char *path, const vlx_cloud *cloud) {
  for (const char *line = vlx_cloud_notes(cloud); *line; line += strcspn(line, "\n") + 1) {
    fprintf(stderr, "%s: %.*s\n", path, (int)strcspn(line, "\n"), line);
  }
}
