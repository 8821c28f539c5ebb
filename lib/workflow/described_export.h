#pragma once

// What `export-onnx --yaml` writes: a description, and beside it a model for each region and the initial
// values, so that its folder holds all that it needs.

#include <filesystem>

#include "onnx/stage_model.h"
#include "report/reports.h"

namespace leapp {

class DescribedExport {
 public:
  /// `model` is where the whole model goes, and `input` the trace. Throws Error, having changed nothing, if a
  /// file cannot be written or would replace another that the command needs. `program` must outlive this.
  DescribedExport(const Program& program, const std::filesystem::path& description,
                  const std::filesystem::path& model, const std::filesystem::path& input);

  /// Adds the files to `set`, which has the `whole` model already. The description comes last.
  DescriptionReport stage(const StagedModel& whole, const ModelOptions& options, FileSet& set) const;

 private:
  const Program& program_;
  std::filesystem::path description_;  ///< with symbolic links followed, as is the next
  std::filesystem::path model_;
  std::filesystem::path initial_values_;
  bool shares_initial_values_ = false;  ///< with the whole model
  Table<RegionId, std::filesystem::path> region_models_;
};

}  // namespace leapp
