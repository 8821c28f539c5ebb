#include "results.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <utility>

#include "base/file.h"
#include "base/text.h"
#include "container/program_file.h"
#include "logging.h"
#include "option.h"
#include "report/junit.h"
#include "signals.h"
#include "workflow/output.h"

namespace leapp {
namespace {

bool is_pipe(int descriptor) {
  struct stat status{};
  return fstat(descriptor, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
}

}  // namespace

Results::Results(std::string command, Destinations destinations, bool json, bool quiet)
    : command_(std::move(command)),
      destinations_(std::move(destinations)),
      json_(json),
      quiet_(quiet),
      stdout_(STDOUT_FILENO) {}

void Results::begin() {
  if (json_ && destinations_.trace_on_stdout) {
    throw usage_error(command_, "--json needs -o FILE, as the trace would go to standard output too");
  }
  const FailureReport unfinished{command_, interruption()};
  set_last_words(stdout_, failure_output(unfinished));
  // Written now, it outlasts any end of this process, and an older report cannot pass for this run's.
  write_junit(junit_report(unfinished));
}

void Results::divert_kernel_output() {
  const int copy = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  if (copy < 0) throw errno_error("cannot use standard output", "check the limit on open files");
  stdout_ = copy;
  set_last_words(stdout_, failure_output({command_, interruption()}));
  dup2(STDERR_FILENO, STDOUT_FILENO);
}

void Results::publish_junit(const std::string& document) {
  if (destinations_.junit.empty()) return;
  write_file(destinations_.junit, bytes_of(document));
  junit_published_ = true;
}

void Results::write_junit(const std::string& document) const {
  if (destinations_.junit.empty()) return;
  require_text_output(destinations_.junit, "--junit");
  write_file(destinations_.junit, bytes_of(document));
}

void Results::print(const std::string& report, ExitCode code) {
  printed_ = true;
  set_last_words(stdout_, "");
  if (!destinations_.trace_on_stdout) {
    write_all(stdout_, bytes_of(report), "standard output");
  } else if (!quiet_) {
    log_report(report);
  }
  settle_exit_code(code);
}

std::string Results::failure_output(const FailureReport& failure) const {
  if (json_) return json_report(failure);
  std::string record;
  if (destinations_.trace_on_stdout && is_pipe(stdout_)) {
    write_error_record(failure.problem, [&](ByteSpan piece) { record += text_of(piece); });
  }
  return record;
}

void Results::fail(const Problem& problem, bool passed_on) {
  set_last_words(stdout_, "");
  const std::string brief =
      formatted("{} stopped, as an earlier stage failed: {}", command_, problem.summary);
  log_problem(passed_on ? Problem{.summary = brief} : problem);
  const FailureReport failure{command_, problem, passed_on};
  // The exit code stays that of the first problem, which may be the very reason why these fail.
  try {
    if (!printed_) write_all(stdout_, bytes_of(failure_output(failure)), "standard output");
  } catch (const Error& error) {
    if (json_) log_problem(error.problem());
  }
  try {
    if (!junit_published_) write_junit(junit_report(failure));
  } catch (const Error& error) {
    if (error.problem().summary != problem.summary) log_problem(error.problem());
  }
}

}  // namespace leapp
