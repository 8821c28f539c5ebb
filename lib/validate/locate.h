#pragma once

#include <chrono>
#include <memory>
#include <optional>

#include "validate/result.h"
#include "validate/standby.h"

namespace leapp {

/// A replay that went wrong.
struct Symptom {
  RegionId region{};
  size_t case_index = 0;
  bool after_reset = false;    ///< it came after all the cases and a reset
  bool fault = false;          ///< in this replay, or in one that led up to it
  std::optional<PortId> port;  ///< the one that differs; unset for a fault, and for a guard that failed
  Tolerance tolerance;         ///< that the port does not meet
};

/// What is wrong with a result of that region. It is neither exact nor skipped.
Symptom symptom_of(const Program& program, RegionId region, const CaseResult& result,
                   const Tolerance& tolerance);

/// Finds where a replay went wrong, by running it again in slow motion in a child process.
class Locator {
 public:
  /// Make it before this process initialises CUDA or starts a thread. `program` must outlive it.
  Locator(const Program& program, int device, std::chrono::milliseconds time_limit = std::chrono::minutes{5});

  /// It answers once. Unset if the child could not tell, as for a difference in a case that was not observed.
  std::optional<Divergence> locate(const Symptom& symptom);

 private:
  struct Exchange;

  const Program& program_;
  std::shared_ptr<Exchange> exchange_;
  Standby standby_;
};

}  // namespace leapp
