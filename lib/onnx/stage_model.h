#pragma once

// Writing a model as one part of a larger set of files.

#include <map>
#include <string>

#include "base/file_set.h"
#include "onnx/write_model.h"

namespace leapp {

struct StagedModel {
  WrittenModel files;
  SharedBytes model;          ///< what the model's file will hold
  SharedBytes external_data;  ///< empty if the model holds its bundles
};

/// As write_model, but nothing appears until `set` is committed. If `path` is a symbolic link, the model
/// replaces the link's target, and the other files go beside that target.
StagedModel stage_model(const Program& program, const Digest& model_hash, const std::filesystem::path& path,
                        const ModelOptions& options, FileSet& set);

/// Writes a copy of the model of `program` in which some graph inputs have new names.
void write_with_renamed_inputs(const Program& program, const StagedModel& staged,
                               const std::map<std::string, std::string>& new_names, const ByteSink& sink);

}  // namespace leapp
