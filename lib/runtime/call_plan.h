#pragma once

#include <span>
#include <string>
#include <variant>
#include <vector>

#include "program/program.h"

namespace leapp {

/// Copies an input from the caller, an output to the caller, or a state's `next` to its `buffer`.
struct PortStep {
  PortRef port;

  bool operator==(const PortStep&) const = default;
};

struct OperationStep {
  RegionId region{};
  OperationId operation{};

  auto operator<=>(const OperationStep&) const = default;
};

struct CallStep {
  std::variant<PortStep, OperationStep> task;
  std::vector<size_t> after;  ///< positions of earlier steps, each at most once

  bool operator==(const CallStep&) const = default;
};

/// All that one call of these regions does: inputs, each region's operations, outputs, then state. A port
/// with nothing to copy has no step.
///
/// An input precedes only the users of its buffer, but every output follows every input, as the caller's
/// tensors may overlap. Each region's operations follow those of the one before. `serial` makes one chain.
std::vector<CallStep> plan_call(const Program& program, std::span<const RegionId> regions, bool serial);

/// Adjacent steps that are all guards. No later step may start until the host has checked them.
struct Cut {
  size_t begin = 0;
  size_t end = 0;

  bool operator==(const Cut&) const = default;
};

std::vector<Cut> find_cuts(const Program& program, std::span<const CallStep> steps);

/// For messages: "launch 12 (scale_rows)", "the copy of 'obs'".
std::string describe(const Program& program, const CallStep& step);

}  // namespace leapp
