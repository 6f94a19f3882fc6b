// Decides where the results of a run go, before any work is done.
#ifndef VOXLACE_CLI_DESTINATIONS_H
#define VOXLACE_CLI_DESTINATIONS_H

#include "cli/options.h"

typedef enum result_kind { RESULT_TENSORS, RESULT_PICTURE, RESULT_KINDS } result_kind;

typedef struct destinations {
  int scan_count;
  char *(*paths)[RESULT_KINDS];  // By scan. NULL for a kind that was not asked for.
} destinations;

// The metadata entry that marks a file of tensors as a result, and holds its format's version.
#define RESULT_VERSION_KEY "voxlace_result"

// ".ply" or ".npy", the forms of a result with a row for each point, or NULL for another path.
const char *points_extension(const char *path);

// Refuses two results in one file, and a result on top of an input or of other tensors. Makes the
// folders that are missing. Release `self` whether or not this succeeds.
bool destinations_plan(const options *given, const vlx_context *context, destinations *self);
void destinations_release(destinations *self);

#endif
