#pragma once

// Owning handles. Make and destroy each one while its context is current.

#include <cstdint>
#include <memory>

#include "cuda/driver.h"

namespace leapp {

/// Releases a handle with one of the driver's functions. That fails only after a fault or while the process
/// exits, when nothing can be done about it.
template <auto Function>
struct Release {
  template <typename Handle>
  void operator()(Handle* handle) const noexcept {
    (driver().*Function)(handle);
  }
};

using Stream = std::unique_ptr<CUstream_st, Release<&Driver::cuStreamDestroy>>;
using GpuEvent = std::unique_ptr<CUevent_st, Release<&Driver::cuEventDestroy>>;
using LoadedModule = std::unique_ptr<CUmod_st, Release<&Driver::cuModuleUnload>>;
using Graph = std::unique_ptr<CUgraph_st, Release<&Driver::cuGraphDestroy>>;
using ExecutableGraph = std::unique_ptr<CUgraphExec_st, Release<&Driver::cuGraphExecDestroy>>;
using PinnedMemory = std::unique_ptr<std::byte, Release<&Driver::cuMemFreeHost>>;

struct FreeDeviceMemory {
  void operator()(void* memory) const noexcept { driver().cuMemFree(reinterpret_cast<CUdeviceptr>(memory)); }
};
using DeviceMemory = std::unique_ptr<void, FreeDeviceMemory>;

/// Host and device share one address space, so any pointer is also a device address.
inline CUdeviceptr address_of(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

/// A stream that does not wait for the default one.
Stream make_stream();

GpuEvent make_event(CUevent_flags flags = CU_EVENT_DISABLE_TIMING);
Graph make_graph();

/// Both give null for a size of zero.
DeviceMemory allocate_device(uint64_t size_bytes);
PinnedMemory allocate_pinned(uint64_t size_bytes);

}  // namespace leapp
