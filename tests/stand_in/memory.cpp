#include "memory.h"

#include <sys/mman.h>

#include <map>

namespace stand_in {
namespace {

constexpr uint64_t kAlignment = 512;
constexpr int kGarbage = 0xCD;

struct Heap {
  void* base =
      mmap(nullptr, kDeviceBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  std::map<CUdeviceptr, Allocation> allocations;
  unsigned long long last_id = 0;
};

template <typename T>
void put(void* target, T value) {
  std::memcpy(target, &value, sizeof value);
}

void get_attribute(void* value, CUpointer_attribute attribute, CUdeviceptr address) {
  const Allocation* found = find_allocation(address);
  const Allocation allocation = found != nullptr ? *found : Allocation{.type = CUmemorytype{}};
  switch (attribute) {
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE: return put<unsigned int>(value, allocation.type);
    case CU_POINTER_ATTRIBUTE_BUFFER_ID: return put(value, allocation.id);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR: return put(value, allocation.start);
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE: return put(value, allocation.size_bytes);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER: return put(value, found != nullptr ? address : 0);
    case CU_POINTER_ATTRIBUTE_CONTEXT:
      return put<void*>(value, found != nullptr ? current_context() : nullptr);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: return put(value, 0);
    default: throw CUDA_ERROR_NOT_SUPPORTED;
  }
}

}  // namespace

CUdeviceptr allocate(uint64_t size_bytes, CUmemorytype type) {
  require_no_capture();
  auto& heap = lasting<Heap>();
  require(size_bytes != 0);
  require(heap.base != MAP_FAILED, CUDA_ERROR_OUT_OF_MEMORY);
  const auto base = reinterpret_cast<CUdeviceptr>(heap.base);
  CUdeviceptr start = base + kAlignment;
  for (const auto& [taken, allocation] : heap.allocations) {
    if (size_bytes <= taken - start) break;
    start = leapp::round_up(taken + allocation.size_bytes, kAlignment);
  }
  require(leapp::fits(start - base, size_bytes, kDeviceBytes), CUDA_ERROR_OUT_OF_MEMORY);
  std::memset(pointer_to(start), kGarbage, size_bytes);
  heap.allocations[start] = {start, size_bytes, type, ++heap.last_id};
  return start;
}

void release(CUdeviceptr start, CUmemorytype type) {
  require_no_capture();
  const Allocation* allocation = find_allocation(start);
  require(allocation != nullptr && allocation->start == start && allocation->type == type);
  finish_all();
  std::memset(pointer_to(start), kGarbage, allocation->size_bytes);
  lasting<Heap>().allocations.erase(start);
}

const Allocation* find_allocation(CUdeviceptr address) {
  const auto& allocations = lasting<Heap>().allocations;
  const auto next = allocations.upper_bound(address);
  if (next == allocations.begin()) return nullptr;
  const Allocation& allocation = std::prev(next)->second;
  return address - allocation.start < allocation.size_bytes ? &allocation : nullptr;
}

uint64_t live_allocations() { return lasting<Heap>().allocations.size(); }

}  // namespace stand_in

using namespace stand_in;

CUresult cuMemAlloc(CUdeviceptr* address, size_t size_bytes) {
  return STAND_IN(cuMemAlloc, address,
                  size_bytes)([&] { *address = allocate(size_bytes, CU_MEMORYTYPE_DEVICE); });
}

CUresult cuMemFree(CUdeviceptr address) {
  return STAND_IN_ANYWHERE(cuMemFree, address)([&] {
    require(current_context() != nullptr, CUDA_ERROR_INVALID_CONTEXT);
    if (address != 0) release(address, CU_MEMORYTYPE_DEVICE);
  });
}

CUresult cuMemHostAlloc(void** memory, size_t size_bytes, unsigned int flags) {
  return STAND_IN(cuMemHostAlloc, memory, size_bytes,
                  flags)([&] { *memory = pointer_to(allocate(size_bytes, CU_MEMORYTYPE_HOST)); });
}

CUresult cuMemFreeHost(void* memory) {
  return STAND_IN_ANYWHERE(
      cuMemFreeHost, memory)([&] { release(reinterpret_cast<CUdeviceptr>(memory), CU_MEMORYTYPE_HOST); });
}

CUresult cuPointerGetAttribute(void* value, CUpointer_attribute attribute, CUdeviceptr address) {
  return STAND_IN_ANYWHERE(cuPointerGetAttribute, value, attribute, address)([&] {
    require(find_allocation(address) != nullptr);
    get_attribute(value, attribute, address);
  });
}

CUresult cuPointerGetAttributes(unsigned int count, CUpointer_attribute* attributes, void** values,
                                CUdeviceptr address) {
  return STAND_IN_ANYWHERE(cuPointerGetAttributes, count, attributes, values, address)([&] {
    for (unsigned int i = 0; i < count; ++i) get_attribute(values[i], attributes[i], address);
  });
}

/// No kernel of the stand-in can read the texture.
CUresult cuTexObjectCreate(CUtexObject* texture, const CUDA_RESOURCE_DESC* resource,
                           const CUDA_TEXTURE_DESC* sampling, const CUDA_RESOURCE_VIEW_DESC* view) {
  return STAND_IN(cuTexObjectCreate, texture, resource, sampling, view)([&] { *texture = 1; });
}
