#pragma once

#include <filesystem>
#include <string>

#include "validate/validate.h"
#include "workflow/input.h"

namespace leapp {

/// ONNX Runtime's library: LEAPP_ONNXRUNTIME if set, else the one on the loader's search path, else that of
/// the `onnxruntime` package of the `python3` on PATH. Throws Error if there is none.
std::filesystem::path find_onnxruntime();

/// Validates a model, whose cases have been loaded, in ONNX Runtime with the adapter. `provider` is as in
/// OnnxRuntimeSetup.
Validation validate_in_onnxruntime(const Input& model, const ValidateOptions& options,
                                   const std::string& provider);

}  // namespace leapp
