#pragma once

// `leapp replay`: runs a program on values that the user gives.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cuda/device.h"
#include "program/program.h"
#include "tensor/tensor.h"

namespace leapp {

/// Values by the names of their ports.
using NamedTensors = std::map<std::string, Tensor>;

struct ReplayOptions {
  int device = 0;

  /// The number of calls, at least 1. If it is unset, inputs that have an extra leading axis decide it.
  std::optional<uint64_t> steps;

  std::optional<uint64_t> seed;  ///< as for `seed_generators`; it is applied after any values for the state
};

struct ReplayedPort {
  std::string name;
  PortRole role = PortRole::kOutput;
  Tensor value;
};

struct Replay {
  Device device;
  uint64_t steps = 0;
  std::vector<ReplayedPort> ports;   ///< the last call's outputs, then the state that it left; none is pruned
  std::vector<std::string> ignored;  ///< the pruned ports for which a value was given
};

/// Returns the inputs of a case, and the state that the case started from. Cases count from 0. Throws Error
/// if there is no such case.
NamedTensors inputs_of_case(const Region& region, size_t index);

/// Runs some calls of a program that has one region, and carries the state from call to call. Every input
/// that is not pruned needs a value: either one of the port's type, which every call gets, or one with an
/// extra leading axis, which gives each call its own. A value for a state port replaces the initial state.
///
/// The values are checked before the GPU is used. For a value that is missing, unknown or of the wrong type,
/// it throws Error with ExitCode::kBadInput, and says what was expected and what was given.
Replay replay(const Program& program, const NamedTensors& values, const ReplayOptions& options = {});

}  // namespace leapp
