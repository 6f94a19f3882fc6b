// Draws a scan from above, with its boxes or its points' classes.
#include <math.h>
#include <stdlib.h>

#include "cli/picture/classes.h"
#include "cli/picture/legend.h"
#include "cli/picture/view.h"
#include "cli/results.h"

static const colour background = 0x0e1117;

// More scores than this would hide the boxes.
enum { MOST_SCORES = 60 };

// Points without a class go under the rest.
static int lowest_first(const void *left, const void *right) {
  const dot *a = left;
  const dot *b = right;
  if (a->unlabelled != b->unlabelled) return a->unlabelled ? -1 : 1;
  if (a->position[2] != b->position[2]) return a->position[2] < b->position[2] ? -1 : 1;
  return (a->ink > b->ink) - (a->ink < b->ink);
}

// The finite points, lowest first. `classes` may be NULL.
static size_t list_dots(const scan *self, const int32_t *classes, const legend *key, dot *dots) {
  const int32_t dims = self->model->input->voxelizer.dims;
  size_t count = 0;
  for (int64_t i = 0; i < self->points.count; i++) {
    dot point = {.ink = classes ? legend_colour(key, classes[i]) : 0,
                 .unlabelled = classes && classes[i] == NO_CLASS};
    bool finite = true;
    for (int32_t axis = 0; axis < 3 && axis < dims; axis++) {
      point.position[axis] = vlx_points_value(&self->points, i, axis) - self->points.origin[axis];
      finite = finite && isfinite((float)point.position[axis]);
    }
    if (finite) dots[count++] = point;
  }
  qsort(dots, count, sizeof *dots, lowest_first);
  return count;
}

// The ground is dim, and what stands on it is bright.
static void shade_by_height(dot *dots, size_t count) {
  const double ground = dots[count / 5].position[2];
  for (size_t i = 0; i < count; i++) {
    dots[i].ink = mix(0x36506e, 0xdcebff, fmin(fmax((dots[i].position[2] - ground) / 2, 0), 1));
  }
}

static void draw_dots(const scan *self, const view *frame, const dot *dots, size_t count,
                      canvas *image) {
  const double voxel = self->model->input->voxelizer.voxel_size[0] * frame->scale;
  const double size = fmin(fmax(1.5 * voxel, 1.4), 9);
  for (size_t i = 0; i < count; i++) {
    const place at = view_place(frame, dots[i].position[0], dots[i].position[1]);
    draw_line(image, at, at, size, dots[i].ink);
  }
}

// A place on the box, in halves of its length and width from its centre.
static place on_box(const view *frame, const float *box, double forward, double left) {
  const double yaw = box[6];
  forward *= box[3] / 2;
  left *= box[4] / 2;
  return view_place(frame, box[0] + forward * cos(yaw) - left * sin(yaw),
                    box[1] + forward * sin(yaw) + left * cos(yaw));
}

static void draw_box(const view *frame, const float *box, colour ink, canvas *image) {
  // The outline, and then an arrowhead that points ahead.
  static const double strokes[][4] = {
      {1, 1, 1, -1}, {1, -1, -1, -1}, {-1, -1, -1, 1},
      {-1, 1, 1, 1}, {0.35, 1, 1, 0}, {0.35, -1, 1, 0},
  };
  for (size_t i = 0; i < sizeof strokes / sizeof *strokes; i++) {
    draw_line(image, on_box(frame, box, strokes[i][0], strokes[i][1]),
              on_box(frame, box, strokes[i][2], strokes[i][3]), 1.6, ink);
  }
}

static void draw_score(const view *frame, const float *box, float score, colour ink,
                       canvas *image) {
  const double size = 9;
  place at = on_box(frame, box, 0, 0);
  for (int corner = 0; corner < 4; corner++) {
    at.y = fmin(at.y, on_box(frame, box, corner & 1 ? 1 : -1, corner & 2 ? 1 : -1).y);
  }
  char *text = formatted("%.2f", score);
  const double width = text_width(size, text);
  at = (place){round(at.x - width / 2), round(at.y) - 6.5};
  draw_line(image, (place){at.x + 3, at.y - size / 2}, (place){at.x + width - 3, at.y - size / 2},
            size + 5, background);
  draw_text(image, at, size, ink, text);
  free(text);
}

// The most certain come last, on top.
static void draw_boxes(const vlx_detections *found, const view *frame, const legend *key,
                       canvas *image) {
  for (int64_t i = (found->count < MOST_SCORES ? found->count : MOST_SCORES) - 1; i >= 0; i--) {
    draw_score(frame, found->boxes + 7 * i, found->scores[i], legend_colour(key, found->labels[i]),
               image);
  }
  for (int64_t i = found->count - 1; i >= 0; i--) {
    draw_box(frame, found->boxes + 7 * i, legend_colour(key, found->labels[i]), image);
  }
}

static bool draw(const scan *self, const int32_t *classes, const legend *key, const char *path) {
  dot *dots = allocate(self->points.count, sizeof *dots);
  const size_t count = list_dots(self, classes, key, dots);
  if (!classes) shade_by_height(dots, count);
  const view frame = view_fit(self, dots, count, LEGEND_HEIGHT);
  canvas image = canvas_create(frame.width + LEGEND_WIDTH, frame.height, background);
  view_draw_grid(&frame, &image);
  draw_dots(self, &frame, dots, count, &image);
  draw_boxes(&self->result.detections, &frame, key, &image);
  legend_draw(key, self, &image);
  view_draw_scale(&frame, &image);
  const bool written = canvas_write_png(&image, path);
  free(image.pixels);
  free(dots);
  return written;
}

bool write_picture(const scan *self, const char *path) {
  if (self->model->detects) {
    const vlx_detections *found = &self->result.detections;
    const legend key = legend_create(NULL, found->labels, found->count);
    return draw(self, NULL, &key, path);
  }
  const vlx_output *output = class_output(self);
  int32_t *classes = allocate(self->points.count, sizeof *classes);
  bool ok = classify_points(self, output, classes);
  if (ok) {
    const legend key = legend_create(output, classes, self->points.count);
    ok = draw(self, classes, &key, path);
  }
  free(classes);
  return ok;
}
