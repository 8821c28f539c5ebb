#pragma once

// The wording of a validation, which the text and the JUnit reports share.

#include <string>
#include <vector>

#include "validate/result.h"

namespace leapp {

/// "case 2", or "case 0 after a reset".
std::string case_name(const CaseResult& result);

/// The first and the worst difference, and the error percentiles. Empty if it is exact or was skipped.
std::vector<std::string> difference_lines(const PortResult& port);

/// The checks, the cases and a last line with the outcome.
std::string validation_text(const Validation& validation);

}  // namespace leapp
