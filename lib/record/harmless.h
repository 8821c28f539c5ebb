#pragma once

#include <string_view>

namespace leapp::record {

/// Whether a driver function can neither change device memory nor feed it to the host. This lists the
/// harmless ones rather than the harmful ones, so that a function from a newer driver is a refusal.
bool is_harmless(std::string_view function);

}  // namespace leapp::record
