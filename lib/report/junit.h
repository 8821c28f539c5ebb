#pragma once

// JUnit XML, in the form that Jenkins, GitLab and GitHub's reporters all read.

#include <string>

#include "report/reports.h"

namespace leapp {

/// A suite for the static checks and one for each region, with a test for each check and each case.
std::string junit_report(const ValidateReport& report);

/// One test, in error.
std::string junit_report(const FailureReport& report);

}  // namespace leapp
