#pragma once

#include "cuda/device.h"
#include "cuda/driver.h"

namespace leapp {

/// A share in a GPU's primary context. The CUDA runtime and the frameworks use that one too, so their
/// pointers and streams are valid in it.
class Context {
 public:
  /// Throws Error with ExitCode::kNoGpu if the GPU cannot be used. It does not make the context current.
  explicit Context(Device device);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  const Device& device() const { return device_; }
  CUcontext get() const { return context_; }

 private:
  Device device_;
  CUdevice handle_ = 0;
  CUcontext context_ = nullptr;
};

/// Makes a context current on this thread, and restores the caller's on destruction. It never throws, so that
/// destructors can use it: if the driver refuses, the next call that needs the context reports that.
class CurrentContext {
 public:
  explicit CurrentContext(const Context& context) noexcept;
  CurrentContext(const CurrentContext&) = delete;
  CurrentContext& operator=(const CurrentContext&) = delete;
  ~CurrentContext();

 private:
  bool pushed_ = false;
};

/// Lets this thread allocate, load and wait while some stream is being captured, which the driver would
/// otherwise refuse, spoiling that capture. None of that work may be meant for the captured stream.
class RelaxedCapture {
 public:
  RelaxedCapture() { driver().cuThreadExchangeStreamCaptureMode(&mode_); }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;
  ~RelaxedCapture() { driver().cuThreadExchangeStreamCaptureMode(&mode_); }

 private:
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

}  // namespace leapp
