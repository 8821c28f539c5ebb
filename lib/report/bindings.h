#pragma once

#include <optional>
#include <string>
#include <vector>

#include "program/program.h"

namespace leapp {

/// A number that an operation takes from a port, as the reports list it.
struct ListedBinding {
  const Operation* operation = nullptr;
  std::optional<size_t> argument;  ///< counted from 1; unset for an assignment
  uint32_t at = 0;                 ///< the offset among a launch's parameters
  Dtype dtype = Dtype::kInt64;
  std::string port;
  std::string value;   ///< such as "rng[1] + 4"
  std::string target;  ///< of an assignment: "rng[1]" or "buffer 7"
};

/// Lists the bindings, the assignments, and the pointers through which kernels read a generator.
std::vector<ListedBinding> list_bindings(const Program& program, const Region& region);

}  // namespace leapp
