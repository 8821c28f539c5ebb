#pragma once

// Fat binaries, in which nvcc packs a source's cubins and PTX for several architectures.

#include <string>
#include <vector>

#include "base/bytes.h"

namespace leapp {

struct FatbinEntry {
  bool ptx = false;  ///< else a cubin; entries of other kinds are left out
  uint32_t architecture = 0;
  char suffix = 0;  ///< as in PtxNeeds
  uint64_t flags = 0;
  ByteSpan stored;
  uint64_t size_bytes = 0;  ///< once unpacked
};

/// The fat binary that starts at `start`, whose own header must be trusted for its size. Empty if something
/// else starts there.
ByteSpan fatbin_at(const void* start);

/// These throw Error if the fat binary is malformed.
std::vector<FatbinEntry> read_fatbin(ByteSpan fatbin);
Bytes unpack(const FatbinEntry& entry);

/// The PTX from which `cubin`, which the driver took from this fat binary, was compiled; empty if it is not
/// there. PTX for another architecture is no substitute: `__CUDA_ARCH__` may have given it other tile sizes,
/// which the host took into account when it chose the launch, or no body at all.
std::string ptx_behind(ByteSpan cubin, ByteSpan fatbin);

}  // namespace leapp
