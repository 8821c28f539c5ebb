#pragma once

// What `export-onnx --yaml` writes: a description, and beside it a model for each region and the initial
// values, so that its folder holds all that it needs.

#include <filesystem>

#include "onnx/write_model.h"
#include "report/reports.h"

namespace leapp {

class DescribedExport {
 public:
  /// `model` is where the whole model goes, and `input` the trace. Throws Error, having changed nothing, if a
  /// file cannot be written or would replace another that the command needs. `program` must outlive this.
  DescribedExport(const Program& program, std::filesystem::path description, std::filesystem::path model,
                  const std::filesystem::path& input);

  /// Call it once the whole model is written. The description appears last.
  DescriptionReport write(const Digest& model_hash, const ModelOptions& options) const;

 private:
  const Program& program_;
  std::filesystem::path description_;
  std::filesystem::path model_;
  Table<RegionId, std::filesystem::path> region_models_;
};

}  // namespace leapp
