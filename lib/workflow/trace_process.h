#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/child.h"

namespace leapp {

struct TracedProcess {
  std::vector<std::string> command;
  std::map<std::string, std::string> environment;  ///< set on top of this process's own
  bool divert_output = false;                      ///< its standard output goes to standard error
  std::filesystem::path stop_flag;                 ///< once this exists, it is ended

  /// If set, this is called every few milliseconds while the program runs. It may create `stop_flag`.
  std::function<void()> poll;

  /// If this exists when the program ends by itself, the processes that it leaves behind are ended too.
  std::filesystem::path sweep_flag;
};

/// Runs it to its end, and gives how it ended; or ends it, with all the processes that it started, and gives
/// nothing. Throws Error if it cannot be started, and after ending it on SIGINT, SIGTERM or SIGHUP. If
/// this process is killed meanwhile, the program and all the processes that it started are ended too.
std::optional<ChildResult> run_traced(const TracedProcess& process);

}  // namespace leapp
