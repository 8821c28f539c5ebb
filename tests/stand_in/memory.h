#pragma once

#include "streams.h"

namespace stand_in {

struct Allocation {
  CUdeviceptr start = 0;
  uint64_t size_bytes = 0;
  CUmemorytype type = CU_MEMORYTYPE_DEVICE;
  unsigned long long id = 0;
};

/// Takes the lowest free address, so that freed ones come back and neighbours can touch.
CUdeviceptr allocate(uint64_t size_bytes, CUmemorytype type);

/// Waits for all work first, as the driver does.
void release(CUdeviceptr start, CUmemorytype type);

/// Null for pageable memory.
const Allocation* find_allocation(CUdeviceptr address);

inline std::byte* pointer_to(CUdeviceptr address) { return reinterpret_cast<std::byte*>(address); }

/// These check their arguments at once, and give the work to do later. A copy's memory must not be pageable.
Action copy_action(const CUDA_MEMCPY3D& copy);
Action fill_action(const CUDA_MEMSET_NODE_PARAMS& fill);

}  // namespace stand_in
