// Halves a cloud until each tile fits, or says why none can.
#include <math.h>
#include <stdio.h>

#include "core/context.h"
#include "core/error.h"
#include "core/float_mode.h"
#include "core/integer.h"
#include "net/intake.h"
#include "net/model.h"
#include "net/runner.h"
#include "net/tiling/cuts.h"
#include "net/tiling/estimate.h"
#include "net/tiling/outputs.h"
#include "voxelize/grid.h"

// Kept from the arena for outputs whose rows are not known beforehand.
static const double GROWTH_SHARE = 0.25;
// Tiles differ in their bytes per weight, so the next aims under what the last one suggests.
static const double AIM = 0.85;
// On the memory that a refusal asks for.
static const double MARGIN = 1.25;

typedef struct job {
  vlx_tiled_result done;  // First, since the caller holds its address.
  vlx_tiling_options options;
  vlx_float_mode callers_mode;
  vlx_budget budget;
  vlx_index index;
  vlx_cutter cutter;
  vlx_tile tile;
  vlx_collector collector;
  double heaviest;  // The weight up to which a tile is worth a try.
  bool has_tried_densest;
  int64_t points_done;
} job;

static void tell_progress(job *self, int64_t points) {
  self->points_done += points;
  if (!self->options.progress) return;
  vlx_float_mode_leave(self->callers_mode);
  self->options.progress(self->options.user, self->points_done, self->index.scan.count);
  self->callers_mode = vlx_float_mode_enter();
}

// `reason` names what `box` is, as the subject of "needs".
static vlx_status refuse(job *self, const vlx_span *box, const char *reason) {
  const size_t allowance = self->tile.allowance;
  double arena = 0;
  vlx_tile_restart(&self->tile, 0);
  VLX_TRY(vlx_estimate_arena(&self->tile, box, &arena));
  vlx_tile_restart(&self->tile, 0);
  const double share = self->collector.grows ? 1 - GROWTH_SHARE : 1;
  const double bytes = (double)(self->budget.used + vlx_tile_overhead(self->tile.model)) +
                       fmax(arena, (double)allowance) * (arena > 0 ? MARGIN / share : 1);
  return VLX_FAIL(VLX_ERROR_CAPACITY, "%s needs %s %.1f MiB in all, and the limit is %.1f MiB",
                  reason, arena > 0 ? "about" : "more than", vlx_mebibytes(bytes),
                  vlx_mebibytes((double)self->budget.limit));
}

static vlx_status refuse_overlap(job *self, vlx_span core) {
  const vlx_cutter *cutter = &self->cutter;
  vlx_cutter_find_densest(cutter, vlx_cutter_weigh(cutter, &core), &core);
  const vlx_span box = vlx_cutter_surround(cutter, &core);
  int64_t overlap = 0;
  for (int32_t axis = 0; axis < self->index.grid.dims; axis++)
    overlap = VLX_MAX(overlap, VLX_MAX(cutter->reach.below[axis], cutter->reach.above[axis]));
  char reason[VLX_MESSAGE_BYTES];
  snprintf(reason, sizeof reason,
           "tiles must overlap by %lld cells, so where the cloud is densest even the smallest has "
           "%lld points, and",
           (long long)overlap, (long long)vlx_index_list(&self->index, &box, NULL).points);
  return refuse(self, &box, reason);
}

static void share_memory(job *self, size_t growth) {
  vlx_tile_restart(&self->tile, growth);
  if (self->collector.grows)
    self->tile.allowance -= (size_t)(GROWTH_SHARE * (double)self->tile.allowance);
}

// Leaves the tile's result, and room to collect it, if it `fits`.
static vlx_status try_tile(job *self, const vlx_span *core, double weight, bool *fits) {
  vlx_tile *tile = &self->tile;
  const vlx_span box = vlx_cutter_surround(&self->cutter, core);
  vlx_status status = vlx_tile_run(tile, &box);
  const size_t growth = status == VLX_OK ? vlx_collector_growth(&self->collector, tile, core) : 0;
  if (growth > vlx_budget_room(&self->budget)) {
    share_memory(self, growth);
    status = vlx_tile_run(tile, &box);
  }
  *fits = status == VLX_OK;
  if (!*fits) {
    self->heaviest = fmin(self->heaviest, AIM * weight);
  } else if (weight > self->heaviest / 4) {  // A light tile's bytes are mostly fixed ones.
    self->heaviest = AIM * weight * (double)tile->allowance / (double)tile->bytes_needed;
  }
  return status == VLX_ERROR_CAPACITY ? VLX_OK : status;
}

// So that a refusal comes at once, and not after most of the work.
static vlx_status try_densest(job *self) {
  enum { SURELY_FITS = 16 };  // Times its weight.
  self->has_tried_densest = true;
  vlx_span core;
  bool fits = true;
  if (vlx_cutter_find_densest(&self->cutter, (int64_t)(self->tile.allowance / SURELY_FITS), &core))
    VLX_TRY(try_tile(self, &core, (double)vlx_cutter_weigh(&self->cutter, &core), &fits));
  return fits ? VLX_OK : refuse_overlap(self, core);
}

// NOLINTNEXTLINE(misc-no-recursion): each level halves a weight or an axis.
static vlx_status run_core(job *self, const vlx_span *core) {
  const double weight = (double)vlx_cutter_weigh(&self->cutter, core);
  if (weight == 0 && self->index.total.points > 0) return VLX_OK;
  vlx_span halves[2];
  const bool is_light = weight <= self->heaviest;
  bool fits = false;
  if (is_light) VLX_TRY(try_tile(self, core, weight, &fits));
  if (!fits && weight > 0 && vlx_cutter_halve(&self->cutter, core, halves)) {
    if (!self->has_tried_densest) VLX_TRY(try_densest(self));
    VLX_TRY(run_core(self, &halves[0]));
    return run_core(self, &halves[1]);
  }
  if (!is_light) VLX_TRY(try_tile(self, core, weight, &fits));
  if (!fits) return refuse_overlap(self, *core);
  VLX_TRY(vlx_collector_add(&self->collector, &self->tile, core));
  self->done.tiles++;
  self->done.points_run += self->tile.census.points;
  tell_progress(self, vlx_index_list(&self->index, core, NULL).points);
  return VLX_OK;
}

static vlx_status run_tiles(job *self, const vlx_reach *reach) {
  const vlx_model *model = self->tile.model;
  vlx_collector *collector = &self->collector;
  *collector =
      (vlx_collector){model, &self->index, &self->budget, .labels_only = self->options.labels_only};
  VLX_TRY(vlx_collector_open(collector));
  self->cutter = vlx_cutter_make(&model->graph, reach, &self->index);
  share_memory(self, 0);
  self->heaviest = (double)self->tile.allowance;
  const int64_t dropped = self->points_done = self->index.scan.count - self->index.total.points;
  VLX_TRY(run_core(self, &self->cutter.whole));
  vlx_tile_restart(&self->tile, 0);
  vlx_index_release(&self->index, &self->budget);
  VLX_TRY(vlx_collector_close(collector));
  self->done.result = (vlx_result){.output_count = model->graph.output_count,
                                   .outputs = collector->outputs,
                                   .voxels = (int32_t)self->index.total.voxels,
                                   .dropped_points = dropped};
  if (collector->labels_only) self->done.labels = (const int32_t *const *)collector->labels;
  return VLX_OK;
}

// -1 if the point was dropped, or its voxel skipped.
static vlx_status find_voxel(const job *self, int32_t point, int32_t *voxel) {
  int32_t coords[1 + VLX_MAX_DIMS] = {0};
  *voxel = vlx_index_cell(&self->index, point, coords + 1) ? 0 : -1;
  if (*voxel < 0 || self->tile.result.skipped_points == 0) return VLX_OK;
  const vlx_frame *frame = &self->tile.runner->frame;
  return vlx_map_find(frame->manager, &frame->slots[0].map->key, coords, 1, voxel);
}

static vlx_status label_one_pass(job *self) {
  vlx_arena *arena = self->tile.runner->frame.queue->arena;
  const vlx_report *report = &self->tile.runner->report;
  const int32_t **all = VLX_KEEP(arena, const int32_t *, report->output_count);
  for (int32_t i = 0; i < report->output_count; i++) {
    vlx_output *output = &report->outputs[i];
    int32_t *labels = VLX_KEEP(arena, int32_t, output->rows);
    VLX_TRY(arena->status);
    for (int32_t row = 0, voxel = 0; row < output->rows; row++) {
      if (output->per_point) VLX_TRY(find_voxel(self, row, &voxel));
      labels[row] = voxel < 0 ? -1 : vlx_label_of(output, row);
    }
    all[i] = labels;
    output->features = NULL;
    if (output->per_point) output->coords = NULL;
  }
  self->done.labels = all;
  return arena->status;
}

// The last error says why the cloud cannot be cut.
static vlx_status run_one_pass(job *self) {
  char reason[VLX_MESSAGE_BYTES];
  snprintf(reason, sizeof reason, "%s; one pass", vlx_last_error());
  vlx_tile_restart(&self->tile, 0);
  vlx_status status = vlx_tile_run(&self->tile, NULL);
  if (status == VLX_OK && self->options.labels_only) status = label_one_pass(self);
  if (status == VLX_ERROR_CAPACITY) {
    vlx_tile_restart(&self->tile, 0);
    status = self->index.nodes ? VLX_OK : vlx_index_build(&self->index, &self->budget);
    if (status == VLX_ERROR_CAPACITY) {
      return VLX_FAIL(status, "%s needs more than the limit of %.1f MiB", reason,
                      vlx_mebibytes((double)self->budget.limit));
    }
    return status == VLX_OK ? refuse(self, &self->index.bounds, reason) : status;
  }
  VLX_TRY(status);
  self->done.result = self->tile.result;
  self->done.tiles = 1;
  self->done.points_run = self->index.scan.count;
  tell_progress(self, self->index.scan.count);
  return VLX_OK;
}

static vlx_status run(job *self, const vlx_points *scan) {
  const vlx_graph *graph = &self->tile.model->graph;
  vlx_index *index = &self->index;
  index->grid = vlx_intake_of(graph)->grid;
  VLX_TRY(vlx_intake_resolve(graph, scan, &index->scan));
  vlx_reach reach;
  if (vlx_model_reach(self->tile.model, &reach) != VLX_OK) return run_one_pass(self);
  VLX_TRY(vlx_index_build(index, &self->budget));
  if (index->total.voxels <= index->grid.max_voxels) return run_tiles(self, &reach);
  vlx_error_set(
      "max_voxels keeps the first %d of all %lld voxels, so the cloud cannot be cut into "
      "tiles",
      index->grid.max_voxels, (long long)index->total.voxels);
  return run_one_pass(self);
}

vlx_status vlx_run_tiled(const vlx_model *model, vlx_points scan, const vlx_tiling_options *options,
                         vlx_tiled_result **result) {
  VLX_REQUIRE_POINTER(result);
  *result = NULL;
  VLX_REQUIRE_POINTER(model);
  VLX_REQUIRE_POINTER(options);
  VLX_REQUIRE(options->memory_limit > 0, "the memory limit is 0");
  const vlx_context *context = model->graph.context;
  if (vlx_queue_has_own_memory(&context->queue))
    return VLX_FAIL(VLX_ERROR_UNSUPPORTED, "a memory limit needs a model on the CPU");
  vlx_budget budget = {&context->allocator, options->memory_limit, .used = options->memory_in_use};
  VLX_TRY(vlx_budget_check(&budget, sizeof(job), "the model and the points"));
  budget.used += sizeof(job);
  job *self = vlx_allocate(&context->allocator, sizeof *self);
  if (!self) return VLX_ERROR_MEMORY;
  *self = (job){.options = *options,
                .budget = budget,
                .tile = {model, &self->index, .budget = &self->budget}};
  self->callers_mode = vlx_float_mode_enter();
  const vlx_status status = run(self, &scan);
  vlx_float_mode_leave(self->callers_mode);
  if (status == VLX_OK) {
    *result = &self->done;
  } else {
    vlx_tiled_result_destroy(&self->done);
  }
  return status;
}

void vlx_tiled_result_destroy(vlx_tiled_result *result) {
  if (!result) return;
  job *self = (job *)result;
  vlx_runner_destroy(self->tile.runner);
  vlx_budget_destroy(&self->budget);
  vlx_release(self->budget.allocator, self);
}
