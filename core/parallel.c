#include "core/parallel.h"

#include <stdatomic.h>

#include "core/context.h"
#include "core/float_mode.h"
#include "core/integer.h"

enum { MAX_SHARES = 64 };

// A worker starts on its own run of pieces, so that consecutive loops over the same rows find them
// in the same core's cache, and then helps with the others' runs.
typedef struct share {
  _Alignas(VLX_ALIGNMENT) atomic_int_least64_t next;
  int64_t end;
} share;

typedef struct loop {
  share shares[MAX_SHARES];
  int32_t share_count;
  int64_t count;
  int64_t grain;
  void (*body)(void *job, vlx_range range);
  void *job;
} loop;

static void work(void *job, int32_t worker) {
  loop *self = job;
  const vlx_float_mode callers = vlx_float_mode_enter();
  for (int32_t turn = 0; turn < self->share_count; turn++) {
    share *pieces = &self->shares[(worker + turn) % self->share_count];
    for (;;) {
      const int64_t index = atomic_fetch_add_explicit(&pieces->next, 1, memory_order_relaxed);
      if (index >= pieces->end) break;
      const int64_t begin = index * self->grain;
      const int64_t end = VLX_MIN(begin + self->grain, self->count);
      self->body(self->job, (vlx_range){begin, end, index, worker});
    }
  }
  vlx_float_mode_leave(callers);
}

void vlx_parallel_for(const vlx_context *context, int64_t count, int64_t grain,
                      void (*body)(void *job, vlx_range range), void *job) {
  if (count <= 0) return;
  const int64_t pieces = vlx_ceil_div(count, grain);
  const int32_t workers = (int32_t)VLX_MIN(pieces, context->threads);
  loop self;  // No initializer: it would clear four kilobytes of unused shares.
  self.share_count = VLX_MIN(workers, MAX_SHARES);
  self.count = count;
  self.grain = grain;
  self.body = body;
  self.job = job;
  for (int32_t i = 0; i < self.share_count; i++) {
    atomic_init(&self.shares[i].next, pieces * i / self.share_count);
    self.shares[i].end = pieces * (i + 1) / self.share_count;
  }
  if (workers == 1) {
    work(&self, 0);
  } else {
    context->executor.run(context->executor.user, workers, work, &self);
  }
}
