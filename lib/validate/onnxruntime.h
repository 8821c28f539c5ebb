#pragma once

#include <filesystem>
#include <optional>

#include "base/file.h"
#include "validate/host.h"

namespace leapp {

struct OnnxRuntimeSetup {
  std::filesystem::path library;  ///< libonnxruntime, which is opened now and never closed
  std::filesystem::path adapter;
  std::string provider;  ///< "cpu", "cuda", or empty for CUDA if this build of ONNX Runtime has it
  int device = 0;

  std::optional<std::filesystem::path> model_path;  ///< external data is found only through it
  SharedBytes model;
};

/// Throws Error if a library is unusable, if the provider is missing, if ONNX Runtime refuses the model, or
/// if leapp was built without ONNX Runtime's headers.
std::unique_ptr<HostSession> open_in_onnxruntime(const OnnxRuntimeSetup& setup);

}  // namespace leapp
