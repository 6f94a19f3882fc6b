#include "gpu/coords/set.cuh"

namespace {

struct projection {
  int32_t dims;
  int32_t columns[VLX_MAX_DIMS];
  int32_t scales[VLX_MAX_DIMS];
  int32_t units[VLX_MAX_DIMS];
  uint32_t first_code;  // A fault's code is this plus the axis.
};

__global__ void project(vlx_gpu_index source, projection how, int32_t *to, int64_t pitch,
                        vlx_gpu_fault *fault) {
  const int64_t row = vlx_gpu_thread();
  if (row >= source.rows.capacity) return;
  int32_t batch = -1;
  if (row < vlx_gpu_rows(source.rows)) {
    batch = source.cells[row];
    VLX_GPU_EACH_COLUMN(column, 1, 1 + how.dims) {
      const int32_t axis = column - 1;
      const int64_t cell = source.cells[(size_t)how.columns[axis] * source.rows.capacity + row];
      to[column * pitch + row] = (int32_t)(cell * how.scales[axis]);
      if (vlx_fits_int32(cell * how.scales[axis] * how.units[axis])) continue;
      vlx_gpu_raise(fault, how.first_code + axis);
      batch = -1;
    }
  }
  to[row] = batch;
}

vlx_gpu_bounds unite(const vlx_projection *sources, int32_t count, const vlx_coord_set *set) {
  vlx_gpu_bounds bounds = {};
  for (int32_t column = 0; column <= set->dims; column++) {
    int64_t low = INT64_MAX;
    int64_t high = INT64_MIN;
    for (int32_t i = 0; i < count; i++) {
      const vlx_gpu_bounds &own = vlx_gpu_index_of(sources[i].set).layout.bounds;
      const int32_t from = column ? 1 + sources[i].axes[column - 1] : 0;
      const int64_t scale = column ? sources[i].scales[column - 1] : 1;
      low = VLX_MIN(low, own.low[from] * scale);
      high = VLX_MAX(high, own.high[from] * scale);
    }
    vlx_gpu_bound_column(&bounds, column, low, high, column ? set->unit[column - 1] : 1);
  }
  return bounds;
}

vlx_status project_all(const vlx_queue *queue, const vlx_projection *sources, int32_t count,
                       const vlx_coord_set *set, int32_t *cells, int64_t pitch) {
  vlx_gpu_fault *fault = nullptr;
  VLX_TRY(vlx_gpu_fault_open(queue, &fault));
  for (int32_t i = 0; i < count; cells += sources[i++].set->rows.capacity) {
    projection how = {set->dims, {}, {}, {}, (uint32_t)i * VLX_MAX_DIMS};
    for (int32_t axis = 0; axis < set->dims; axis++) {
      how.columns[axis] = 1 + sources[i].axes[axis];
      how.scales[axis] = sources[i].scales[axis];
      how.units[axis] = set->unit[axis];
      if (!vlx_fits_int32((int64_t)how.scales[axis] * how.units[axis]))
        return vlx_refuse_scaled(axis);
    }
    const vlx_gpu_index &source = vlx_gpu_index_of(sources[i].set);
    VLX_TRY(vlx_gpu_launch(queue, project, vlx_gpu_threads(source.rows.capacity), source, how,
                           cells, pitch, fault));
  }
  uint32_t code = 0;
  VLX_TRY(vlx_gpu_fault_read(queue, fault, &code));
  return code == VLX_GPU_NO_FAULT ? VLX_OK : vlx_refuse_scaled((int32_t)(code % VLX_MAX_DIMS));
}

}  // namespace

vlx_status vlx_gpu_merge(const vlx_queue *queue, const vlx_projection *sources, int32_t count,
                         vlx_coord_set *set, vlx_segments *segments) {
  int64_t total = 0;
  for (int32_t i = 0; i < count; i++) total += sources[i].set->rows.capacity;
  VLX_TRY(vlx_check_merged(total));
  int32_t *cells = VLX_SCRATCH(queue->arena, int32_t, (1 + set->dims) * total);
  VLX_TRY(queue->arena->status);
  VLX_TRY(project_all(queue, sources, count, set, cells, total));
  const vlx_gpu_columns rows = {1 + set->dims, {(int32_t)total, nullptr}, cells};
  vlx_gpu_groups groups;
  VLX_TRY(vlx_gpu_keep_groups(queue, rows, unite(sources, count, set), &groups, set));
  *segments = {groups.starts, 0, (int32_t)total, groups.members};
  return VLX_OK;
}
