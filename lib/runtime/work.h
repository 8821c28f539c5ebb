#pragma once

#include <span>
#include <variant>
#include <vector>

#include "cuda/driver.h"
#include "program/kernel.h"
#include "program/operation.h"

namespace leapp {

struct KernelWork {
  CUfunction function = nullptr;
  LaunchShape shape;
  Bytes parameters;
  std::vector<ByteRange> layout;
};

/// A copy or a fill of no bytes, which the driver would refuse.
struct NoWork {};

/// An operation in the driver's terms, with real addresses. It can be a node of a graph, or go on a stream.
using GpuWork = std::variant<NoWork, KernelWork, CUDA_MEMCPY3D, CUDA_MEMSET_NODE_PARAMS>;

/// From device memory to device memory.
CUDA_MEMCPY3D linear_copy(CUdeviceptr source, CUdeviceptr target, uint64_t size_bytes);

/// These return the driver's result, so that the caller can say what the work was. `context` must be current.
CUresult add_node(const GpuWork& work, CUgraph graph, std::span<const CUgraphNode> after, CUcontext context,
                  CUgraphNode& node);
CUresult issue_work(const GpuWork& work, CUstream stream);

/// As `check`, except that arguments which the driver refuses are bad input rather than a bad GPU.
void check_work(CUresult result, const std::string& what);

}  // namespace leapp
