#pragma once

// Changes to a kernel's PTX that keep its meaning. Functions throw Error for text that is not PTX.

#include <array>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace leapp {

/// Bytes of one of a kernel's parameters, which its code loads as one number that is no float.
struct ParameterField {
  uint32_t parameter = 0;  ///< counted from 0
  uint32_t offset = 0;     ///< within the parameter
  uint32_t size_bytes = 0;

  /// The load has no type, which newer compilers also leave out for a float.
  bool untyped = false;

  auto operator<=>(const ParameterField&) const = default;
};

std::set<ParameterField> find_integer_fields(std::string_view ptx, std::string_view kernel);

/// What is the same in every launch of a kernel.
struct LaunchConstants {
  std::array<uint32_t, 3> grid{};
  std::array<uint32_t, 3> block{};
  std::map<ParameterField, uint64_t> fields;

  auto operator<=>(const LaunchConstants&) const = default;
};

/// Puts the constants in the code's place of the parameters and special registers that hold them. The text
/// must have no other kernel.
std::string specialise_ptx(std::string_view ptx, std::string_view kernel, const LaunchConstants& constants);

/// Code for a GPU before sm_70 may rely on the threads of a warp staying together, so it must keep its
/// target.
bool can_add_ptx_waits(std::string_view ptx);

/// Makes the kernels wait for their dependencies and then let the next kernel start, before all else. The
/// result is for sm_90 or later. Loads from read-only memory become ordinary ones, since the compiler may
/// move those ahead of the wait.
std::string add_ptx_waits(std::string_view ptx, const std::set<std::string>& kernels);

/// Lowers each unit's `.version` to the newest that a driver for this CUDA version knows, if it is newer. A
/// compiler declares its own version whatever the code uses. The driver still refuses an instruction or a
/// target that the lower version lacks.
std::string lower_ptx_version(std::string_view ptx, uint32_t driver_version);

/// Whether the compiler may choose a rounding, as by fusing a multiplication and an addition.
/// Otherwise every compilation of the text computes the same values.
bool may_fuse_floats(std::string_view ptx);

}  // namespace leapp
