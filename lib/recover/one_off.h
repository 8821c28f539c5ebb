#pragma once

#include "recover/draft.h"

namespace leapp::recover {

/// The host may keep something of an input that only a first call downloads, and give it to every later call
/// as if it were a constant. This refuses where such a value is seen again. Autotuners read results back
/// harmlessly, so it warns of the rest. `derived` is what `derived_from_inputs` gives for each early call.
void check_one_off_downloads(Draft& draft, std::span<const Allocations> derived);

}  // namespace leapp::recover
