// The colours of classes, and the panel that explains them.
#ifndef VOXLACE_CLI_PICTURE_LEGEND_H
#define VOXLACE_CLI_PICTURE_LEGEND_H

#include "cli/picture/canvas.h"
#include "cli/scan.h"

enum { LEGEND_COLOURS = 20, LEGEND_WIDTH = 360, LEGEND_HEIGHT = 840 };

typedef struct legend_entry {
  int32_t label;
  int64_t count;
} legend_entry;

// With more classes than colours, the most frequent ones get them.
typedef struct legend {
  const vlx_output *output;  // Whose channels are the classes; NULL for boxes.
  int entry_count;
  legend_entry entries[LEGEND_COLOURS];
  int64_t others;
  int64_t unlabelled;
} legend;

// `labels` is [count], of boxes or of points; a negative one is no class.
legend legend_create(const vlx_output *output, const int32_t *labels, int64_t count);
colour legend_colour(const legend *self, int32_t label);
// Covers the last LEGEND_WIDTH columns.
void legend_draw(const legend *self, const scan *source, canvas *image);

#endif
