// The forms that a scan's result takes.
#ifndef VOXLACE_CLI_RESULTS_H
#define VOXLACE_CLI_RESULTS_H

#include "cli/scan.h"

void print_layers(const scan *self);
// The totals, the outputs' shapes and the boxes.
void print_summary(const scan *self);
json_t *scan_to_json(const scan *self);

bool write_tensors(const scan *self, const char *path);
// To a .ply or .npy file.
bool write_points(const scan *self, const char *path);
bool write_picture(const scan *self, const char *path);

#endif
