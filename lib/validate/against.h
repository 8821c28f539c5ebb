#pragma once

#include <string>

#include "program/program.h"

namespace leapp {

/// Gives each region of a model, which has its cases, what was observed of it in `trace`. The model may have
/// been pruned, and its initial bytes may differ. Throws Error if it did not come from that trace. `name` is
/// the trace's, for messages.
void adopt_observations(Program& model, const Program& trace, const std::string& name);

}  // namespace leapp
