#pragma once

#include "base/error.h"
#include "recover/calls.h"

namespace leapp::recover {

/// Makes a refusal: the error, with ExitCode::kRefused, that says why a region cannot be exported faithfully.
Error refusal(const std::string& region, std::string cause, std::string remedy);

/// Returns a source line such as "policy.py:12" for each site, or an empty string where the line is unknown.
/// Runs addr2line once for each binary.
std::vector<std::string> source_lines(const std::vector<const journal::Site*>& sites);

/// Returns " at policy.py:12", or an empty string if the line is unknown.
std::string at_site(const journal::Site& site);

/// Does the same without the folder, for text that is saved in files which are shared.
std::string short_site(const journal::Site& site);

/// Returns "operation 3 (a download of 4 B) at policy.py:12", with the number of the operation that the step
/// becomes. `step` must be an element of `call.steps`.
std::string describe_step(const Call& call, const RecordedStep& step);

}  // namespace leapp::recover
