#pragma once

#include <vector>

#include "cuda/driver.h"

namespace leapp {

/// Device memory that a graph allocates when it runs. Until then the driver does not know its address.
struct GraphAllocation {
  CUdeviceptr start = 0;
  size_t size_bytes = 0;
  int device = 0;
};

/// Those of the graph that `stream` is being captured into.
std::vector<GraphAllocation> captured_allocations(CUstream stream);

}  // namespace leapp
