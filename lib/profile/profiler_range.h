#pragma once

#include <string>

namespace leapp {

/// Tells nsys and ncu to record from its construction to its destruction, with the GPU idle at both ends. A
/// context must be current throughout. nsys may end the process as soon as it is destroyed.
class ProfilerRange {
 public:
  ProfilerRange();
  ProfilerRange(const ProfilerRange&) = delete;
  ProfilerRange& operator=(const ProfilerRange&) = delete;
  ~ProfilerRange();
};

/// A named stretch of this thread's timeline. It costs almost nothing without a profiler.
class NvtxRange {
 public:
  explicit NvtxRange(const std::string& name);
  NvtxRange(const NvtxRange&) = delete;
  NvtxRange& operator=(const NvtxRange&) = delete;
  ~NvtxRange();
};

}  // namespace leapp
