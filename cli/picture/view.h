// The part of the ground that a picture shows: x to the right, y up.
#ifndef VOXLACE_CLI_PICTURE_VIEW_H
#define VOXLACE_CLI_PICTURE_VIEW_H

#include "cli/picture/canvas.h"
#include "cli/scan.h"

typedef struct dot {
  double position[3];
  colour ink;
  bool unlabelled;
} dot;

typedef struct view {
  int width;
  int height;
  double centre[2];
  double scale;  // Pixels per metre.
} view;

// Frames the boxes and nearly all of the dots within the model's range.
view view_fit(const scan *source, const dot *dots, size_t count, int least_height);
place view_place(const view *self, double x, double y);

void view_draw_grid(const view *self, canvas *image);
// The axes, and a bar as long as a cell of the grid, beside the bottom right corner.
void view_draw_scale(const view *self, canvas *image);

#endif
