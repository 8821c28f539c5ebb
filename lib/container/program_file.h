#pragma once

// Reading any file that holds a program, and writing traces and bundles. docs/formats.md has the layouts.

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/file.h"
#include "program/program.h"

namespace leapp {

enum class FileKind { kTrace, kBundle, kModel, kPipeline };

/// "trace", "bundle", "model", and "pipeline" for a description in YAML.
std::string_view name_of(FileKind kind);

/// Bytes as stored, that is, after compression. A blob with several uses counts for the first.
struct FileSizes {
  uint64_t total_bytes = 0;     ///< external data included
  uint64_t external_bytes = 0;  ///< of bundles that a model keeps in another file
  uint64_t index_bytes = 0;     ///< with the launches' parameters
  uint64_t code_bytes = 0;
  uint64_t initial_bytes = 0;  ///< constants, and what other buffers hold at load
  uint64_t case_bytes = 0;
};

struct RegionModel {
  std::filesystem::path path;
  Digest hash;
  SharedBytes bytes;  ///< of the version of the file that the description names
};

struct ProgramFile {
  FileKind kind = FileKind::kTrace;

  /// It has passed check_program. Its blobs stay in the file, keep it alive, and are checked as they are
  /// streamed. Only a trace has cases; container/cases_file.h reads a model's.
  Program program;

  /// What ties a model, or one of its bundles, to its cases. Unset for a trace and for a pipeline.
  std::optional<Digest> model_hash;

  FileSizes sizes;
  Table<RegionId, RegionModel> models;  ///< only for a pipeline
};

/// Reads a trace, a bundle, a model or a description, whichever the file's first bytes say that it is. Throws
/// Error for any other file and for a damaged one. For an error record it throws the Problem that the record
/// holds.
ProgramFile read_program_file(const std::filesystem::path& path);

/// The same from memory. `name` is for messages: "standard input". A description, and a model with external
/// data, need the file's own `path`, beside which their other files are.
ProgramFile read_program_file(const SharedBytes& file, const std::string& name,
                              const std::optional<std::filesystem::path>& path = {});

/// One node of a model, as a program with the ports that its host sees. Throws Error unless `bundle` is a
/// sound bundle that `runtime_metadata` describes.
Program read_node_program(const SharedBytes& bundle, const std::string& runtime_metadata);

/// Reads every blob to its end, in bounded memory, and throws Error if one is damaged. With the checks made
/// by read_program_file, that covers every byte of a trace or a bundle.
void verify_blobs(const Program& program);

/// Equal programs give equal bytes. Blobs that came from a file are copied as they were stored. The program
/// is checked before the first byte is written.
void write_trace(const Program& program, const ByteSink& sink);

/// Writes a program of one region, without its cases. `region_count` and `edges` are the whole model's.
void write_bundle(const Program& program, const Digest& model_hash, const ByteSink& sink,
                  size_t region_count = 1, const std::vector<Edge>& edges = {});

/// Whether `path` is a file that starts with a bundle, as a model's external data does.
bool holds_bundle(const std::filesystem::path& path);

/// A hash of all that the program holds.
Digest hash_program(const Program& program);

/// What a failing stage of a pipeline writes in place of a trace, so that later stages fail as it did.
void write_error_record(const Problem& problem, const ByteSink& sink);

/// Whether reading `file` would throw an earlier stage's Problem, which that stage has already printed.
bool is_error_record(ByteSpan file);

}  // namespace leapp
