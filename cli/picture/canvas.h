// Smooth dots, lines and text in an RGB image. Places are in pixels, from the top left.
#ifndef VOXLACE_CLI_PICTURE_CANVAS_H
#define VOXLACE_CLI_PICTURE_CANVAS_H

#include "cli/common.h"

typedef uint32_t colour;  // 0xRRGGBB

typedef struct place {
  double x;
  double y;
} place;

typedef struct canvas {
  int width;
  int height;
  uint8_t *pixels;  // For free().
} canvas;

canvas canvas_create(int width, int height, colour background);
bool canvas_write_png(const canvas *self, const char *path);

// `share` of the way from `a` to `b`.
colour mix(colour a, colour b, double share);

// These clip to the canvas. A line has round ends, so that one of no length is a dot.
void draw_line(canvas *self, place from, place to, double width, colour ink);
void fill_columns(canvas *self, int from, int to, colour ink);

// `at` is the left end of the baseline, and `size` the height of a capital.
void draw_text(canvas *self, place at, double size, colour ink, const char *text);
double text_width(double size, const char *text);

#endif
