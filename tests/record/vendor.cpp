// Programs that use a workspace as a library does. The tests make them a vendor's by the program's name.

#include "record/scenario.h"

namespace scenario {
namespace {

using Buffer = CUdeviceptr;

constexpr size_t kBytes = kCount * sizeof(float);
constexpr CUdeviceptr kSecond = kBytes;

CUdeviceptr new_workspace() {
  CUdeviceptr workspace = 0;
  must(cuMemAlloc(&workspace, 2 * kBytes));
  return workspace;
}

/// The input and the weights are each prepared in a part of the workspace, as for a convolution.
void prepares_weights(int call) {
  static const Buffer kWeights = filled(3);
  step(next_input(call), [](Buffer x, Buffer y) {
    const Buffer workspace = new_workspace();
    launch("scale", x, workspace, 2.0F);
    launch("scale", kWeights, workspace + kSecond, 5.0F);
    launch("add", workspace, workspace + kSecond, y);
    return y;
  });
}

/// The launches reach across the boundary between what look like two parts.
void reads_across_parts(int call) {
  static const Buffer kWeights = filled(3);
  step(next_input(call), [](Buffer x, Buffer y) {
    const Buffer workspace = new_workspace();
    const Buffer middle = workspace + kSecond / 2;
    launch("scale", kWeights, middle, 5.0F);
    launch("scale", x, workspace, 2.0F);
    launch("add", workspace, middle, y);
    return y;
  });
}

/// One launch changes its scratch only for inputs beyond a limit, which no traced one is.
void rarely_writes_scratch(int call) {
  step(next_input(call), [](Buffer x, Buffer y) {
    const Buffer scaled = allocate();
    launch("scale", x, scaled, 2.0F);
    launch("clamp_in_place", scaled, 1e30F);
    launch("scale", scaled, y, 3.0F);
    return y;
  });
}

}  // namespace

Scenarios vendor() {
  return {{"prepares_weights", prepares_weights},
          {"reads_across_parts", reads_across_parts},
          {"rarely_writes_scratch", rarely_writes_scratch}};
}

}  // namespace scenario
