#pragma once

// The YAML description of a pipeline that NVIDIA's LEAPP tools read: a model for each region, and how they
// are joined. docs/pipelines.md has its layout.

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "container/program_file.h"

namespace leapp {

/// In lower-case hexadecimal.
struct Checksums {
  std::string md5;
  std::string sha256;
};

Checksums checksums_of(const SharedBytes& file);

/// Paths are relative to the description.
struct DescribedFiles {
  struct Model {
    std::string path;
    Checksums checksums;
  };

  Table<RegionId, Model> models;
  std::string initial_values;  ///< empty without state and feedback
  Digest model_hash;           ///< of the whole model, which the initial values carry too
};

/// Our own keys under "system information", which other tools pass over.
constexpr std::string_view kModelHashKey = "model hash";
constexpr std::string_view kModelOrderKey = "model order";

std::string describe_pipeline(const Program& program, const DescribedFiles& files);

/// Whether the file is text that may be a description.
bool resembles_description(const SharedBytes& file);

/// The pipeline of the models that it names, with its edges and its initial values. The order of its keys
/// does not matter, as tools that save YAML sort them: regions run in an order that the edges allow. Throws
/// Error if a model is missing or fails a checksum, and for anything that does not agree with the models.
ProgramFile read_description(const SharedBytes& file, const std::string& name,
                             const std::optional<std::filesystem::path>& path);

}  // namespace leapp
