#pragma once

#include <filesystem>
#include <optional>

#include "base/file.h"
#include "program/program.h"
#include "report/reports.h"

namespace leapp {

/// Whether `path` is `-`, empty, or another name for standard output, such as /dev/stdout.
bool is_standard_output(const std::filesystem::path& path);

/// Throws Error if writing `output` would replace `other`, under whatever name.
void require_distinct(const std::filesystem::path& output, const std::filesystem::path& other);

/// The same where `input` may mean standard input.
void require_not_input(const std::filesystem::path& output, const std::filesystem::path& input);

/// Throws Error unless a regular file can be made at `path`. It changes nothing.
void require_writable(const std::filesystem::path& path);

/// The same for a report that `option` names, which must not replace a binary file either.
void require_text_output(const std::filesystem::path& path, const std::string& option);

/// Where a trace goes: a file, which appears whole or not at all, or standard output.
class TraceOutput {
 public:
  /// Throws Error, before any work is done, for a path that cannot be written and for a terminal.
  explicit TraceOutput(const std::filesystem::path& path);

  SizedFile write(const Program& program);

 private:
  std::optional<std::filesystem::path> path_;
  std::optional<AtomicFile> file_;
};

}  // namespace leapp
