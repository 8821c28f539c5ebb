#pragma once

// Chooses, from the outcomes of a stepwise replay, the operation that made a result wrong.

#include "validate/divergence.h"
#include "validate/stepwise_replay.h"

namespace leapp {

/// The members of Divergence, as numbers and not text, so that a child process can return them in shared
/// memory.
struct Blame {
  Cause cause = Cause::kUnknown;
  std::optional<uint32_t> operation;  ///< its number
  std::optional<BufferId> buffer;
  std::optional<BufferId> culprit;
  bool confirmed = true;
  uint64_t unchecked = 0;
};

/// `result` is a buffer that is wrong after the last of the outcomes. This follows the differences backwards
/// from it, and picks the first eager operation on that path whose difference has no harmless explanation.
/// Returns nothing if the path has no eager operation.
std::optional<Blame> assign_blame(const StepwiseCall& call,
                                  const Table<OperationId, OperationOutcome>& outcomes, BufferId result);

/// Returns what was observed of the eager operation that `operation` stands for, or null.
const OperationObservation* observed(const Observations& observations, const Operation& operation);

/// Returns the parameter words of the operation that had other values in the eager call of that case.
std::vector<ChangedWord> changed_words(const Observations& observations, size_t case_index,
                                       const Operation& operation);

}  // namespace leapp
