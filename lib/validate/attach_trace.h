#pragma once

// `validate --against`. A model has no observations, so by itself it can show that a result is wrong, but not
// which operation went wrong first. Its trace has them.

#include <string>

#include "program/program.h"

namespace leapp {

/// Gives each region of `model` the observations that `trace` has of it. The model must have its cases. It
/// may have been pruned, and its initial bytes may differ from the trace's. Throws Error if the model did not
/// come from that trace. `name` is how messages refer to the trace.
void attach_trace(Program& model, const Program& trace, const std::string& name);

}  // namespace leapp
