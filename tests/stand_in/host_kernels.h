#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "base/bytes.h"

namespace stand_in {

struct HostKernel {
  struct Parameter {
    size_t offset;
    size_t size_bytes;
  };

  std::vector<Parameter> parameters;

  /// Runs the threads one after another. The kernels use only the first dimension of a launch.
  std::function<void(leapp::ByteSpan parameters, unsigned int blocks, unsigned int threads)> run;
};

/// Null if the stand-in has no such kernel.
const HostKernel* find_host_kernel(const std::string& symbol);

/// Where the host kernels keep a module's variable; empty for any other symbol. Between launches it holds the
/// initial value.
std::span<std::byte> find_host_variable(const std::string& symbol);

}  // namespace stand_in
