#pragma once

#include <set>
#include <string>
#include <vector>

#include "base/bytes.h"

namespace leapp {

/// A `__device__` or `__constant__` variable that a cubin defines.
struct CubinVariable {
  std::string symbol;
  uint64_t size_bytes = 0;

  /// Made by the compiler or a header library, and never changed: a string literal, a table of constants for
  /// the maths library, an empty tag object. The cubin's own copy is always right.
  bool immutable = false;
};

struct CubinContents {
  uint32_t architecture = 0;  ///< 90 for sm_90 and sm_90a
  std::set<std::string> kernels;
  std::vector<CubinVariable> variables;
};

/// Throws Error if `cubin` is not a well-formed CUDA ELF image.
CubinContents read_cubin(ByteSpan cubin);

/// The same image with the code of every kernel that is not in `keep` zeroed, so that it compresses to almost
/// nothing. It still loads, and the kept kernels still run. Blanking twice equals blanking once with the
/// smaller set. Throws Error for a malformed image, such as one whose tables this would wipe.
Bytes blank_other_kernels(ByteSpan cubin, const std::set<std::string>& keep);

}  // namespace leapp
