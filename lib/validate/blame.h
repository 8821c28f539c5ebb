#pragma once

#include "validate/divergence.h"
#include "validate/slow_motion.h"

namespace leapp {

/// A Divergence by ids alone, so that a child process can leave it in shared memory.
struct Blame {
  Cause cause = Cause::kUnknown;
  std::optional<OperationId> operation;
  std::optional<BufferId> buffer;
  std::optional<BufferId> culprit;
  bool confirmed = true;
  uint64_t unchecked = 0;
};

/// Follows the differences back from `result`, a buffer that is wrong after the last outcome, and picks the
/// first operation on that path that nothing excuses. Unset if no operation of eager's is on it.
std::optional<Blame> assign_blame(const SlowCall& call, const Table<OperationId, OperationOutcome>& outcomes,
                                  BufferId result);

/// The parameter words of an operation that eager had otherwise in that case.
std::vector<ChangedWord> changed_words(const Observations& observations, size_t case_index,
                                       const Operation& operation);

}  // namespace leapp
