#pragma once

#include <filesystem>
#include <string>

#include "base/error.h"
#include "report/json.h"
#include "report/text.h"

namespace leapp {

/// What a command writes beside its report.
struct Destinations {
  bool trace_on_stdout = false;
  std::filesystem::path junit;  ///< empty for none
};

/// Puts one report, of a result or of a failure, wherever the command line asked for it. With a trace on
/// standard output, the report is a log and a failure is passed down the pipe.
class Results {
 public:
  /// `command` is empty when the command line names none.
  Results(std::string command, Destinations destinations, bool json, bool quiet);

  /// Checks the destinations before the work starts, and provides for its interruption.
  void begin();

  /// Keeps standard output for the report, and sends what kernels print to standard error.
  void divert_kernel_output();

  /// Writes a JUnit document, if one was asked for.
  void publish_junit(const std::string& document);

  /// The report has left the process when this returns. `code` is what the command will exit with.
  template <typename Report>
  void publish(const Report& report, ExitCode code = ExitCode::kSuccess) {
    print(json_ ? json_report(report) : text_report(report), code);
  }

  /// For a result that is no report, such as a picture.
  void publish_text(const std::string& text) { print(text, ExitCode::kSuccess); }

  /// Logs the problem, and reports it wherever no result has gone yet. `passed_on` is for one that an earlier
  /// stage of the pipeline has explained.
  void fail(const Problem& problem, bool passed_on);

 private:
  void print(const std::string& report, ExitCode code);
  void write_junit(const std::string& document) const;

  /// What standard output gets for a failure; often nothing.
  std::string failure_output(const FailureReport& failure) const;

  std::string command_;
  Destinations destinations_;
  bool json_;
  bool quiet_;
  int stdout_;
  bool printed_ = false;
  bool junit_published_ = false;
};

}  // namespace leapp
