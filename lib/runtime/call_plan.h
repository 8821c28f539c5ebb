#pragma once

#include <optional>
#include <set>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "program/program.h"

namespace leapp {

/// Copies inputs from the caller, outputs to the caller, or states' `next` to their `buffer`.
struct PortStep {
  std::vector<PortId> ports;  ///< of one role, and no more than one launch can copy

  bool operator==(const PortStep&) const = default;
};

/// Brings constants into the GPU's cache before the operations that read them start.
struct PrefetchStep {
  std::vector<BufferId> buffers;  ///< no more than one launch can read

  bool operator==(const PrefetchStep&) const = default;
};

struct CallStep {
  std::variant<PortStep, OperationId, PrefetchStep> task;  ///< an id is one of the block that was planned
  std::vector<size_t> after;                               ///< positions of earlier steps, each at most once

  /// A schedule sets these.
  std::optional<size_t> starts_during;  ///< the one of `after` that need not have ended when this starts
  bool needs_no_release = false;        ///< it may start as soon as all the blocks of `starts_during` have
  bool urgent = false;
  std::vector<OperationId> with;  ///< further copies and fills, which the launch of `task` does too

  bool operator==(const CallStep&) const = default;
};

/// The ports that have the role and something to copy.
std::vector<PortId> ports_with_bytes(const Region& region, PortRole role);

/// All that one call of the program's one region does: inputs, the call block, outputs, then state. The ports
/// `in_place` need no copy.
///
/// An input precedes only the users of its buffer, but every output follows every input, as the caller's
/// tensors may overlap. Outputs and state follow every guard.
std::vector<CallStep> plan_call(const Program& program, const std::set<PortId>& in_place);

/// Adjacent steps that are all guards. No later step may start until the host has checked them.
struct Cut {
  size_t begin = 0;
  size_t end = 0;

  bool operator==(const Cut&) const = default;
};

std::vector<Cut> find_cuts(const Program& program, std::span<const CallStep> steps);

/// Null for a step that is the runtime's own.
const Operation* operation_of(const Program& program, const CallStep& step);

/// For messages: "launch 12 (scale_rows)", "the copy of 'obs'".
std::string describe(const Program& program, const CallStep& step);

}  // namespace leapp
