#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cuda/device.h"
#include "program/program.h"
#include "tensor/tensor.h"

namespace leapp {

/// Values by a port's full name.
using NamedTensors = std::map<std::string, Tensor>;

struct ReplayOptions {
  int device = 0;

  /// At least 1. Unset means as many as the inputs with an extra leading axis hold, or else one.
  std::optional<uint64_t> steps;
};

struct ReplayedPort {
  std::string name;  ///< as full_name gives it
  PortRole role = PortRole::kOutput;
  Tensor value;
};

struct Replay {
  Device device;
  uint64_t steps = 0;
  std::vector<ReplayedPort> ports;   ///< the last step's outputs, then the state that it left; none is pruned
  std::vector<std::string> ignored;  ///< values that were given for pruned ports
};

/// The inputs of the case with this index, from 0, and the state that it started from, for every region.
/// Throws Error if there is no such case.
NamedTensors inputs_of_case(const Program& program, size_t index);

/// Runs all regions for some steps, carrying state. Every input that is not pruned needs a value: one of its
/// type for all steps, or one with an extra leading axis that gives a value for each step. A value for a
/// state port replaces its initial one.
///
/// The values are checked before the GPU is touched. Throws Error: with ExitCode::kBadInput, and both what
/// was expected and what was given, for one that is missing, unknown or of the wrong type.
Replay replay(const Program& program, const NamedTensors& values, const ReplayOptions& options = {});

}  // namespace leapp
