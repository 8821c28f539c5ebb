#pragma once

// The wording of a validation, which the text and the JUnit reports share.

#include <string>
#include <vector>

#include "report/reports.h"

namespace leapp {

/// The path as one word to a shell, and not an option. "FILE" for standard input.
std::string file_word(const PathOrStream& path);

/// "rtol 0.001, atol 1e-05", or "no tolerance".
std::string tolerance_text(const Tolerance& tolerance);

/// A heading, and a line for each static check.
std::string checks_text(const Validation& validation);

/// "case 2", or "case 0 after a reset".
std::string case_name(const CaseResult& result);

/// The first and the worst difference, and the error percentiles. Empty if it is exact or was skipped.
std::vector<std::string> difference_lines(const PortResult& port);

/// A shell command that shows the operation at which a replay went wrong. Empty if none was found.
std::string inspect_command_for(const ValidateReport& report, const Divergence& divergence);

/// The command that takes a failure further, as a last line. Empty if there is none.
std::string next_step_text(const ValidateReport& report);

/// The checks, the cases and a last line with the outcome.
std::string validation_text(const Validation& validation);

}  // namespace leapp
