#pragma once

// The kernels with which the runtime computes scalars on the GPU. One stores a number in memory. The other
// writes numbers into the parameters of later nodes of its own graph, so that an argument is right however
// often, and by whomever, the graph is launched. They have a module of their own, because the driver must
// link it to `cudaGraphKernelNodeSetParam`. Both nvcc and the host compiler read this file.

#include "program/scalar_rule.h"

namespace leapp {

constexpr const char* kAssignSymbol = "leapp_assign";
constexpr const char* kSetArgumentsSymbol = "leapp_set_arguments";

/// A Scalar with real addresses.
struct ScalarSource {
  uint64_t address;
  uint64_t step_address;  ///< 0 if the rule has the step
  ScalarRule rule;
};

/// Bytes at offset `at` in the parameters of a device-updatable node.
struct ArgumentUpdate {
  ScalarSource source;
  uint64_t node;
  uint64_t at;
};

/// Each thread makes one of the updates.
struct ArgumentUpdates {
  static constexpr uint32_t kMost = 16;

  ArgumentUpdate updates[kMost];
};

struct Assignment {
  ScalarSource source;
  uint64_t target;
};

/// A number in a view need not be aligned.
LEAPP_ANYWHERE uint64_t read_number(uint64_t address, Dtype dtype) {
  const uint32_t size_bytes = scalar_bytes(dtype);
  if (size_bytes == 8 && address % 8 == 0) return *reinterpret_cast<const uint64_t*>(address);
  uint64_t bits = 0;
  for (uint32_t byte = 0; byte < size_bytes; ++byte)
    bits |= uint64_t{reinterpret_cast<const uint8_t*>(address)[byte]} << (8 * byte);
  return bits;
}

LEAPP_ANYWHERE uint64_t compute(const ScalarSource& source) {
  ScalarRule rule = source.rule;
  if (source.step_address != 0) rule.step = read_number(source.step_address, rule.stored);
  return evaluate(rule, read_number(source.address, rule.stored));
}

}  // namespace leapp
