#include "adapters/torch/streams.h"

#include <dlfcn.h>

#include <cstdint>
#include <mutex>
#include <vector>

#include "base/error.h"
#include "base/text.h"

namespace leapp {
namespace {

constexpr const char* kTorchCuda = "libtorch_cuda.so";
constexpr const char* kDriver = "libcuda.so.1";

/// A function of a library that a process with CUDA tensors has loaded, though perhaps not globally.
template <typename Function>
Function* find_function(const char* library, const char* name) {
  void* const handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
  if (void* const function = dlsym(handle != nullptr ? handle : RTLD_DEFAULT, name)) {
    return reinterpret_cast<Function*>(function);
  }
  throw Error{{.summary = "cannot use CUDA tensors",
               .cause = formatted("this process has no {} with {}", library, name),
               .remedy = "use PyTorch 2.10 or later, built for CUDA, and NVIDIA driver 580 or later"}};
}

void require_success(int status, const char* action) {
  if (status == 0) return;
  throw Error{{.summary = formatted("cannot {}", action),
               .cause = formatted("the status was {}", status),
               .remedy = "look for an earlier CUDA error"}};
}

struct Retired {
  std::mutex mutex;
  std::vector<std::shared_ptr<void>> objects;
};

/// Never destroyed: at exit the driver may be gone, or may still call back.
Retired& retired() {
  static Retired& all = *new Retired;
  return all;
}

void retire_held(void* held) noexcept {
  const std::unique_ptr<std::shared_ptr<void>> owner{static_cast<std::shared_ptr<void>*>(held)};
  retire(std::move(*owner));
}

}  // namespace

CUstream current_stream(int device) {
  static const auto kGet =
      find_function<int32_t(int32_t, void**)>(kTorchCuda, "aoti_torch_get_current_cuda_stream");
  void* stream = nullptr;
  require_success(kGet(device, &stream), "get PyTorch's current stream");
  return static_cast<CUstream>(stream);
}

void synchronize(CUstream stream, int device) {
  static const auto kWait =
      find_function<int32_t(void*, int32_t)>(kTorchCuda, "torch_cuda_stream_synchronize");
  require_success(kWait(stream, device), "wait for PyTorch's current stream");
}

CUgraph graph_being_captured(CUstream stream) {
  if (stream == nullptr) return nullptr;
  static const auto kGetInfo =
      find_function<decltype(cuStreamGetCaptureInfo)>(kDriver, "cuStreamGetCaptureInfo_v3");
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  CUgraph graph = nullptr;
  // The runtime says what is wrong with a stream that cannot be asked.
  if (kGetInfo(stream, &status, nullptr, &graph, nullptr, nullptr, nullptr) != CUDA_SUCCESS) return nullptr;
  return status == CU_STREAM_CAPTURE_STATUS_ACTIVE ? graph : nullptr;
}

void keep_with_graph(CUgraph graph, std::shared_ptr<void> object) {
  static const auto kCreate = find_function<decltype(cuUserObjectCreate)>(kDriver, "cuUserObjectCreate");
  static const auto kRetain =
      find_function<decltype(cuGraphRetainUserObject)>(kDriver, "cuGraphRetainUserObject");
  constexpr const char* kAction = "tie a session to the graph being captured";
  auto held = std::make_unique<std::shared_ptr<void>>(std::move(object));
  CUuserObject user_object = nullptr;
  require_success(kCreate(&user_object, held.get(), retire_held, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC),
                  kAction);
  std::ignore = held.release();
  require_success(kRetain(graph, user_object, 1, CU_GRAPH_USER_OBJECT_MOVE), kAction);
}

void retire(std::shared_ptr<void> object) {
  const std::scoped_lock lock{retired().mutex};
  retired().objects.push_back(std::move(object));
}

std::mutex& retired_mutex() { return retired().mutex; }

void free_retired() {
  // Freed after the lock is released: that may destroy a graph, or a tensor with a finalizer.
  std::vector<std::shared_ptr<void>> objects;
  const std::scoped_lock lock{retired().mutex};
  objects.swap(retired().objects);
}

}  // namespace leapp
