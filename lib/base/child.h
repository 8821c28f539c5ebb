#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace leapp {

/// How a child process ended, and what it produced.
struct ChildResult {
  int exit_code = 0;
  int signal = 0;  ///< the signal that ended it, or 0
  bool timed_out = false;
  std::string output;
  std::string errors;

  bool succeeded() const { return exit_code == 0 && signal == 0 && !timed_out; }

  /// "exited with code 2", "was ended by signal 11 (Segmentation fault)", "ran past its time limit".
  std::string ending() const;
};

ChildResult result_of_wait_status(int status);

/// The executable that a shell would run for `name`.
std::optional<std::filesystem::path> find_on_path(const std::string& name);

/// Runs a tool with no standard input and collects both of its outputs. It is killed at the time limit.
/// One that cannot be started exits with code 127. May be called from several threads at once.
ChildResult run_tool(const std::vector<std::string>& command, std::chrono::milliseconds time_limit);

/// Runs `work` in a forked copy of this process, so that a crash, a hang or a poisoned CUDA context stays
/// there. `output` is what it returned, and an exception that it throws is thrown here as an Error. This
/// process must have one thread, and must not have initialised CUDA.
ChildResult run_forked(const std::function<std::string()>& work, std::chrono::milliseconds time_limit);

}  // namespace leapp
