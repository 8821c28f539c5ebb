#include "cuda/handles.h"

#include "base/text.h"

namespace leapp {

Stream make_stream() {
  CUstream stream = nullptr;
  check(driver().cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING), "make a stream");
  return Stream{stream};
}

GpuEvent make_event(CUevent_flags flags) {
  CUevent event = nullptr;
  check(driver().cuEventCreate(&event, flags), "make an event");
  return GpuEvent{event};
}

Graph make_graph() {
  CUgraph graph = nullptr;
  check(driver().cuGraphCreate(&graph, 0), "make a graph");
  return Graph{graph};
}

DeviceMemory allocate_device(uint64_t size_bytes) {
  if (size_bytes == 0) return {};
  CUdeviceptr address = 0;
  check(driver().cuMemAlloc(&address, size_bytes),
        formatted("allocate {} on the GPU", size_text(size_bytes)));
  return DeviceMemory{reinterpret_cast<void*>(address)};
}

PinnedMemory allocate_pinned(uint64_t size_bytes) {
  if (size_bytes == 0) return {};
  void* memory = nullptr;
  check(driver().cuMemHostAlloc(&memory, size_bytes, 0),
        formatted("allocate {} of pinned host memory", size_text(size_bytes)));
  return PinnedMemory{static_cast<std::byte*>(memory)};
}

}  // namespace leapp
