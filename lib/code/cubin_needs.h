#pragma once

#include <cstdint>

#include "base/bytes.h"

namespace leapp {

/// What loading a cubin takes, as its header and notes say.
struct CubinNeeds {
  uint32_t architecture = 0;  ///< 100 for sm_100, sm_100a and sm_100f

  /// It was compiled for a target such as sm_100a, and so runs on no other member of its family.
  bool exact = false;

  /// The first CUDA version of its compiler's major release, such as 13000, since a driver loads the machine
  /// code of every compiler of its own major release. It is 0 for a compiler before CUDA 13.
  uint32_t driver_version = 0;
};

/// Throws Error if `cubin` is not a well-formed CUDA ELF image.
CubinNeeds read_cubin_needs(ByteSpan cubin);

}  // namespace leapp
