#pragma once

#include <string>

#include "container/model_nodes.h"
#include "program/program.h"

namespace leapp {

/// leapp's runtime connects regions as their bundles say, and other hosts connect nodes as the graph says.
/// Throws Error unless the two agree. Values that a tool has renamed consistently are accepted.
void require_exported_wiring(const ModelLayout& layout, const Program& program, const std::string& name);

}  // namespace leapp
