#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "container/program_file.h"

namespace leapp {

/// An earlier stage of the pipeline failed, and has already explained why. The problem is that stage's.
class EarlierFailure : public Error {
 public:
  using Error::Error;
};

/// No path and `-` both mean standard input, or standard output.
bool is_standard_stream(const std::filesystem::path& path);

struct Input {
  std::optional<std::filesystem::path> path;  ///< unset for standard input
  std::string name;                           ///< for messages: "'a.leapp'", "standard input"
  SharedBytes bytes;
  ProgramFile file;
};

/// Reads a trace or a model; its blobs are checked only as they are used. Throws Error for a bad file and
/// for a terminal, and EarlierFailure for an error record.
Input read_input(const std::filesystem::path& path);

/// The same for a trace alone, with every blob checked. `command` is for the message.
Input read_trace(const std::filesystem::path& path, const std::string& command);

/// Gives a model the cases in `cases`, or in the file beside it if that is empty. A trace has its own.
/// A case that was saved from a live program suits any kind of file; see validate/saved_case.h.
void load_cases(Input& input, const std::filesystem::path& cases = {});

}  // namespace leapp
