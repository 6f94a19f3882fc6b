// Takes a scan through a network in tiles, within a limit on the whole process.
#ifndef VOXLACE_CLI_TILES_H
#define VOXLACE_CLI_TILES_H

#include "cli/scan.h"

bool wants_tiles(const options *given);
// Sets the scan's `tiled` and `result`.
bool run_in_tiles(scan *self, const options *given);

// NULL unless the result has labels in place of features.
const int32_t *labels_of(const scan *self, const vlx_output *output);

#endif
