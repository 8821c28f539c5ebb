#pragma once

// What each command has to tell, as plain data. text.h, json.h and junit.h spell it.

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "code/compile_cache.h"
#include "container/program_file.h"
#include "cuda/device.h"
#include "passes/export_passes.h"
#include "passes/prune.h"
#include "profile/profile.h"
#include "program/program.h"
#include "validate/result.h"

namespace leapp {

/// Unset for standard input or output.
using PathOrStream = std::optional<std::filesystem::path>;

struct SizedFile {
  PathOrStream path;
  uint64_t size_bytes = 0;
};

struct TraceReport {
  Program program;
  Table<RegionId, uint8_t> exact;              ///< empty for a dry run
  std::optional<SizedFile> output;             ///< unset for a dry run
  std::map<std::string, uint64_t> calls_seen;  ///< by region, those kept or watched; empty for a dry run
};

struct PruneFileReport {
  SizedFile input;
  SizedFile output;
  PruneReport changes;
  bool explain = false;  ///< show the decisions too
};

struct DescriptionReport {
  SizedFile file;
  std::vector<SizedFile> models;  ///< one for each region
};

struct ExportReport {
  Program program;
  Digest model_hash;
  SizedFile model;
  SizedFile cases;
  std::optional<SizedFile> external_data;
  std::optional<SizedFile> initial_values;
  std::optional<DescriptionReport> description;
  std::optional<std::filesystem::path> triton_model;  ///< its folder in the repository
  std::vector<PassReport> passes;
};

struct ValidateReport {
  PathOrStream path;
  FileKind kind = FileKind::kTrace;
  Validation validation;
  bool against_trace = false;
};

struct SavedPort {
  std::string name;
  PortRole role = PortRole::kOutput;
  TensorType type;
  std::filesystem::path path;
};

struct ReplayReport {
  PathOrStream path;
  Device device;
  uint64_t steps = 0;
  std::vector<SavedPort> ports;
  std::vector<std::string> ignored;  ///< values that were given for pruned ports
};

struct ProfileReport {
  PathOrStream path;
  Profile profile;
};

struct InspectReport {
  PathOrStream path;
  ProgramFile file;
};

/// A part of the installation.
struct Finding {
  std::string part;
  std::string needed_for;
  bool found = false;
  std::string detail;  ///< where it is, or why it was not found
  std::string remedy;  ///< empty if it was found
};

struct DoctorReport {
  std::string version;
  std::vector<Finding> findings;
  std::vector<Device> devices;
  bool can_trace = false;
  bool can_replay = false;
};

struct CacheReport {
  std::optional<std::filesystem::path> folder;  ///< unset if caching is off
  bool cleared = false;
  CacheUsage usage;  ///< before any clearing
};

/// A command that ended without a result.
struct FailureReport {
  std::string command;
  Problem problem;
  bool passed_on = false;  ///< the problem is that of an earlier stage of the pipeline
};

}  // namespace leapp
