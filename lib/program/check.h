#pragma once

#include <string>

#include "program/program.h"

namespace leapp {

constexpr size_t kMaxRegions = 1024;
constexpr size_t kMaxModules = 65'536;
constexpr size_t kMaxKernels = 1'000'000;
constexpr uint64_t kMaxCubinBytes = uint64_t{1} << 30;

/// For each region.
constexpr size_t kMaxOperations = 1'000'000;
constexpr size_t kMaxBuffers = 1'000'000;
constexpr size_t kMaxPorts = 65'536;
constexpr size_t kMaxCases = 100'000;

constexpr uint64_t kMaxBufferBytes = uint64_t{1} << 40;
constexpr size_t kMaxParameterBytes = 32'768;  ///< of one launch
constexpr size_t kMaxCopyLoops = 32;
constexpr size_t kMaxNameBytes = 1024;  ///< of a region or a port

/// Throws Error unless every id, range and invariant of the program's headers holds, within the limits above.
/// It reads no blob. `name` is for the message: "'policy.leapp'".
void check_program(const Program& program, const std::string& name = "the program");

}  // namespace leapp
