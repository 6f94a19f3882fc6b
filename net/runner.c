#include "net/runner.h"
#include "core/context.h"
#include "core/error.h"
#include "core/float_mode.h"
#include "net/intake.h"
#include "net/model.h"

enum { USUAL_SCANS = 64 };

static vlx_status reserve_scans(vlx_runner *self, int32_t count) {
  if (count <= self->scan_capacity) return VLX_OK;
  vlx_scan *scans = vlx_allocate(self->pool.allocator, count * sizeof *scans);
  if (!scans) return VLX_ERROR_MEMORY;
  vlx_release(self->pool.allocator, self->scans);
  self->scans = scans;
  self->scan_capacity = count;
  return VLX_OK;
}

static vlx_status equip(vlx_runner *self, const vlx_runner_options *options) {
  vlx_frame *frame = &self->frame;
  const vlx_graph *graph = frame->graph;
  frame->compute_background = options->compute_background;
  frame->slots = vlx_pool_take(&self->pool, graph->node_count * sizeof(vlx_slot));
  self->report.layers = vlx_pool_take(&self->pool, graph->node_count * sizeof(vlx_layer_profile));
  self->report.outputs = vlx_pool_take(&self->pool, graph->output_count * sizeof(vlx_output));
  self->report.output_rows = vlx_pool_take(&self->pool, graph->output_count * sizeof(vlx_count));
  VLX_TRY(self->pool.status);
  VLX_TRY(reserve_scans(self, USUAL_SCANS));
  VLX_TRY(vlx_manager_create_on(graph->context, &options->arena, options->stream, &frame->manager));
  frame->queue = &frame->manager->queue;
  frame->profiled = options->profile || !vlx_queue_has_own_memory(frame->queue);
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
  vlx_release(runner->pool.allocator, runner->scans);
  vlx_pool_destroy(&runner->pool);
  vlx_release(runner->pool.allocator, runner);
}

vlx_arena_usage vlx_runner_memory(const vlx_runner *runner) {
  return vlx_manager_memory(runner ? runner->frame.manager : NULL);
}

static vlx_status enqueue(void *job, const vlx_scan *scans) {
  vlx_runner *self = job;
  vlx_manager_reset(self->frame.manager);
  self->frame.input.scans = scans;
  VLX_TRY(vlx_frame_run(&self->frame));
  return vlx_report_gather(&self->frame, &self->report);
}

static vlx_status run_to_the_end(vlx_runner *self) {
  vlx_frame_input *input = &self->frame.input;
  const vlx_queue *queue = self->frame.queue;
  const vlx_backend *backend = queue->backend;
  input->staged =
      backend->run_frame && input->scans && !self->frame.profiled && !self->frame.graph->trains;
  if (input->staged)
    return backend->run_frame(queue, input->scans, input->scan_count, enqueue, self);
  if (backend->forget_frame) backend->forget_frame(queue);
  const vlx_status status = enqueue(self, input->scans);
  VLX_TRY(backend->wait(queue));  // After a failure too: a download may still be on its way.
  return status;
}

static vlx_status run(vlx_runner *self, vlx_frame_input input, vlx_result *result) {
  self->frame.input = input;
  const vlx_float_mode callers = vlx_float_mode_enter();
  const vlx_status status = run_to_the_end(self);
  vlx_float_mode_leave(callers);
  if (status == VLX_OK) {
    vlx_report_publish(&self->report, self->scans, result);
    vlx_arena_settle(&self->frame.manager->arena);
  } else {
    vlx_manager_reset(self->frame.manager);
  }
  return status;
}

vlx_status vlx_runner_run(vlx_runner *runner, vlx_points scan, vlx_result *result) {
  return vlx_runner_run_batch(runner, &scan, 1, result);
}

vlx_status vlx_runner_run_batch(vlx_runner *runner, const vlx_points *scans, int32_t count,
                                vlx_result *result) {
  VLX_REQUIRE_POINTER(result);
  *result = (vlx_result){0};
  VLX_REQUIRE_POINTER(runner);
  VLX_REQUIRE_POINTER(scans);
  VLX_REQUIRE(count >= 1 && count <= VLX_MAX_SCANS, "%d scans; a frame has 1 to %d", count,
              VLX_MAX_SCANS);
  VLX_TRY(reserve_scans(runner, count));
  for (int32_t i = 0; i < count; i++) {
    const vlx_status status = vlx_intake_resolve(runner->frame.graph, &scans[i], &runner->scans[i]);
    if (status != VLX_OK) return count > 1 ? VLX_FAIL_IN(status, "scan %d", i) : status;
  }
  return run(runner, (vlx_frame_input){.scans = runner->scans, .scan_count = count}, result);
}

vlx_status vlx_runner_run_voxels(vlx_runner *runner, const int32_t *coords,
                                 const vlx_matrix *features, vlx_result *result) {
  VLX_REQUIRE_POINTER(result);
  *result = (vlx_result){0};
  VLX_REQUIRE_POINTER(runner);
  VLX_REQUIRE_POINTER(features);
  return run(runner, (vlx_frame_input){.coords = coords, .features = features}, result);
}
