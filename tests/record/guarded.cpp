// Programs whose host reads the same bytes in every traced call. test_guarded.py says what must follow.
#include "record/scenario.h"

namespace scenario {
namespace {

using Buffer = CUdeviceptr;

/// Whether the first element is at least 1, as it is in every traced input.
bool starts_high(Buffer values) {
  const Buffer flag = allocate();
  launch("scale", values, flag, 1.0F);
  launch("clamp_in_place", flag, 1.0F);
  float first = 0;
  must(cuMemcpyDtoH(&first, flag, sizeof(first)));
  must(cuMemFree(flag));
  return first == 1;
}

/// The total is undeclared state, and changes before the branch.
void steady_branch(int call) {
  static const Buffer kTotal = filled(0);
  step(next_input(call), [](Buffer x, Buffer y) {
    launch("accumulate", x, kTotal);
    launch("scale", kTotal, y, starts_high(x) ? 2.0F : -1.0F);
    return y;
  });
}

void last_line_branch(int call) {
  step(next_input(call), [](Buffer x, Buffer y) {
    launch("scale", x, y, 2.0F);
    if (!starts_high(y)) must(cuMemsetD8(y, 0, sizeof(Values)));
    return y;
  });
}

void constant_branch(int call) {
  static const Buffer kSetting = filled(3);
  step(next_input(call), [](Buffer x, Buffer y) {
    launch("scale", x, y, starts_high(kSetting) ? 2.0F : -1.0F);
    return y;
  });
}

}  // namespace

Scenarios guarded() {
  return {{"steady_branch", steady_branch},
          {"last_line_branch", last_line_branch},
          {"constant_branch", constant_branch}};
}

}  // namespace scenario
