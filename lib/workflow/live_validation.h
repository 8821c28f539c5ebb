#pragma once

// `leapp validate MODEL -- PROGRAM`: runs a model in this process, beside a live program in another.

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "report/live_report.h"
#include "validate/live_checker.h"

namespace leapp {

struct LiveRequest {
  std::filesystem::path path;  ///< a model, a description or a trace; empty or `-` for standard input
  std::vector<std::string> command;
  LiveOptions options;
  std::optional<uint32_t> architecture;  ///< as in ValidateOptions
  uint64_t skip = 0;                     ///< the calls of each region to pass over first
  std::optional<uint64_t> calls;         ///< end the program after this many calls of each region
  std::filesystem::path save_case;       ///< empty for `<stem>.failed.safetensors` in the working folder
};

/// Throws Error for whatever is wrong before the program starts, such as a bad file or a missing GPU. What
/// goes wrong afterwards is the report's `problem`. The program inherits this process's standard streams.
LiveReport validate_live(const LiveRequest& request);

}  // namespace leapp
