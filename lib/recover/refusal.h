#pragma once

#include "base/error.h"
#include "recover/calls.h"

namespace leapp::recover {

Error refusal(const std::string& region, std::string cause, std::string remedy);

/// "policy.py:12" for each site, or nothing where no line can be had. It asks addr2line at most once.
std::vector<std::string> source_lines(const Journal& journal, const std::vector<const journal::Site*>& sites);

/// " at policy.py:12", or nothing where no line can be had.
std::string at_site(const Journal& journal, const journal::Site& site);

/// "operation 3, a download of 4 B, at policy.py:12". The number is that of the operation it becomes.
std::string describe_step(const Journal& journal, const Call& call, const Step& step);

}  // namespace leapp::recover
