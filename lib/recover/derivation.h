#pragma once

#include "recover/discovery.h"

namespace leapp::recover {

/// Follows the inputs of `call` through all that its work may write. `repeated` has the steps of the call
/// that later calls repeat, and `last` is the region's last call.
std::map<AllocationId, Derivation> follow_inputs(const Journal& journal, const Call& call, const Call& last,
                                                 const std::set<const RecordedStep*>& repeated);

}  // namespace leapp::recover
