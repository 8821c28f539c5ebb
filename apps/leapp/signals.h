#pragma once

#include <string>

#include "base/error.h"

namespace leapp {

/// Makes a closed pipe and a file size limit errors of `write`, and makes SIGINT, SIGTERM and SIGHUP end the
/// process with ExitCode::kInterrupted, leaving no unfinished file. Programs that leapp starts inherit none
/// of this.
void handle_signals();

/// What an interruption writes to `descriptor` before the process ends. A handler cannot format a report, so
/// it is made beforehand. Empty for nothing.
void set_last_words(int descriptor, std::string bytes);

/// The results are out: from now on an interruption ends the process silently, with `code`. nsys sends one as
/// soon as the profiler range stops.
void settle_exit_code(ExitCode code);

/// The problem to report for an interruption.
Problem interruption();

}  // namespace leapp
