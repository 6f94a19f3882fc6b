#include "cli/picture/canvas.h"

#include <math.h>
#include <png.h>
#include <stdlib.h>

static double channel_of(colour ink, int channel) { return (ink >> (16 - 8 * channel)) & 0xff; }

colour mix(colour a, colour b, double share) {
  colour mixed = 0;
  for (int channel = 0; channel < 3; channel++) {
    const double value = (1 - share) * channel_of(a, channel) + share * channel_of(b, channel);
    mixed = mixed << 8 | (colour)(value + 0.5);
  }
  return mixed;
}

static void blend(canvas *self, int x, int y, colour ink, double cover) {
  uint8_t *pixel = self->pixels + 3 * ((size_t)y * self->width + x);
  for (int channel = 0; channel < 3; channel++) {
    pixel[channel] =
        (uint8_t)((1 - cover) * pixel[channel] + cover * channel_of(ink, channel) + 0.5);
  }
}

void fill_columns(canvas *self, int from, int to, colour ink) {
  for (int y = 0; y < self->height; y++) {
    for (int x = from; x < to && x < self->width; x++) blend(self, x, y, ink, 1);
  }
}

canvas canvas_create(int width, int height, colour background) {
  canvas self = {.width = width, .height = height, .pixels = allocate((size_t)width * height, 3)};
  fill_columns(&self, 0, width, background);
  return self;
}

static int clip(double value, int end) { return (int)fmin(fmax(value, 0), end); }

void draw_line(canvas *self, place from, place to, double width, colour ink) {
  const double dx = to.x - from.x;
  const double dy = to.y - from.y;
  const double squared = dx * dx + dy * dy;
  if (!isfinite(squared)) return;
  const double reach = width / 2 + 0.5;
  const int left = clip(fmin(from.x, to.x) - reach, self->width);
  const int right = clip(fmax(from.x, to.x) + reach + 1, self->width);
  const int bottom = clip(fmax(from.y, to.y) + reach + 1, self->height);
  for (int y = clip(fmin(from.y, to.y) - reach, self->height); y < bottom; y++) {
    for (int x = left; x < right; x++) {
      double px = x + 0.5 - from.x;
      double py = y + 0.5 - from.y;
      const double along = squared > 0 ? fmin(fmax((px * dx + py * dy) / squared, 0), 1) : 0;
      px -= along * dx;
      py -= along * dy;
      const double cover = reach - sqrt(px * px + py * py);
      if (cover > 0) blend(self, x, y, ink, fmin(cover, 1));
    }
  }
}

bool canvas_write_png(const canvas *self, const char *path) {
  png_image image = {.version = PNG_IMAGE_VERSION,
                     .width = self->width,
                     .height = self->height,
                     .format = PNG_FORMAT_RGB};
  png_alloc_size_t bytes = PNG_IMAGE_PNG_SIZE_MAX(image);
  void *encoded = allocate(bytes, 1);
  const bool written = png_image_write_to_memory(&image, encoded, &bytes, 0, self->pixels, 0, NULL)
                           ? succeeded(vlx_file_write(path, encoded, bytes))
                           : complain("cannot write %s: %s", path, image.message);
  free(encoded);
  return written;
}
