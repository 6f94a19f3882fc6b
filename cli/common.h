// What every part of the program uses. A function that returns false has called complain().
#ifndef VOXLACE_CLI_COMMON_H
#define VOXLACE_CLI_COMMON_H

#include <jansson.h>

#include "voxlace/voxlace.h"

enum { EXIT_USAGE = 2 };

// Keeps the cause of a failure for whoever reports it. Always false.
__attribute__((format(printf, 1, 2))) bool complain(const char *format, ...);
// Complains with the library's message unless `status` is VLX_OK.
bool succeeded(vlx_status status);
const char *complaint(void);
// Prints the complaint and returns `exit_status`.
int report_complaint(int exit_status);

// These end the program without memory. Release their results with free().
void *allocate(size_t count, size_t size);  // Zeroed.
__attribute__((format(printf, 1, 2))) char *formatted(const char *format, ...);

// In any letter case.
bool ends_with(const char *text, const char *end);
// What follows the last slash.
const char *file_name(const char *path);

void sort_numbers(double *values, size_t count);
double seconds_now(void);

// A JSON string for any bytes: a path need not be UTF-8.
json_t *text_to_json(const char *text);
json_t *doubles_to_json(const double *values, int count);
// Prints `value` on one line, and releases it.
void print_json(json_t *value);
// The same, with the digits that map coordinates need.
void print_precise_json(json_t *value);
// Prints a cloud's notes to the standard error.
void print_notes(const char *path, const vlx_cloud *cloud);

#endif
