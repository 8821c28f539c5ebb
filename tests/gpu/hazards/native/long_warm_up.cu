// The first three calls differ, for --skip. The input `call` shows which ones --every kept.
#include "kernels.h"

HAZARD(long_warm_up) {
  float *x = zeros(), *call = zeros(), *y = zeros();
  while (run.next()) {
    copy_now(call, std::vector<float>(kCount, run.step + (run.unseen ? 100 : 1)).data(), kBytes);
    run.call(x, y, [&] {
      run.input("call", {call});
      for (int64_t i = run.step; i < 3; ++i) scale<<<1, kCount>>>(x, 2, y);
      mix<<<1, kCount>>>(x, call, y);
    });
  }
}
