#pragma once

#include <filesystem>
#include <string>

#include "base/error.h"
#include "onnx/stage_model.h"
#include "onnx/triton_config.h"

namespace leapp {

struct TritonOptions {
  std::filesystem::path repository;  ///< made if it is missing
  TritonBackend backend = TritonBackend::kOnnxRuntime;
  std::filesystem::path
      adapter;  ///< the adapter's path on the server; empty for the one that this leapp finds
};

/// A model's folder in a Triton model repository. It appears whole or not at all, and replaces only what an
/// earlier export wrote.
class TritonFolder {
 public:
  /// Throws Error if the adapter is not found, or if the folder cannot be written or replaced. It changes
  /// nothing. The folder is named after the stem of `model`.
  TritonFolder(TritonOptions options, const std::filesystem::path& model);

  /// Throws Error for another file of the export that would be within the folder.
  void require_outside(const std::filesystem::path& file) const;

  /// Throws Error if Triton cannot serve the program.
  void describe(const Program& program);

  /// Adds the folder to `set`, and gives the folder's path. This object and the arguments must last until the
  /// set is committed.
  std::filesystem::path stage(const Program& program, const StagedModel& model, FileSet& set) const;

 private:
  void fill(const std::filesystem::path& folder, const Program& program, const StagedModel& model) const;
  Error write_error(const std::filesystem::filesystem_error& error) const;

  TritonOptions options_;
  std::filesystem::path path_;
  TritonConfig config_;
};

}  // namespace leapp
