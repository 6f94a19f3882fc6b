// Gives each point of a scan the class that a network's output has there.
#ifndef VOXLACE_CLI_PICTURE_CLASSES_H
#define VOXLACE_CLI_PICTURE_CLASSES_H

#include "cli/scan.h"

enum { NO_CLASS = -1 };

// The first output with a channel for each of the model's classes, or else the first of all.
const vlx_output *class_output(const scan *self);

// Writes `classes` [points]: the largest channel of the row that covers the point, or NO_CLASS.
bool classify_points(const scan *self, const vlx_output *output, int32_t *classes);

#endif
