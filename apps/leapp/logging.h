#pragma once

#include <string>

#include "base/error.h"

namespace leapp {

/// Sends base/log.h and progress to standard error, in colour on a terminal unless NO_COLOR is set. Quiet
/// wins.
void start_logging(bool verbose, bool quiet);

/// Writes a report's lines to standard error as they are. Like any log, it may be lost.
void log_report(const std::string& text);

/// Shown however quiet the log is.
void log_problem(const Problem& problem);

}  // namespace leapp
