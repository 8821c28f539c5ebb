#pragma once

// Finds the operation at which a replay went wrong, by replaying the same case an operation at a time.

#include <chrono>
#include <memory>
#include <optional>

#include "validate/preforked_process.h"
#include "validate/result.h"

namespace leapp {

/// Describes a replay that went wrong.
struct Symptom {
  RegionId region{};
  size_t case_index = 0;
  bool after_reset = false;    ///< the case was replayed after all the cases and a reset
  bool fault = false;          ///< a kernel faulted, in this case or in an earlier one
  std::optional<PortId> port;  ///< the port that differs; unset for a fault, and for a guard that failed
  Tolerance tolerance;         ///< the tolerance that the port does not meet
};

/// Returns what is wrong with a result of that region. The result must be neither exact nor skipped.
Symptom symptom_of(const Program& program, RegionId region, const CaseResult& result,
                   const Tolerance& tolerance);

/// The search runs in a child process, because a kernel that has faulted leaves CUDA unusable in this one.
class Locator {
 public:
  /// Construct it before this process initialises CUDA or starts a thread. `program` must outlive it.
  Locator(const Program& program, int device, std::chrono::milliseconds time_limit = std::chrono::minutes{5});

  /// Call this at most once. It returns nothing if the search could not tell, as when a result differs in a
  /// case that has no observations.
  std::optional<Divergence> locate(const Symptom& symptom);

 private:
  struct Exchange;

  const Program& program_;
  std::shared_ptr<Exchange> exchange_;
  PreforkedProcess process_;
};

}  // namespace leapp
