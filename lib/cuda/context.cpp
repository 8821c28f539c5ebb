#include "cuda/context.h"

#include <utility>

#include "base/text.h"

namespace leapp {

Context::Context(Device device) : device_(std::move(device)) {
  const std::string action = formatted("make a context on GPU {} ({})", device_.index, device_.name);
  check(driver().cuDeviceGet(&handle_, device_.index), action);
  check(driver().cuDevicePrimaryCtxRetain(&context_, handle_), action);
}

Context::~Context() { driver().cuDevicePrimaryCtxRelease(handle_); }

CurrentContext::CurrentContext(const Context& context) noexcept {
  CUcontext current = nullptr;
  driver().cuCtxGetCurrent(&current);
  pushed_ = current != context.get() && driver().cuCtxPushCurrent(context.get()) == CUDA_SUCCESS;
}

CurrentContext::~CurrentContext() {
  CUcontext popped = nullptr;
  if (pushed_) driver().cuCtxPopCurrent(&popped);
}

}  // namespace leapp
