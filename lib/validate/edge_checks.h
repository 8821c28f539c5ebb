#pragma once

#include <string>

#include "program/program.h"

namespace leapp {

/// Holds each edge against the cases: eager's input must be what the edge would have brought. Gives a phrase
/// for the report, or throws Error with ExitCode::kDiffers. It needs no GPU.
std::string check_edge_values(const Program& program);

}  // namespace leapp
