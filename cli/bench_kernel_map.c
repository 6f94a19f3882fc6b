#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "bench/plain/plain_map.h"
#include "cli/commands.h"
#include "cli/gpu.h"
#include "cli/scan.h"

// The plain map takes so long that a few runs settle its time.
enum { DIMS = 3, MOST_PLAIN_RUNS = 3 };

typedef struct workload {
  float voxel_size;
  int32_t kernel;
  int32_t repeat;
  int64_t points;
  int32_t rows;
  int32_t *coords;   // [rows, 1 + DIMS], distinct, in the order of the scan.
  void *gpu_coords;  // Their copy, if the device is a GPU.
} workload;

// The times are those of the fastest run.
typedef struct measurement {
  int32_t voxels;
  int64_t pairs;
  double insert_ms;
  double kernel_map_ms;
} measurement;

static double total_ms(const measurement *self) { return self->insert_ms + self->kernel_map_ms; }

static void keep_if_faster(measurement *best, double start, double inserted, double mapped) {
  if (1e3 * (mapped - start) >= total_ms(best)) return;
  best->insert_ms = 1e3 * (inserted - start);
  best->kernel_map_ms = 1e3 * (mapped - inserted);
}

static bool load_workload(const options *given, vlx_context *context, workload *work) {
  vlx_cloud *cloud = NULL;
  if (!succeeded(vlx_cloud_read(context, given->operands[0], given->fields, &cloud))) return false;
  vlx_points points = vlx_cloud_points(cloud);
  const vlx_voxelizer voxelizer = vlx_voxelizer_unbounded(DIMS, work->voxel_size);
  vlx_voxels voxels = {.capacity = (int32_t)points.count,
                       .coords = allocate(points.count, DIMS * sizeof(int32_t))};
  const bool voxelized = succeeded(vlx_points_choose_origin(&points, &voxelizer)) &&
                         succeeded(vlx_voxelize(context, &voxelizer, &points, NULL, &voxels));
  work->points = points.count;
  work->rows = voxels.count;
  work->coords = allocate(voxels.count, (1 + DIMS) * sizeof(int32_t));
  for (size_t row = 0; row < (size_t)voxels.count; row++) {
    memcpy(work->coords + row * (1 + DIMS) + 1, voxels.coords + row * DIMS, DIMS * sizeof(int32_t));
  }
  free(voxels.coords);
  vlx_cloud_destroy(cloud);
  return voxelized;
}

static bool upload_workload(const device *on, workload *work) {
  const size_t bytes = (size_t)work->rows * (1 + DIMS) * sizeof(int32_t);
  return !is_gpu(on) ||
         gpu_upload(on->options.device_index, work->coords, bytes, &work->gpu_coords);
}

static bool finished(const workload *work, vlx_status status) {
  return succeeded(status) && (!work->gpu_coords || gpu_wait());
}

static bool run_voxlace(vlx_manager *manager, const workload *work, measurement *best) {
  const vlx_region region = {.size = VLX_AXES(work->kernel)};
  const vlx_kernel_map *kernel_map = NULL;
  const int32_t *coords = work->gpu_coords ? work->gpu_coords : work->coords;
  vlx_key key;
  if (!succeeded(vlx_key_make(DIMS, NULL, NULL, &key))) return false;

  const double start = seconds_now();
  vlx_manager_reset(manager);
  if (!finished(work, vlx_insert_and_map(manager, &key, coords, work->rows, NULL))) return false;
  const double inserted = seconds_now();
  if (!finished(work, vlx_kernel_map_get(manager, &key, &key, &region, &kernel_map))) return false;
  keep_if_faster(best, start, inserted, seconds_now());

  vlx_kernel_map_info info;
  if (!succeeded(vlx_kernel_map_describe(kernel_map, &info))) return false;
  best->voxels = info.out_rows;
  best->pairs = info.pairs;
  return true;
}

static bool run_plain(const workload *work, measurement *best) {
  const int32_t size = work->kernel;
  const int32_t taps = size * size * size;
  int32_t *offsets = allocate(taps, DIMS * sizeof *offsets);
  for (int32_t tap = 0; tap < taps; tap++) {
    for (int32_t axis = 0, rest = tap; axis < DIMS; axis++, rest /= size) {
      offsets[tap * DIMS + axis] = rest % size - (size % 2 ? size / 2 : 0);
    }
  }

  plain_kernel_map kernel_map;
  const double start = seconds_now();
  plain_map *map = plain_map_create(DIMS, work->coords, work->rows, NULL);
  const double inserted = seconds_now();
  const bool made = map && plain_kernel_map_create(map, map, NULL, offsets, taps, &kernel_map);
  keep_if_faster(best, start, inserted, seconds_now());

  if (made) {
    best->voxels = plain_map_rows(map);
    best->pairs = kernel_map.starts[taps];
    plain_kernel_map_destroy(&kernel_map);
  }
  plain_map_destroy(map);
  free(offsets);
  return made || complain("out of memory for the plain map");
}

static bool measure(vlx_context *context, const workload *work, measurement *ours,
                    measurement *plain) {
  *ours = *plain = (measurement){.insert_ms = INFINITY};
  vlx_manager *manager = NULL;
  bool ok = succeeded(vlx_manager_create(context, NULL, &manager));
  for (int32_t i = 0; ok && i < work->repeat; i++) ok = run_voxlace(manager, work, ours);
  vlx_manager_destroy(manager);
  for (int32_t i = 0; ok && i < work->repeat && i < MOST_PLAIN_RUNS; i++) {
    ok = run_plain(work, plain);
  }
  return ok && ((ours->voxels == plain->voxels && ours->pairs == plain->pairs) ||
                complain("the two maps disagree: %" PRId64 " pairs against the plain %" PRId64,
                         ours->pairs, plain->pairs));
}

static json_t *measurement_to_json(const measurement *self) {
  return json_pack("{s:i, s:I, s:f, s:f}", "voxels", self->voxels, "pairs", (json_int_t)self->pairs,
                   "insert_ms", self->insert_ms, "kernel_map_ms", self->kernel_map_ms);
}

static void print_row(const char *name, const measurement *self) {
  printf("%-12s %10d %12" PRId64 " %10.3f %14.3f\n", name, self->voxels, self->pairs,
         self->insert_ms, self->kernel_map_ms);
}

static int bench_kernel_map(const options *given, const device *on) {
  if (given->operand_count != 1) {
    complain("bench kernel-map takes one point cloud, not %d", given->operand_count);
    return report_complaint(EXIT_USAGE);
  }
  if (!given->fields && !states_its_fields(given->operands[0])) {
    complain("%s does not state its field count: give --fields", given->operands[0]);
    return report_complaint(EXIT_USAGE);
  }
  workload work = {.voxel_size = given->voxel_size > 0 ? given->voxel_size : 0.05F,
                   .kernel = given->kernel ? given->kernel : 3,
                   .repeat = given->repeat ? given->repeat : 20};
  measurement ours;
  measurement plain;
  const bool measured = load_workload(given, on->cpu, &work) && upload_workload(on, &work) &&
                        measure(on->context, &work, &ours, &plain);
  gpu_release(work.gpu_coords);
  free(work.coords);
  if (!measured) return report_complaint(EXIT_FAILURE);

  if (given->text[OPTION_JSON]) {
    json_t *report = measurement_to_json(&ours);
    json_object_update_new(
        report, json_pack("{s:o, s:I, s:i}", "plain", measurement_to_json(&plain), "points",
                          (json_int_t)work.points, "repeat", work.repeat));
    print_json(with_device(report, on));
  } else {
    printf("%" PRId64 " points, voxel size %g, kernel %d; best of %d (", work.points,
           work.voxel_size, work.kernel, work.repeat);
    print_device(on);
    puts(")\n");
    printf("%-12s %10s %12s %10s %14s\n", "", "voxels", "pairs", "insert_ms", "kernel_map_ms");
    print_row("voxlace", &ours);
    print_row("plain uthash", &plain);
    printf("\nThe plain map, on one thread, takes %.1f times as long.\n",
           total_ms(&plain) / total_ms(&ours));
  }
  return EXIT_SUCCESS;
}

const command command_bench_kernel_map = {
    .name = "bench kernel-map",
    .operands = "POINTS ",
    .summary =
        "Times a scan's coordinate map and kernel map, beside a plain uthash map.\n"
        "Both start from the distinct voxels. The best of 20 runs counts by default;\n"
        "the plain map gets at most 3.",
    .options = {OPTION_FIELDS, OPTION_VOXEL_SIZE, OPTION_KERNEL, OPTION_REPEAT},
    .run = bench_kernel_map,
};
