#include "cli/picture/view.h"

#include <math.h>
#include <stdlib.h>

enum { LONG_SIDE = 1240, LEAST_WIDTH = 480, BORDER = 50 };

// Stray returns far away must not shrink the rest to a speck.
static const double stray_share = 0.002;

static bool in_range(const vlx_voxelizer *voxelizer, const dot *point) {
  for (int axis = 0; voxelizer->bounded && axis < 2 && axis < voxelizer->dims; axis++) {
    const double value = point->position[axis];
    if (value < voxelizer->min[axis] || value > voxelizer->max[axis]) return false;
  }
  return true;
}

static void find_extent(const scan *source, const dot *dots, size_t count, int axis, double *low,
                        double *high) {
  double *values = allocate(count, sizeof *values);
  size_t kept = 0;
  for (size_t i = 0; i < count; i++) {
    if (in_range(&source->model->input->voxelizer, &dots[i]))
      values[kept++] = dots[i].position[axis];
  }
  // If the model saw nothing, show what it missed.
  if (kept == 0) {
    for (; kept < count; kept++) values[kept] = dots[kept].position[axis];
  }
  sort_numbers(values, kept);
  const size_t strays = (size_t)(stray_share * (double)kept);
  *low = values[strays];
  *high = kept > 0 ? values[kept - 1 - strays] : *low;
  free(values);
  const vlx_voxelizer *voxelizer = &source->model->input->voxelizer;
  if (kept == 0 && voxelizer->bounded) {
    *low = voxelizer->min[axis];
    *high = voxelizer->max[axis];
  }

  const vlx_detections *found = &source->result.detections;
  for (size_t i = 0; i < (size_t)found->count; i++) {
    *low = fmin(*low, found->boxes[7 * i + axis]);
    *high = fmax(*high, found->boxes[7 * i + axis]);
  }
}

view view_fit(const scan *source, const dot *dots, size_t count, int least_height) {
  view self;
  double span[2];
  for (int axis = 0; axis < 2; axis++) {
    double low = 0;
    double high = 0;
    find_extent(source, dots, count, axis, &low, &high);
    self.centre[axis] = (low + high) / 2;
    span[axis] = fmin(fmax(high - low, 10.0 * source->model->input->voxelizer.voxel_size[0]), 1e12);
  }
  self.scale = (LONG_SIDE - 2 * BORDER) / fmax(span[0], span[1]);
  self.width = (int)fmax(round(span[0] * self.scale) + 2 * BORDER, LEAST_WIDTH);
  self.height = (int)fmax(round(span[1] * self.scale) + 2 * BORDER, least_height);
  return self;
}

place view_place(const view *self, double x, double y) {
  return (place){self->width / 2.0 + (x - self->centre[0]) * self->scale,
                 self->height / 2.0 - (y - self->centre[1]) * self->scale};
}

// The least of 1, 2, 5, 10, 20 ... metres that takes a hundred pixels.
static double grid_step(const view *self) {
  const double least = 100 / self->scale;
  const double power = pow(10, floor(log10(least)));
  return power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
}

// The middle of the pixel, where a thin line is sharp.
static double snapped(double value) { return floor(value) + 0.5; }

void view_draw_grid(const view *self, canvas *image) {
  const colour ink = 0x1c222d;
  const double step = grid_step(self);
  for (int i = -LONG_SIDE / 200 - 1; i <= LONG_SIDE / 200 + 1; i++) {
    const place at = view_place(self, (round(self->centre[0] / step) + i) * step,
                                (round(self->centre[1] / step) + i) * step);
    draw_line(image, (place){snapped(at.x), 0}, (place){snapped(at.x), self->height}, 1, ink);
    draw_line(image, (place){0, snapped(at.y)}, (place){self->width, snapped(at.y)}, 1, ink);
  }
}

static void draw_arrow(canvas *image, place from, double dx, double dy, colour ink) {
  const place tip = {from.x + 40 * dx, from.y + 40 * dy};
  draw_line(image, from, tip, 1.5, ink);
  for (int side = -1; side <= 1; side += 2) {
    draw_line(image, tip, (place){tip.x - 7 * dx + 4 * side * dy, tip.y - 7 * dy + 4 * side * dx},
              1.5, ink);
  }
}

void view_draw_scale(const view *self, canvas *image) {
  const colour ink = 0xe8ecf3;
  const place corner = {self->width + 24.5, self->height - 24.5};
  draw_arrow(image, corner, 1, 0, ink);
  draw_arrow(image, corner, 0, -1, ink);
  draw_text(image, (place){corner.x + 48, corner.y + 4}, 12, ink, "x");
  draw_text(image, (place){corner.x - 4, corner.y - 52}, 12, ink, "y");

  const double step = grid_step(self);
  const place ends[2] = {{corner.x + 76, corner.y}, {corner.x + 76 + step * self->scale, corner.y}};
  draw_line(image, ends[0], ends[1], 1.5, ink);
  for (int end = 0; end < 2; end++) {
    draw_line(image, ends[end], (place){ends[end].x, corner.y - 7}, 1.5, ink);
  }
  char *length = formatted("%g m", step);
  const double left = (ends[0].x + ends[1].x - text_width(12, length)) / 2;
  draw_text(image, (place){snapped(left), corner.y - 10}, 12, ink, length);
  free(length);
}
