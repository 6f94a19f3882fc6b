// Point clouds. An input is a line with an extension and perhaps a map of fields, and then the
// file.
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "tests/fuzz/harness.h"

enum { EXTENSION_BYTES = 4, BIN_FIELDS = 4, FIXED_BYTES = 4 << 20 };

// A compressed byte unpacks to 88 at most, and each of those may become a double in each reading.
enum { BYTES_PER_BYTE = 88 * 64 };

static const char *extension_of(const uint8_t *data) {
  static const char *const extensions[] = {".bin", ".npy", ".ply", ".pcd", ".las", ".pts", ".csv"};
  size_t i = 0;
  while (i + 1 < sizeof extensions / sizeof *extensions &&
         memcmp(data, extensions[i], EXTENSION_BYTES) != 0) {
    i++;
  }
  return extensions[i];
}

static bool was_read(vlx_status status, const fuzz_budget *budget, const vlx_cloud *cloud) {
  CHECK(!budget->refused);
  CHECK((status == VLX_OK) == (cloud != NULL));
  if (!fuzz_succeeded(status, budget)) return false;
  vlx_points points = vlx_cloud_points(cloud);
  const vlx_voxelizer voxelizer = vlx_voxelizer_unbounded(3, 0.05F);
  CHECK(vlx_points_choose_origin(&points, &voxelizer) == VLX_OK);
  for (int32_t i = 0; i < points.field_count; i++) CHECK(*vlx_cloud_field_name(cloud, i));
  return true;
}

// The two readings take different paths to the same positions.
static void compare(vlx_points all, vlx_points picked) {
  CHECK(all.count == picked.count);
  for (int64_t i = 0; i < all.count; i++) {
    for (int32_t axis = 0; axis < 3; axis++) {
      const double a = vlx_points_value(&all, i, axis);
      const double b = vlx_points_value(&picked, i, axis);
      CHECK(a == b || (isnan(a) && isnan(b)));
    }
  }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  const uint8_t *end = memchr(data, '\n', size);
  if (!end || end - data < EXTENSION_BYTES) return 0;
  char map[256];
  snprintf(map, sizeof map, "%.*s", (int)(end - data - EXTENSION_BYTES), data + EXTENSION_BYTES);
  const char *path = fuzz_file(extension_of(data), "", 0, end + 1, size - (end + 1 - data));

  fuzz_budget budget = {.left = FIXED_BYTES + size * BYTES_PER_BYTE};
  vlx_context *context = fuzz_open(&budget, 0);
  vlx_cloud *all = NULL;
  vlx_status status = vlx_cloud_read(context, path, BIN_FIELDS, &all);
  if (!was_read(status, &budget, all)) CHECK(strstr(vlx_last_error(), path));

  static const char *const fields[] = {"x", "y", "z", "intensity", "red", "green", "blue"};
  const vlx_cloud_request request = {fields, 3 + (int32_t)(size % 5), BIN_FIELDS, map};
  vlx_cloud *picked = NULL;
  status = vlx_cloud_read_fields(context, path, &request, &picked);
  if (was_read(status, &budget, picked) && all && !*map) {
    compare(vlx_cloud_points(all), vlx_cloud_points(picked));
  }
  vlx_cloud_destroy(all);
  vlx_cloud_destroy(picked);
  fuzz_close(context, &budget);
  return 0;
}
