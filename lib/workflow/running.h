#pragma once

// The commands that run a trace or a model on a GPU. An empty path, or `-`, is standard input.

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "report/reports.h"
#include "validate/replay.h"
#include "validate/validate.h"

namespace leapp {

struct ValidateRequest {
  std::filesystem::path path;
  std::filesystem::path cases;    ///< a model's cases file; empty for the one beside it
  std::filesystem::path against;  ///< the trace that a model came from; empty for none
  ValidateOptions options;
  bool in_onnxruntime = false;
  std::string provider;  ///< ONNX Runtime's: "cpu", "cuda", or empty for CUDA if it has that
};

struct Input;

/// Checks the ONNX files of a model or a description, or throws Error. Returns nothing for any other file.
std::optional<StaticCheck> check_onnx(const Input& input);

/// A difference is a result, not an exception.
ValidateReport validate_file(const ValidateRequest& request);

struct ReplayRequest {
  std::filesystem::path path;
  std::vector<std::string> inputs;   ///< as read_port_values takes them
  std::optional<size_t> case_index;  ///< take the inputs and the state from this case instead
  std::filesystem::path cases;       ///< as for validate_file
  std::filesystem::path folder;      ///< made if it is missing
  ReplayOptions options;
};

ReplayReport replay_file(const ReplayRequest& request);

/// `report` is called before the profiler stops, and must flush what it writes. A model whose cases cannot be
/// read is timed on zeros, with a warning.
void profile_file(const std::filesystem::path& path, const ProfileOptions& options,
                  const std::function<void(const ProfileReport&)>& report);

}  // namespace leapp
