// One forked worker uses the GPU without markers, a second runs the region, and a third is forked from that
// one once CUDA has started. The first process only waits.
#include <sys/wait.h>
#include <unistd.h>

#include "kernels.h"

template <typename Work>
static void in_worker(const Work& work) {
  const pid_t worker = fork();
  if (worker == 0) {
    work();
    _exit(0);
  }
  int status = -1;
  waitpid(worker, &status, 0);
  CHECK(status);
}

HAZARD(forked_workers) {
  const auto control = [&] {
    float *x = zeros(), *y = zeros();
    while (run.next()) {
      run.call(x, y, [&] { mix<<<1, kCount>>>(x, x, y); });
      if (run.step == 1 && !run.unseen) in_worker([] {});
    }
  };
  if (run.unseen) return control();
  in_worker([] { scale<<<1, kCount>>>(zeros(), 2, zeros()); });
  in_worker(control);
  _exit(0);
}
