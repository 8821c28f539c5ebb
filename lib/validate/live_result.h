#pragma once

// The results of running a model beside a live program. Their size does not depend on the number of calls.

#include <optional>
#include <string>
#include <vector>

#include "validate/result.h"

namespace leapp {

/// What became of one port over all the calls. Only outputs, state and inputs that edges feed have one.
struct LivePort {
  std::string name;  ///< the full name, as `full_name` gives it
  PortRole role = PortRole::kOutput;
  TensorType type;
  Outcome outcome = Outcome::kSkipped;  ///< the worst of any call; kSkipped if it was never compared
  double largest_error = 0;             ///< the largest finite absolute error

  /// For state and feedback: the program's first value was not the model's initial one, and was loaded.
  bool loaded_at_start = false;

  /// For state and feedback: the later calls before which the program had changed the value.
  uint64_t resets = 0;
};

struct LiveRegion {
  std::string name;
  uint64_t calls = 0;  ///< that were checked, including one that differed
  uint64_t exact_calls = 0;
  uint64_t dropped_calls = 0;
  std::vector<LivePort> ports;
};

/// The first call in which the model did not give what the program gave.
struct LiveDifference {
  CaseResult call;
  Problem problem;

  /// The call agrees if it starts from the program's own values, so small errors of earlier calls added up.
  bool is_drift = false;
};

}  // namespace leapp
