#pragma once

#include <string>

#include "program/program.h"

namespace leapp {

/// These limits apply to a whole program.
constexpr size_t kMaxRegions = 1024;
constexpr size_t kMaxModules = 65'536;
constexpr size_t kMaxKernels = 1'000'000;
constexpr uint64_t kMaxCubinBytes = uint64_t{1} << 30;

/// These limits apply to each region.
constexpr size_t kMaxOperations = 1'000'000;
constexpr size_t kMaxBuffers = 1'000'000;
constexpr size_t kMaxPorts = 65'536;
constexpr size_t kMaxCases = 100'000;

constexpr uint64_t kMaxBufferBytes = uint64_t{1} << 40;
constexpr size_t kMaxParameterBytes = 32'768;  ///< of one launch
constexpr size_t kMaxCopyLoops = 32;
constexpr uint32_t kMaxScalarSteps = 65'536;
constexpr size_t kMaxNesting = 8;       ///< of loops and branches in one another
constexpr size_t kMaxSides = 1024;      ///< of a branch
constexpr size_t kMaxNameBytes = 1024;  ///< of a region, a port, a buffer or a label

/// Checks every id, range and invariant that the headers of lib/program state, and the limits above. Throws
/// Error if one does not hold. It does not read the contents of any blob. `name` is how the message refers to
/// the program, such as "'policy.leapp'".
void check_program(const Program& program, const std::string& name = "the program");

}  // namespace leapp
