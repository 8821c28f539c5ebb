#pragma once

// Some programs loop on the host with no marker: they download a flag after each trip, as XLA's `while_loop`
// does. Nothing shows what the host does with the flag, so its rule is inferred from the calls. A flag
// qualifies if the host always goes on while the flag is set and stops when it is zero, or always the other
// way round.

#include <map>
#include <span>
#include <string>

#include "recover/flow_tree.h"

namespace leapp::recover {

/// By the signatures of a loop's first download and of the step before it, whether the loop runs until its
/// flag is set rather than while it is.
using LoopRules = std::map<std::string, bool>;

/// Finds the rules that the steps of the kept calls suggest. Parsing the marked steps has yet to confirm
/// them.
LoopRules guess_loop_rules(std::span<const FlowSteps> calls);

/// Adds a control marker after each download that the rules take for the test of a loop.
FlowSteps mark_loops(FlowSteps steps, const LoopRules& rules);

}  // namespace leapp::recover
