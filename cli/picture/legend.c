#include "cli/picture/legend.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const colour palette[LEGEND_COLOURS] = {
    0xffb23e, 0x45e08a, 0xff5f8f, 0x4cb8ff, 0xf5ee62, 0xb487ff, 0x38e1dc,
    0xff6a45, 0xb5e04a, 0xf490e8, 0x5f7dff, 0xc9935e, 0x2a9d63, 0xffc9c0,
    0xb9e6ff, 0xc23f5a, 0x8f9a35, 0x9a4fd0, 0x22879e, 0xd9f7c4,
};
static const colour other_colour = 0x939bab;
static const colour unlabelled_colour = 0x3b4352;
static const colour panel_colour = 0x1a1f29;
static const colour bright = 0xe8ecf3;
static const colour faint = 0x98a2b3;

enum { MARGIN = 22, TEXT_SIZE = 12, LINE_HEIGHT = 26 };

static int most_frequent_first(const void *left, const void *right) {
  const legend_entry *a = left;
  const legend_entry *b = right;
  return a->count != b->count ? (a->count < b->count ? 1 : -1) : a->label - b->label;
}

legend legend_create(const vlx_output *output, const int32_t *labels, int64_t count) {
  legend self = {.output = output};
  int32_t classes = output ? output->channels : 0;
  for (int64_t i = 0; i < count; i++) classes = labels[i] < classes ? classes : labels[i] + 1;
  legend_entry *tally = allocate(classes, sizeof *tally);
  for (int32_t label = 0; label < classes; label++) tally[label].label = label;
  for (int64_t i = 0; i < count; i++)
    ++*(labels[i] < 0 ? &self.unlabelled : &tally[labels[i]].count);
  // Otherwise a class keeps its colour from scan to scan.
  if (classes > LEGEND_COLOURS) qsort(tally, classes, sizeof *tally, most_frequent_first);
  for (int32_t i = 0; i < classes; i++) {
    if (i < LEGEND_COLOURS) {
      self.entries[self.entry_count++] = tally[i];
    } else {
      self.others += tally[i].count;
    }
  }
  free(tally);
  return self;
}

colour legend_colour(const legend *self, int32_t label) {
  for (int i = 0; i < self->entry_count; i++) {
    if (self->entries[i].label == label) return palette[i];
  }
  return label < 0 ? unlabelled_colour : other_colour;
}

// Takes `text`, shrinks or cuts it to fit `room`, and moves `at` down a line.
static void draw_row(canvas *image, place *at, double room, colour ink, char *text) {
  double size = TEXT_SIZE;
  while (size > 9 && text_width(size, text) > room) size -= 0.5;
  for (size_t end = strlen(text); text_width(size, text) > room; end--) {
    memcpy(text + end - 3, "..", sizeof "..");
  }
  draw_text(image, *at, size, ink, text);
  at->y += LINE_HEIGHT;
  free(text);
}

// Takes `name`.
static void draw_entry(canvas *image, place *at, colour swatch, char *name, int64_t count) {
  if (count == 0) {
    free(name);
    return;
  }
  const place dot = {at->x + 7, at->y - TEXT_SIZE / 2.0};
  draw_line(image, dot, dot, 14, swatch);
  char *number = formatted("%" PRId64, count);
  const double number_x = image->width - MARGIN - text_width(TEXT_SIZE, number);
  draw_text(image, (place){number_x + 0.5, at->y}, TEXT_SIZE, faint, number);
  free(number);
  place label = {at->x + 26, at->y};
  draw_row(image, &label, number_x - label.x - 12, bright, name);
  at->y = label.y;
}

void legend_draw(const legend *self, const scan *source, canvas *image) {
  const double room = LEGEND_WIDTH - 2 * MARGIN;
  fill_columns(image, image->width - LEGEND_WIDTH, image->width, panel_colour);
  place at = {image->width - LEGEND_WIDTH + MARGIN + 0.5, MARGIN + TEXT_SIZE + 0.5};
  draw_row(image, &at, room, bright, formatted("%s", file_name(source->path)));
  draw_row(image, &at, room, faint, formatted("%s", file_name(source->net->path)));
  if (source->net->weights.random)
    draw_row(image, &at, room, 0xff8f6b, formatted("Random weights"));
  at.y += LINE_HEIGHT;

  const bool named = !self->output || self->output->channels == source->model->class_count;
  draw_row(image, &at, room, faint,
           self->output ? formatted("Points by %s", named ? "class" : "largest channel")
                        : formatted("Boxes: %d", source->result.detections.count));
  for (int i = 0; i < self->entry_count; i++) {
    const int32_t label = self->entries[i].label;
    draw_entry(image, &at, palette[i],
               named ? class_name(source->model, label) : formatted("channel %d", label),
               self->entries[i].count);
  }
  draw_entry(image, &at, other_colour, formatted("others"), self->others);
  draw_entry(image, &at, unlabelled_colour, formatted("no output"), self->unlabelled);
}
