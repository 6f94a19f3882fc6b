#include "tests/support/executor.h"

#include <thread>
#include <vector>

namespace vlxtest {

vlx_executor PthreadExecutor() {
  return {[](void *, int32_t workers, void (*work)(void *, int32_t), void *job) {
            std::vector<std::thread> threads(workers);
            for (int32_t w = 0; w < workers; w++) threads[w] = std::thread(work, job, w);
            for (std::thread &thread : threads) thread.join();
          },
          nullptr};
}

vlx_executor BackwardExecutor() {
  return {[](void *, int32_t workers, void (*work)(void *, int32_t), void *job) {
            for (int32_t w = workers - 1; w >= 0; w--) work(job, w);
          },
          nullptr};
}

}  // namespace vlxtest
