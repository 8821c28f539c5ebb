#pragma once

#include <string_view>

#include "code/layout.h"

namespace leapp {

/// The effects of one kernel, from nvdisasm's text of its section. docs/effects.md describes the method.
Effects analyse_listing(std::string_view text, const ModuleLayout& module, const ParameterLayout& parameters);

}  // namespace leapp
