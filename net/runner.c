#include "core/context.h"
#include "core/error.h"
#include "core/float_mode.h"
#include "net/model.h"
#include "net/result.h"

struct vlx_runner {
  vlx_frame frame;
  vlx_pool pool;
  vlx_result_room room;
};

static vlx_status equip(vlx_runner *self, const vlx_runner_options *options) {
  vlx_frame *frame = &self->frame;
  const vlx_graph *graph = frame->graph;
  frame->compute_background = options->compute_background;
  frame->slots = vlx_pool_take(&self->pool, graph->node_count * sizeof(vlx_slot));
  self->room.layers = vlx_pool_take(&self->pool, graph->node_count * sizeof(vlx_layer_profile));
  self->room.outputs = vlx_pool_take(&self->pool, graph->output_count * sizeof(vlx_output));
  VLX_TRY(self->pool.status);
  VLX_TRY(vlx_manager_create(graph->context, &options->arena, &frame->manager));
  frame->queue = &frame->manager->queue;
  return VLX_OK;
}

vlx_status vlx_runner_create(const vlx_model *model, const vlx_runner_options *options,
                             vlx_runner **runner) {
  VLX_REQUIRE_POINTER(runner);
  *runner = NULL;
  VLX_REQUIRE_POINTER(model);
  const vlx_allocator *allocator = &model->graph.context->allocator;
  vlx_runner *self = vlx_allocate(allocator, sizeof *self);
  if (!self) return VLX_ERROR_MEMORY;
  *self = (vlx_runner){.frame.graph = &model->graph, .pool.allocator = allocator};
  const vlx_status status = equip(self, options ? options : &(vlx_runner_options){0});
  if (status == VLX_OK) {
    *runner = self;
  } else {
    vlx_runner_destroy(self);
  }
  return status;
}

void vlx_runner_destroy(vlx_runner *runner) {
  if (!runner) return;
  vlx_manager_destroy(runner->frame.manager);
  vlx_pool_destroy(&runner->pool);
  vlx_release(runner->pool.allocator, runner);
}

vlx_arena_usage vlx_runner_memory(const vlx_runner *runner) {
  return vlx_manager_memory(runner ? runner->frame.manager : NULL);
}

static vlx_status run(vlx_runner *runner, vlx_frame_input input, vlx_result *result) {
  VLX_REQUIRE(result, "the result is NULL");
  *result = (vlx_result){0};
  VLX_REQUIRE(runner, "the runner is NULL");
  VLX_REQUIRE(input.features || (input.scans && input.scan_count >= 1),
              "a frame needs at least one scan, or features for its voxels");
  vlx_frame *frame = &runner->frame;
  vlx_manager_reset(frame->manager);
  frame->input = input;
  const vlx_float_mode callers = vlx_float_mode_enter();
  vlx_status status = vlx_frame_run(frame);
  if (status == VLX_OK) status = vlx_result_collect(frame, runner->room, result);
  vlx_float_mode_leave(callers);
  if (status == VLX_OK) {
    vlx_arena_settle(&frame->manager->arena);
  } else {
    *result = (vlx_result){0};
    vlx_manager_reset(frame->manager);
  }
  return status;
}

vlx_status vlx_runner_run(vlx_runner *runner, vlx_points scan, vlx_result *result) {
  return vlx_runner_run_batch(runner, &scan, 1, result);
}

vlx_status vlx_runner_run_batch(vlx_runner *runner, const vlx_points *scans, int32_t count,
                                vlx_result *result) {
  return run(runner, (vlx_frame_input){.scans = scans, .scan_count = count}, result);
}

vlx_status vlx_runner_run_voxels(vlx_runner *runner, const int32_t *coords,
                                 const vlx_matrix *features, vlx_result *result) {
  return run(runner, (vlx_frame_input){.coords = coords, .features = features}, result);
}
