#pragma once

#include <filesystem>
#include <optional>

#include "base/file.h"
#include "validate/engine.h"

namespace leapp {

/// Which ONNX Runtime to load, and which model to open in it.
struct OnnxRuntimeSetup {
  std::filesystem::path library;  ///< libonnxruntime, which stays loaded until the process ends
  std::filesystem::path adapter;  ///< leapp's library of custom operators
  std::string provider;           ///< "cpu", "cuda", or empty for CUDA if this build of ONNX Runtime has it
  int device = 0;

  std::optional<std::filesystem::path> model_path;  ///< without it, ONNX Runtime cannot find external data
  SharedBytes model;
};

/// Throws Error if a library is unusable, if the provider is missing, if ONNX Runtime refuses the model, or
/// if leapp was built without ONNX Runtime's headers.
std::unique_ptr<EngineSession> open_in_onnxruntime(const OnnxRuntimeSetup& setup);

}  // namespace leapp
