#pragma once

// The commands that turn a program into a trace, and a trace into a model. Each checks its outputs before it
// starts work. An empty path, or `-`, is standard input or output.

#include <filesystem>

#include "onnx/write_model.h"
#include "passes/prune.h"
#include "report/reports.h"
#include "workflow/trace.h"
#include "workflow/triton.h"

namespace leapp {

/// A dry run writes nothing.
TraceReport trace_to_file(const TraceOptions& options, const std::filesystem::path& output);

/// A name in `options` may be a list with commas. `output` may be `input`, which is then replaced in one
/// step. The ports are changed first, so `options` has their new names.
PruneFileReport prune_file(const std::filesystem::path& input, const std::filesystem::path& output,
                           const PruneOptions& options, const std::vector<PortChange>& ports = {});

struct ExportOptions {
  ModelOptions model;
  PassNames disabled;
  std::filesystem::path description;  ///< where the YAML goes; empty for none
  TritonOptions triton;               ///< ignored without a repository
};

ExportReport export_file(const std::filesystem::path& input, const std::filesystem::path& model,
                         const ExportOptions& options);

/// Checks every byte of the file, so that a damaged one is never described as if it were whole.
InspectReport inspect_file(const std::filesystem::path& input);

}  // namespace leapp
