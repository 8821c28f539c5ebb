#pragma once

// The checks of `validate` that need no GPU.

#include <optional>
#include <vector>

#include "validate/result.h"

namespace leapp {

/// Runs all the checks. The first is of the program's structure, and if that fails no other is run. With an
/// `architecture`, it also checks that the code can run on such a GPU.
std::vector<StaticCheck> check_statically(const Program& program, std::optional<uint32_t> architecture);

/// Checks each edge against the cases: the recorded input must be the value that the edge would have
/// delivered. Returns a phrase for the report, or throws Error with ExitCode::kDiffers.
std::string check_edge_values(const Program& program);

}  // namespace leapp
