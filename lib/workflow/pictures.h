#pragma once

#include <filesystem>
#include <string>

#include "program/program.h"

namespace leapp {

/// Graphviz's `dot`, from PATH. Throws Error if it is missing.
std::filesystem::path require_graphviz();

/// The picture of report/dot.h, laid out by Graphviz. Throws Error if that is missing or fails.
std::string svg_picture(const Program& program);

}  // namespace leapp
