#include "runtime/fallback/stage.h"

// The stage's arena has no slab, so each of its blocks comes from these. The CPU's primitives thus
// get host memory, and a frame under the high-water mark still allocates nothing.
static void *borrow_block(void *arena, size_t bytes) {
  return vlx_arena_take(arena, bytes, 1, VLX_ARENA_HOST);
}

static void return_block(void *arena, void *block) { vlx_arena_give(arena, block); }

void vlx_stage_open(vlx_stage *stage, const vlx_queue *device) {
  const vlx_context *context = device->context;
  stage->device = device;
  stage->copies = vlx_queue_has_own_memory(device);
  stage->listed_pairs = false;
  stage->cpu = (vlx_queue){.context = context->host,
                           .backend = &context->host->backend,
                           .arena = stage->copies ? &stage->arena : device->arena};
  const vlx_allocator lender = device->arena
                                   ? (vlx_allocator){borrow_block, return_block, device->arena}
                                   : context->arena.spaces[stage->copies].allocator;
  stage->status = vlx_arena_init(&stage->arena, &lender, NULL, NULL);
}

vlx_status vlx_stage_close(vlx_stage *stage) {
  // A download may still be on its way to the memory that is freed here.
  if (stage->status != VLX_OK && stage->copies) stage->device->backend->wait(stage->device);
  // The stage's arena takes any refusal of its lender for a lack of memory.
  const vlx_arena *lender = stage->device->arena;
  if (stage->status == VLX_ERROR_MEMORY && lender && lender->status == VLX_ERROR_CAPACITY) {
    stage->status =
        VLX_FAIL(VLX_ERROR_CAPACITY, "the %s holds %zu bytes, and the CPU needs more",
                 lender->borrowed ? "workspace" : "fixed arena", lender->spaces[0].slab_bytes);
  }
  vlx_arena_destroy(&stage->arena);
  return stage->status;
}

bool vlx_stage_ready(vlx_stage *stage) {
  if (stage->status == VLX_OK) stage->status = stage->device->backend->wait(stage->device);
  return stage->status == VLX_OK;
}

static void *take_from(vlx_stage *stage, vlx_arena *arena, size_t bytes, unsigned where) {
  if (stage->status != VLX_OK) return NULL;
  void *block = vlx_arena_take(arena, bytes, 1, where);
  stage->status = arena->status;
  return block;
}

void *vlx_stage_scratch(vlx_stage *stage, size_t bytes) {
  return take_from(stage, &stage->arena, bytes, 0);
}

void *vlx_stage_take(vlx_stage *stage, size_t bytes, unsigned where) {
  return take_from(stage, stage->device->arena, bytes, where);
}

void *vlx_stage_room(vlx_stage *stage, const void *device, size_t bytes) {
  return device && stage->copies ? vlx_stage_scratch(stage, bytes) : (void *)device;
}

void vlx_stage_copy(vlx_stage *stage, void *to, const void *from, size_t begin, size_t end) {
  if (stage->status != VLX_OK || !stage->copies || !to || begin == end) return;
  stage->status = stage->device->backend->copy(stage->device, (char *)to + begin,
                                               (const char *)from + begin, end - begin);
}

void *vlx_stage_in(vlx_stage *stage, const void *device, size_t bytes) {
  void *room = vlx_stage_room(stage, device, bytes);
  vlx_stage_copy(stage, room, device, 0, bytes);
  return room;
}

void *vlx_stage_give(vlx_stage *stage, const void *host, size_t bytes, unsigned where) {
  if (!host || !stage->copies) return (void *)host;
  void *block = vlx_stage_take(stage, bytes, where);
  vlx_stage_copy(stage, block, host, 0, bytes);
  return block;
}

int32_t vlx_stage_count(vlx_stage *stage, vlx_count count) {
  int32_t value = 0;
  if (stage->status == VLX_OK) stage->status = vlx_count_read(stage->device, count, &value);
  return stage->status == VLX_OK ? value : 0;
}

vlx_count vlx_stage_exact(vlx_stage *stage, vlx_count count) {
  const int32_t value = vlx_stage_count(stage, count);
  if (stage->status == VLX_OK && value != count.capacity) {
    stage->status = VLX_FAIL(VLX_ERROR_ARGUMENT,
                             "the back end \"%s\" gave %d rows a capacity of %d; outside "
                             "run_frame() the two must be equal",
                             stage->device->backend->name, value, count.capacity);
  }
  return (vlx_count){.capacity = count.capacity};
}
