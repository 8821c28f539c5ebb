// Registers leapp::warp_runner through PyTorch's stable ABI, and implements <leapp/torch.h>. A kernel reports
// a failure as that ABI expects, by throwing a standard exception.

#include <leapp/torch.h>
#include <torch/csrc/stable/library.h>

#include "adapters/torch/bundle_cache.h"

namespace leapp {
namespace {

using torch::stable::detail::from;
using torch::stable::detail::to;

/// In place of TORCH_BOX, whose conversion of a string leaks a copy of it in PyTorch 2.11.
std::string take_string(StableIValue value) {
  const std::unique_ptr<StringOpaque, decltype(&torch_delete_string)> handle{to<StringHandle>(value),
                                                                             torch_delete_string};
  const char* characters = nullptr;
  size_t size = 0;
  TORCH_ERROR_CODE_CHECK(torch_string_c_str(handle.get(), &characters));
  TORCH_ERROR_CODE_CHECK(torch_string_length(handle.get(), &size));
  return {characters, size};
}

Placement place_on(int device) {
  if (device == kOnHost) return {};
  CUstream stream = current_stream(device);
  return {.device = device, .stream = stream, .capture = graph_being_captured(stream)};
}

void warp_runner(StableIValue* stack, uint64_t /*argument_count*/, uint64_t /*result_count*/) {
  auto inputs = to<std::vector<TorchTensor>>(stack[0]);
  const std::string runtime_metadata = take_string(stack[1]);
  const auto bundle = to<TorchTensor>(stack[2]);
  const Placement placement = place_on(common_device(inputs, bundle));
  stack[0] = from(find_or_load(bundle, runtime_metadata, placement)->run(std::move(inputs), placement));
}

}  // namespace

// NVIDIA's LEAPP defines the same operator when it is imported. PyTorch then logs that this is the second
// definition, and uses these kernels.
STABLE_TORCH_LIBRARY_FRAGMENT(leapp, library) {
  library.def("warp_runner(Tensor[] inputs, str runtime_metadata, Tensor bundle) -> Tensor[]");
  library.def("_watch_bundle(Tensor bundle, int number) -> ()");
}

STABLE_TORCH_LIBRARY_IMPL(leapp, CPU, library) { library.impl("warp_runner", warp_runner); }
STABLE_TORCH_LIBRARY_IMPL(leapp, CUDA, library) { library.impl("warp_runner", warp_runner); }

}  // namespace leapp

// These can fail only for want of host memory. What they would have freed then stays loaded.

size_t leapp_torch_release() try {
  const size_t count = leapp::retire_all_bundles();
  leapp::free_retired();
  return count;
} catch (...) {
  return 0;
}

void leapp_torch_announce_bundles() try { leapp::announce_bundles(); } catch (...) {
  return;
}

void leapp_torch_forget_bundle(int64_t number, int defer) try {
  leapp::retire_bundle(number);
  if (defer == 0) leapp::free_retired();
} catch (...) {
  return;
}
