// The default executor.
#include <omp.h>
#include <pthread.h>

#include "core/parallel.h"

static void run(void *team, int32_t workers, void (*work)(void *job, int32_t worker), void *job) {
  // Always the whole team: libgomp ends the threads that a smaller one leaves out. And a loop,
  // because a nested or limited team may have fewer threads than were asked for.
#pragma omp parallel for num_threads(*(const int32_t *)team) schedule(static, 1)
  for (int32_t worker = 0; worker < workers; worker++) work(job, worker);
}

vlx_executor vlx_openmp_executor(int32_t *threads) { return (vlx_executor){run, threads}; }

int32_t vlx_openmp_threads(void) { return omp_get_max_threads(); }

// In a forked child libgomp waits for ever on the parent's pool. With the pool ended before the
// fork, each process starts its own when it next needs one.
static void end_pool(void) { omp_pause_resource_all(omp_pause_soft); }

__attribute__((constructor)) static void survive_forks(void) {
  pthread_atfork(end_pool, NULL, NULL);
}
