#pragma once

#include <filesystem>
#include <optional>

#include "program/program.h"

namespace leapp {

/// The most that protobuf parses.
constexpr uint64_t kMaxModelBytes = (uint64_t{1} << 31) - 1;

struct ModelOptions {
  bool external_data = false;                    ///< keep the bundles in `<model>.data` whatever their size
  uint64_t inline_limit_bytes = kMaxModelBytes;  ///< a larger model moves them there by itself

  bool ptx_only = false;  ///< export takes the cubins out before the model is written
};

struct WrittenFile {
  std::filesystem::path path;
  uint64_t size_bytes = 0;
};

struct WrittenModel {
  Digest model_hash;
  WrittenFile model;
  WrittenFile cases;
  std::optional<WrittenFile> external_data;
  std::optional<WrittenFile> initial_values;  ///< only with state
};

/// Writes the program as it is, so run_export_passes comes first. Equal programs give equal bytes. No file
/// appears until all are written, and the model appears last. A data or initial-values file that an earlier
/// export left there, and that this model lacks, is removed.
WrittenModel write_model(const Program& program, const std::filesystem::path& path,
                         const ModelOptions& options = {});

/// The same under the hash of an earlier export, so that its cases are accepted for a changed program.
WrittenModel write_model(const Program& program, const Digest& model_hash, const std::filesystem::path& path,
                         const ModelOptions& options = {});

}  // namespace leapp
