#pragma once

#include <string>

#include "program/program.h"

namespace leapp {

/// A picture in Graphviz's language: a frame for each region with its ports and operations, and the edges
/// between regions.
std::string dot_picture(const Program& program);

}  // namespace leapp
