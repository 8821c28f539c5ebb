#pragma once

// What `leapp validate MODEL -- PROGRAM` has to tell.

#include "report/reports.h"
#include "validate/live_result.h"

namespace leapp {

struct LiveReport {
  ValidateReport file;  ///< the static checks, the tolerance and the GPU; it has no cases
  std::vector<std::string> command;
  std::vector<LiveRegion> regions;  ///< empty if a static check failed
  std::optional<LiveDifference> difference;
  std::optional<std::filesystem::path> saved_case;
  std::optional<Problem> problem;  ///< what the command exits with

  /// Returns the calls that were checked, in all regions together.
  uint64_t calls() const;

  /// Returns kFailed if there is a problem, and otherwise the worst outcome of any port.
  Outcome outcome() const;
};

std::string text_report(const LiveReport& report);
std::string json_report(const LiveReport& report);
std::string junit_report(const LiveReport& report);

/// Returns a phrase such as "20 calls checked, 19 exact; the program dropped 2 more".
std::string calls_text(const LiveRegion& region);

/// Returns the lines that describe each port that differs, and then the command that reproduces the call.
std::string difference_text(const LiveReport& report);

/// Returns the shell command that replays the saved case, or an empty string if no case was saved.
std::string reproducing_command(const LiveReport& report);

}  // namespace leapp
