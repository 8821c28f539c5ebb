#pragma once

// PTX, which a driver can compile for its own GPU. A module that was linked from several units has all their
// texts, with a zero byte between them. Functions throw Error for text that is not PTX.

#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/bytes.h"

namespace leapp {

/// What compiling some PTX takes.
struct PtxNeeds {
  uint32_t version = 0;       ///< 9000 for PTX 9.0 and 8070 for 8.7, as CUDA's own versions are counted
  uint32_t architecture = 0;  ///< the oldest that will do: 75 for sm_75

  /// 'a' for that architecture alone, 'f' for the later ones of its family too, 0 for all later ones.
  char suffix = 0;

  bool compiles_for(uint32_t gpu) const;

  /// Adds what other PTX takes.
  void add(const PtxNeeds& other);

  /// A CUDA version whose driver knows this PTX: 13000 for 9.0.
  uint32_t driver_version() const;

  /// "sm_75", "sm_90a".
  std::string target() const;

  /// "sm_75 or later", "sm_90 only".
  std::string reach() const;
};

PtxNeeds read_ptx_needs(std::string_view ptx);

std::vector<std::string_view> ptx_units(std::string_view ptx);

struct PtxContents {
  std::map<std::string, std::vector<uint32_t>> kernels;  ///< with the size of each parameter
  std::set<std::string> other_names;                     ///< all outside the functions, so every variable
};

PtxContents read_ptx(std::string_view ptx);

/// The text without the kernels that are not in `keep`, and the functions that only they name. It is
/// unchanged if there are none, or if it has full debugging information, which points into every function.
std::string remove_other_entries(std::string_view ptx, const std::set<std::string>& keep);

/// The text with only those kernels and variables, and the functions and variables that they lead to. A
/// header library may leave thousands of variables that nothing uses, and the driver spends time on each when
/// it loads the module.
std::string isolate(std::string_view ptx, const std::set<std::string>& names);

/// The variables that `isolate` takes out.
std::set<std::string> variables_apart_from(std::string_view ptx, const std::set<std::string>& names);

}  // namespace leapp
