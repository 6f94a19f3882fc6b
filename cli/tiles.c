#include "cli/tiles.h"

#include <stdlib.h>
#include <unistd.h>

// For code and stacks that are yet to be touched, and for writing the result.
enum { SPARE_BYTES = 8 << 20 };
enum { BAR_WIDTH = 40 };

bool wants_tiles(const options *given) { return given->memory_limit || given->text[OPTION_LABELS]; }

// 0 where the system does not tell.
static size_t resident_bytes(void) {
  char line[128] = "";
  FILE *file = fopen("/proc/self/statm", "r");
  if (!file) return 0;
  char *after_size = fgets(line, sizeof line, file);
  fclose(file);
  if (!after_size) return 0;
  strtoull(line, &after_size, 10);
  return strtoull(after_size, NULL, 10) * sysconf(_SC_PAGESIZE);
}

static void draw_bar(void *user, int64_t done, int64_t total) {
  int *shown = user;
  const int percent = total ? (int)(100 * done / total) : 100;
  if (percent == *shown) return;
  *shown = percent;
  char bar[BAR_WIDTH + 1] = "";
  for (int i = 0; i < BAR_WIDTH; i++) bar[i] = i < percent * BAR_WIDTH / 100 ? '#' : '.';
  fprintf(stderr, "\r[%s] %3d%%", bar, percent);
}

bool run_in_tiles(scan *self, const options *given) {
  vlx_tiled_result_destroy(self->tiled);
  int shown = -1;
  const char *output = given->text[OPTION_OUTPUT];
  const vlx_tiling_options tiling = {
      .memory_limit = given->memory_limit ? given->memory_limit : SIZE_MAX,
      .memory_in_use = resident_bytes() + SPARE_BYTES,
      // A PLY file holds nothing else.
      .labels_only = given->text[OPTION_LABELS] || (output && ends_with(output, ".ply")),
      .progress = isatty(STDERR_FILENO) ? draw_bar : NULL,
      .user = &shown};
  if (tiling.progress) draw_bar(&shown, 0, 1);
  const vlx_status status = vlx_run_tiled(self->net->model, self->points, &tiling, &self->tiled);
  if (tiling.progress) fprintf(stderr, "\r%*s\r", BAR_WIDTH + (int)sizeof "[] 100%", "");
  if (status == VLX_OK) {
    self->result = self->tiled->result;
    return true;
  }
  const bool may_shrink =
      status == VLX_ERROR_CAPACITY && !tiling.labels_only && !self->model->detects;
  return complain("%s: %s%s", self->path, vlx_last_error(),
                  may_shrink ? " (with --labels, results take less)" : "");
}

const int32_t *labels_of(const scan *self, const vlx_output *output) {
  if (!self->tiled || !self->tiled->labels) return NULL;
  return self->tiled->labels[output - self->result.outputs];
}
