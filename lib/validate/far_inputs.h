#pragma once

// Traced inputs are usually tame: no limit is reached, and no rare branch is taken. A replay may be given
// anything, so the experiments of `trace` also use inputs that are far from the traced ones. The traced
// program itself never sees them.

#include <vector>

#include "program/program.h"

namespace leapp {

/// A few calls that are run one after the other, and a phrase that says how their inputs were made.
struct InputSet {
  std::string description;  ///< "about 1000 times as large as the traced ones"
  std::vector<Case> calls;  ///< only the inputs' values are set
};

/// Returns sets of inputs made from the region's last cases, and always the same ones. Floats are scaled and
/// disturbed. Integers may be indices, so they keep their values and only the last set reorders them. The
/// sets that are likelier to make a kernel fault come later.
std::vector<InputSet> far_inputs(const Region& region);

/// For a trial that resets its session before each set. A region without inputs then needs only one.
std::vector<InputSet> distinct_far_inputs(const Region& region);

}  // namespace leapp
