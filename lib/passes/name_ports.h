#pragma once

#include <optional>
#include <string>
#include <vector>

#include "program/program.h"

namespace leapp {

/// One `--port`: `OLD=NAME`, `OLD=NAME:float32[4,3]` or `OLD=:float32[4,3]`.
struct PortChange {
  std::string names;  ///< `OLD=NAME`, which only the program can split, since a name may hold any character
  std::optional<TensorType> type;
};

/// Throws Error for a text that has none of those forms.
std::vector<PortChange> parse_port_changes(const std::vector<std::string>& texts);

/// Gives only the types, and passes over changes to ports that the program does not have yet.
Program type_known_ports(Program program, const std::vector<PortChange>& changes);

/// Makes all the changes at once, so two ports can swap names. `OLD` is `port` or `region/port`. A new type
/// only says how to read the same bytes, and goes to the ports that edges join to this one too. Throws Error
/// for an unknown port, a type of another size, and names that would clash.
Program name_ports(Program program, const std::vector<PortChange>& changes);

/// One use of `trace --rtol` or `--atol`.
struct PortTolerance {
  std::optional<std::string> port;  ///< its name after any --port; unset for every output and state
  std::optional<double> Port::* member = nullptr;
  double value = 0;
};

/// A tolerance for one port takes precedence over one for all. Throws Error if there is no such port.
Program set_tolerances(Program program, std::vector<PortTolerance> tolerances);

}  // namespace leapp
