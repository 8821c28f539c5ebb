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

/// One fill clears a lock and a counter, to each of which the last launch has a pointer.
void clears_two_parts(int call) {
  static const Buffer kWeights = filled(3);
  step(next_input(call), [](Buffer x, Buffer y) {
    const Buffer workspace = allocate(3 * kCount);
    launch("scale", kWeights, workspace, 5.0F);
    must(cuMemsetD8(workspace + kSecond, 0, 2 * kBytes));
    launch("add", x, workspace + kSecond, workspace + 2 * kSecond);
    launch("add", workspace, workspace + 2 * kSecond, y);
    return y;
  });
}

/// Three products of one input each pass partial results through the library's one workspace.
void shares_a_workspace(int call) {
  static const Buffer kWorkspace = allocate();
  step(next_input(call), [](Buffer x, Buffer y) {
    const std::array products{allocate(), allocate(), allocate()};
    float factor = 2;
    for (const Buffer product : products) {
      launch("scale", x, kWorkspace, factor++);
      launch("add", kWorkspace, x, product);
    }
    const Buffer sum = allocate();
    launch("add", products[0], products[1], sum);
    launch("add", sum, products[2], y);
    return y;
  });
}

/// What one launch leaves in the workspace serves two results.
void reuses_its_workspace(int call) {
  static const Buffer kWorkspace = allocate();
  step(next_input(call), [](Buffer x, Buffer y) {
    const std::array products{allocate(), allocate()};
    launch("scale", x, kWorkspace, 2.0F);
    for (const Buffer product : products) launch("add", kWorkspace, x, product);
    launch("add", products[0], products[1], y);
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
  return {{"prepares_weights", prepares_weights},     {"clears_two_parts", clears_two_parts},
          {"shares_a_workspace", shares_a_workspace}, {"reuses_its_workspace", reuses_its_workspace},
          {"reads_across_parts", reads_across_parts}, {"rarely_writes_scratch", rarely_writes_scratch}};
}

}  // namespace scenario
