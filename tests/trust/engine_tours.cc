#include <algorithm>

#include "tests/trust/tours.h"

namespace vlxtest {
namespace {

constexpr int32_t kChannels = 6;
constexpr vlx_region kDown = {VLX_RULE_MINKOWSKI, VLX_FORWARD, VLX_AXES(3), VLX_AXES(2)};

// Seeded features, which pass for their own view.
class Rows {
 public:
  explicit Rows(int32_t rows, int32_t channels = kChannels, uint64_t seed = 0)
      : values(Random(seed).Floats(static_cast<size_t>(rows) * channels)),
        view{values.data(), rows, channels} {}
  Rows(const Rows &) = delete;
  Rows &operator=(const Rows &) = delete;
  operator const vlx_matrix *() const { return &view; }  // NOLINT(google-explicit-constructor)

  Floats values;
  vlx_matrix view;
};

// A manager with one map of two batches. Its arena is empty, so every block that a call takes is an
// allocation.
struct Scene {
  Scene(Log &tour_log, int32_t size) : log(tour_log), context(log.NewContext()), rows(size) {
    Random random(1);
    coords = Surface(random, rows);
    for (size_t row = rows / 2; row < static_cast<size_t>(rows); row++) coords.values[4 * row] = 1;
    CALL(vlx_manager_create, context, nullptr, manager.out());
    CALL(vlx_key_make, 3, nullptr, nullptr, &key);
    Ints inverse(rows);
    const vlx_insert_options options = {{}, nullptr, inverse.data()};
    CALL(vlx_insert_and_map, manager, &key, coords.values.data(), rows, &options);
    log.Keep(inverse);
  }

  // Returns the number of rows.
  int32_t KeepMap(const vlx_key &map) const {
    vlx_map_info info;
    CALL(vlx_map_describe, manager, &map, &info);
    Ints values(size_t{4} * info.rows);
    CALL(vlx_map_coords, manager, &map, values.data());
    log.Keep(values);
    log.bytes += map.id;
    return info.rows;
  }

  Log &log;
  Context context;
  Manager manager;
  int32_t rows;
  Coords coords;
  vlx_key key;
};

void KeepPairs(Log &log, const vlx_kernel_map *kernel_map) {
  vlx_kernel_map_info info;
  CALL(vlx_kernel_map_describe, kernel_map, &info);
  std::vector<int64_t> starts(info.taps + 1);
  Ints rows(2 * info.pairs);
  CALL(vlx_kernel_map_pairs, kernel_map, starts.data(), rows.data(), rows.data() + info.pairs);
  log.Keep(starts);
  log.Keep(rows);
}

void Reduce(Log &log, const vlx_route *route, vlx_reduction reduction) {
  vlx_route_info info;
  CALL(vlx_route_describe, route, &info);
  const Rows in(info.in_rows);
  const Rows out(info.out_rows);
  const Rows in_gradient(info.in_rows);
  CALL(vlx_reduce, route, reduction, in, out);
  CALL(vlx_reduce_backward, route, reduction, in, out, in_gradient);
  log.Keep(out.values);
  log.Keep(in_gradient.values);
}

}  // namespace

void TourMaps(Log &log, int32_t size) {
  const Scene scene(log, size);
  vlx_manager *manager = scene.manager;
  Ints rows(size);
  CALL(vlx_map_find, manager, &scene.key, scene.coords.values.data(), size, rows.data());
  log.Keep(rows);
  int32_t count = 0;
  CALL(vlx_map_batch_rows, manager, &scene.key, 0, rows.data(), &count);
  log.Keep(rows);

  vlx_key maps[] = {scene.key, scene.key, scene.key, scene.key, scene.key, scene.key};
  std::vector<uint8_t> keep(size);
  for (int32_t i = 0; i < size; i += 3) keep[i] = 1;
  const Rows scores(size, 1);
  const Ints far_flung = {0, -2000000000, 0, 5, 1, 7, 2000000000, -2000000000};
  const vlx_region spconv = {VLX_RULE_SPCONV, VLX_FORWARD, VLX_AXES(3), VLX_AXES(2)};
  CALL(vlx_map_prune, manager, &maps[0], keep.data(), &maps[0]);
  CALL(vlx_map_top_k, manager, &maps[1], scores, size / 4, &maps[1]);
  CALL(vlx_insert_and_map, manager, &maps[2], far_flung.data(), 2, nullptr);
  CALL(vlx_map_union, manager, maps, 3, &maps[3]);
  CALL(vlx_map_stride, manager, &maps[4], VLX_AXES(2), &maps[4], nullptr);
  CALL(vlx_region_output, manager, &maps[5], &spconv, &maps[5], nullptr);
  for (const vlx_key &map : maps) scene.KeepMap(map);

  const vlx_region cube = {VLX_RULE_MINKOWSKI, VLX_FORWARD, VLX_AXES(3)};
  const vlx_kernel_map *kernel_map = nullptr;
  CALL(vlx_kernel_map_get, manager, &scene.key, &maps[5], &spconv, &kernel_map);
  KeepPairs(log, kernel_map);
  CALL(vlx_kernel_map_get, manager, &maps[3], &maps[3], &cube, &kernel_map);
  KeepPairs(log, kernel_map);
}

void TourConvolution(Log &log, int32_t size) {
  const Scene scene(log, size);
  int32_t taps = 0;
  vlx_key coarse;
  const vlx_kernel_map *kernel_map = nullptr;
  CALL(vlx_region_taps, &kDown, 3, &taps);
  CALL(vlx_region_output, scene.manager, &scene.key, &kDown, &coarse, nullptr);
  CALL(vlx_kernel_map_get, scene.manager, &scene.key, &coarse, &kDown, &kernel_map);
  const Rows in(size);
  const Rows out(scene.KeepMap(coarse));
  for (const int32_t groups : {1, 2, kChannels}) {
    Rows kernel(taps * kChannels / groups);
    Rows bias(1);
    vlx_conv_options options = {3, kDown, kChannels, kChannels, VLX_LAYOUT_MINKOWSKI};
    options.kernel = kernel.view.data;
    options.bias = bias.view.data;
    options.groups = groups;
    Conv conv;
    CALL(vlx_conv_create, scene.context, &options, conv.out());
    CALL(vlx_conv_run, conv, kernel_map, in, out, out);
    log.Keep(out.values);
    CALL(vlx_conv_forward, &options, kernel_map, in, out);
    const Rows in_gradient(size);
    Floats weight_gradients(kChannels + kernel.values.size());
    const vlx_conv_gradients gradients = {in_gradient, &weight_gradients[kChannels],
                                          weight_gradients.data()};
    CALL(vlx_conv_backward, &options, kernel_map, in, out, &gradients);
    log.Keep(in_gradient.values);
    log.Keep(weight_gradients);
  }
}

void TourRoutes(Log &log, int32_t size) {
  const Scene scene(log, size);
  vlx_manager *manager = scene.manager;
  vlx_key other;
  const vlx_route *route = nullptr;
  CALL(vlx_region_output, manager, &scene.key, &kDown, &other, nullptr);
  CALL(vlx_route_pool, manager, &scene.key, &other, &kDown, &route);
  Reduce(log, route, VLX_REDUCE_MAX);
  CALL(vlx_route_global, manager, &scene.key, &other, &route);
  Reduce(log, route, VLX_REDUCE_MEAN);

  const vlx_route *broadcast = nullptr;
  CALL(vlx_route_reverse, route, &broadcast);
  const Rows rows(size);
  const Rows global(2);
  const Rows gradients[] = {Rows(size), Rows(2)};
  const vlx_operand a = {rows.view};
  const vlx_operand b = {global.view, broadcast};
  CALL(vlx_combine, manager, VLX_MULTIPLY, &a, &b, rows);
  CALL(vlx_combine_backward, manager, VLX_MULTIPLY, &a, &b, rows, gradients[0], gradients[1]);
  for (const Rows &gradient : gradients) log.Keep(gradient.values);

  const Rows scores(size, 1);
  CALL(vlx_map_top_k, manager, &scene.key, scores, size / 4, &other);
  CALL(vlx_route_between, manager, &scene.key, &other, &route);
  Reduce(log, route, VLX_REDUCE_SUM);
  Floats points(scene.coords.values.begin(), scene.coords.values.end());
  for (size_t i = 1; i < points.size(); i += 4) points[i] += 0.25F;
  for (const vlx_sampling sampling : {VLX_SAMPLE_CELL, VLX_SAMPLE_LINEAR}) {
    CALL(vlx_route_points, manager, &scene.key, points.data(), size, sampling, &route);
    Reduce(log, route, VLX_REDUCE_SUM);
  }
  const Ints index = Random(2).Permutation(size);
  CALL(vlx_route_index, manager, index.data(), size, size, &route);
  Reduce(log, route, VLX_REDUCE_MEAN);
}

void TourFeatures(Log &log, int32_t size) {
  const Scene scene(log, size);
  vlx_manager *manager = scene.manager;
  const Rows rows(size);
  const Rows gradient(size, kChannels, 1);
  CALL(vlx_activate, manager, VLX_SOFTMAX, 0, rows, rows);
  CALL(vlx_activate_backward, manager, VLX_SOFTMAX, 0, rows, gradient, gradient);
  Floats mean(kChannels);
  Floats variance(kChannels);
  CALL(vlx_moments, manager, &scene.key, rows, mean.data(), variance.data());
  for (const vlx_norm_kind kind : {VLX_NORM_BATCH, VLX_NORM_INSTANCE, VLX_NORM_LAYER}) {
    const vlx_norm norm = {kind,        1e-5F,           mean.data(), mean.data(),
                           mean.data(), variance.data(), true};
    Floats sums(size_t{2} * kChannels);
    const vlx_norm_gradients gradients = {gradient, sums.data(), &sums[kChannels]};
    CALL(vlx_normalize_backward, manager, &scene.key, &norm, rows, gradient, &gradients);
    CALL(vlx_normalize, manager, &scene.key, &norm, rows, rows);
    log.Keep(sums);
    log.Keep(gradient.values);
  }
  const Ints labels(size, 1);
  const vlx_loss loss = {VLX_LOSS_CROSS_ENTROPY, labels.data()};
  float value = 0;
  CALL(vlx_loss_run, manager, &loss, rows, gradient, &value);
  log.Keep(&value, sizeof value);
  const int64_t count = int64_t{size} * kChannels;
  Floats moments(2 * count);
  const vlx_adamw adamw = vlx_adamw_defaults(0.1F);
  const vlx_adamw_tensor tensor = {count, rows.view.data, gradient.view.data, moments.data(),
                                   &moments[count]};
  CALL(vlx_adamw_step, manager, &adamw, 1, &tensor);
  log.Keep(rows.values);
}

void TourVoxels(Log &log, int32_t size) {
  const Floats scan = TourScan(1, size);
  vlx_points points = vlx_points_f32(scan.data(), size, 4);
  const float cell[] = {1, 1, 1};
  const float range[] = {-50, -50, -1, 50, 50, 1};
  vlx_voxelizer grid = vlx_voxelizer_grid(3, cell, range);
  grid.max_points = 2;
  Ints coords(size_t{3} * size);
  for (const vlx_voxelizer &voxelizer : {grid, vlx_voxelizer_unbounded(3, 1e-6F)}) {
    const Context context = log.NewContext();
    size_t bytes = 0;
    Floats features(scan.size());
    vlx_voxels voxels = {size, coords.data(), features.data()};
    CALL(vlx_voxelize_workspace_size, context, &voxelizer, size, &bytes);
    CALL(vlx_voxelize, context, &voxelizer, &points, nullptr, &voxels);
    log.Keep(coords);
    log.Keep(features);
  }
  const Context context = log.NewContext();
  CALL(vlx_grid_shape, &grid, coords.data());
  CALL(vlx_points_choose_origin, &points, &grid);
  CALL(vlx_voxelize_dynamic, context, &grid, &points, coords.data(), nullptr);
  log.Keep(coords);
}

void TourBoxes(Log &log, int32_t size) {
  const Floats places = TourScan(1, size);
  Rows boxes(size, 7);
  for (int32_t i = 0; i < size; i++) {
    for (int32_t axis = 0; axis < 3; axis++) {
      boxes.values[7 * i + axis] = places[4 * i + axis];
      boxes.values[7 * i + 3 + axis] += 1.5F;
    }
  }
  const vlx_matrix some = {boxes.view.data, std::min(size / 32, 40), 7};
  Context context = log.NewContext();
  size_t bytes = 0;
  Floats ious(static_cast<size_t>(some.rows) * size);
  CALL(vlx_boxes_workspace_size, context, size, &bytes);
  CALL(vlx_box_iou, context, nullptr, &some, boxes, nullptr, ious.data());
  log.Keep(ious);
  context = log.NewContext();
  Ints indices(size);
  CALL(vlx_points_in_boxes, context, boxes, boxes, nullptr, indices.data(), nullptr);
  log.Keep(indices);

  const Floats scores = Random(3).Floats(size, 0, 1);
  for (const vlx_nms_method method : {VLX_NMS_HARD, VLX_NMS_SOFT_GAUSSIAN}) {
    context = log.NewContext();
    vlx_nms_options options = vlx_nms_defaults(VLX_BOX_FOOTPRINT, 0.3F);
    options.method = method;
    vlx_kept_boxes kept = {size, indices.data()};
    CALL(vlx_nms, context, &options, boxes, scores.data(), nullptr, &kept);
    log.Keep(indices);
  }
}

}  // namespace vlxtest
