#pragma once

#include <optional>
#include <vector>

#include "validate/result.h"

namespace leapp {

/// Checks all that needs no GPU. The first check is of the structure; if that fails there is no other.
std::vector<StaticCheck> check_statically(const Program& program, std::optional<uint32_t> architecture);

}  // namespace leapp
