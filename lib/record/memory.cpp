#include "record/memory.h"

#include <algorithm>

#include "record/gpu.h"

namespace leapp::record {
namespace {

using journal::MemoryKind;

/// The bytes that `pad` added to the allocation that this thread is requesting.
thread_local size_t padding_bytes = 0;

/// The driver packs allocations at multiples of 512 bytes, so the end of one is often the start of the next,
/// and a pointer there could belong to either. Asking for a little more keeps them apart. CUPTI does not
/// promise that the driver sees the change; if it does not, such a pointer goes to the later allocation, and
/// the proof catches a wrong choice.
void pad(const size_t& size_bytes) {
  constexpr size_t kGap = 2 * journal::kPointerSlackBytes;
  const bool crowded = size_bytes != 0 && size_bytes <= kMaxTensorBytes &&
                       round_up(size_bytes, kBufferAlignment) - size_bytes < kGap;
  padding_bytes = crowded ? kGap : 0;
  const_cast<size_t&>(size_bytes) += padding_bytes;
}

uint64_t number(const void* pointer) { return reinterpret_cast<uint64_t>(pointer); }

}  // namespace

bool Memory::concerns(const ApiCall& call) {
  return (call.name.starts_with("cuMem") && !call.name.starts_with("cuMemcpy") &&
          !call.name.starts_with("cuMemset")) ||
         call.id == LEAPP_ID(cuModuleGetGlobal_v2) || call.id == LEAPP_ID(cuLibraryGetGlobal);
}

void Memory::before(const ApiCall& call) {
  switch (call.id) {
    case LEAPP_ID(cuMemAlloc_v2): return pad(LEAPP_PARAMETERS(call, cuMemAlloc_v2).bytesize);
    case LEAPP_ID(cuMemAllocAsync):
    case LEAPP_ID(cuMemAllocAsync_ptsz): return pad(LEAPP_PARAMETERS(call, cuMemAllocAsync).bytesize);
    case LEAPP_ID(cuMemAllocFromPoolAsync):
    case LEAPP_ID(cuMemAllocFromPoolAsync_ptsz):
      return pad(LEAPP_PARAMETERS(call, cuMemAllocFromPoolAsync).bytesize);
    case LEAPP_ID(cuMemFree_v2): return remove(LEAPP_PARAMETERS(call, cuMemFree_v2).dptr);
    case LEAPP_ID(cuMemFreeHost): return remove(number(LEAPP_PARAMETERS(call, cuMemFreeHost).p));
    case LEAPP_ID(cuMemHostUnregister): return remove(number(LEAPP_PARAMETERS(call, cuMemHostUnregister).p));
    case LEAPP_ID(cuMemFreeAsync):
    case LEAPP_ID(cuMemFreeAsync_ptsz): {
      const auto& p = LEAPP_PARAMETERS(call, cuMemFreeAsync);
      if (!is_capturing(call.stream(p.hStream))) remove(p.dptr);
      return;
    }
    case LEAPP_ID(cuMemAddressFree):
      reservations_.erase(LEAPP_PARAMETERS(call, cuMemAddressFree).ptr);
      return;
    case LEAPP_ID(cuMemUnmap): {
      const auto& p = LEAPP_PARAMETERS(call, cuMemUnmap);
      mappings_.erase(mappings_.lower_bound(p.ptr), mappings_.lower_bound(p.ptr + p.size));
      const journal::Allocation* last = map_.containing(p.ptr + p.size);
      const bool split_above = last != nullptr && last->address < p.ptr + p.size;
      remove(p.ptr, p.size);
      if (map_.containing(p.ptr - 1) == nullptr) join_mappings(p.ptr - 1);
      if (split_above) join_mappings(p.ptr + p.size);
      return;
    }
    default: return;
  }
}

std::optional<NewMemory> Memory::allocated(const ApiCall& call, uint64_t address, uint64_t size_bytes,
                                           CUstream stream) {
  // During a stream capture the allocation becomes a node of the graph, and is added when the graph is
  // launched.
  if (size_bytes == 0 || (stream != nullptr && is_capturing(stream))) return std::nullopt;
  add(address, size_bytes, MemoryKind::kDevice, call.context);
  return NewMemory{address, size_bytes, stream};
}

std::optional<NewMemory> Memory::after(const ApiCall& call) {
  if (call.context != nullptr) context_ = call.context;
  const auto stream_ordered = [&](const auto& p) {
    return allocated(call, *p.dptr, p.bytesize - padding_bytes, call.stream(p.hStream));
  };
  const auto pinned = [&](const auto& p) {
    add(number(*p.pp), p.bytesize, MemoryKind::kPinnedHost, context_);
  };
  switch (call.id) {
    case LEAPP_ID(cuMemAlloc_v2): {
      const auto& p = LEAPP_PARAMETERS(call, cuMemAlloc_v2);
      return allocated(call, *p.dptr, p.bytesize - padding_bytes, nullptr);
    }
    case LEAPP_ID(cuMemAllocPitch_v2): {
      const auto& p = LEAPP_PARAMETERS(call, cuMemAllocPitch_v2);
      return allocated(call, *p.dptr, *p.pPitch * p.Height, nullptr);
    }
    case LEAPP_ID(cuMemAllocAsync):
    case LEAPP_ID(cuMemAllocAsync_ptsz): return stream_ordered(LEAPP_PARAMETERS(call, cuMemAllocAsync));
    case LEAPP_ID(cuMemAllocFromPoolAsync):
    case LEAPP_ID(cuMemAllocFromPoolAsync_ptsz):
      return stream_ordered(LEAPP_PARAMETERS(call, cuMemAllocFromPoolAsync));
    case LEAPP_ID(cuMemAllocManaged): {
      const auto& p = LEAPP_PARAMETERS(call, cuMemAllocManaged);
      add(*p.dptr, p.bytesize, MemoryKind::kManaged, context_);
      break;
    }
    case LEAPP_ID(cuMemAllocHost_v2): pinned(LEAPP_PARAMETERS(call, cuMemAllocHost_v2)); break;
    case LEAPP_ID(cuMemHostAlloc): pinned(LEAPP_PARAMETERS(call, cuMemHostAlloc)); break;
    case LEAPP_ID(cuMemHostRegister):
    case LEAPP_ID(cuMemHostRegister_v2): {
      const auto& p = LEAPP_PARAMETERS(call, cuMemHostRegister_v2);
      add(number(p.p), p.bytesize, MemoryKind::kPinnedHost, context_);
      break;
    }
    case LEAPP_ID(cuModuleGetGlobal_v2): {
      const auto& p = LEAPP_PARAMETERS(call, cuModuleGetGlobal_v2);
      add_variable(p.hmod, p.name, context_);
      break;
    }
    case LEAPP_ID(cuLibraryGetGlobal): {
      const auto& p = LEAPP_PARAMETERS(call, cuLibraryGetGlobal);
      CUmodule module = nullptr;
      if (driver().cuLibraryGetModule(&module, p.library) == CUDA_SUCCESS)
        add_variable(module, p.name, context_);
      break;
    }
    default: after_virtual(call);
  }
  return std::nullopt;
}

void Memory::after_virtual(const ApiCall& call) {
  switch (call.id) {
    case LEAPP_ID(cuMemAddressReserve): {
      const auto& p = LEAPP_PARAMETERS(call, cuMemAddressReserve);
      reservations_[*p.ptr] = p.size;
      return;
    }
    case LEAPP_ID(cuMemCreate): {
      const auto& p = LEAPP_PARAMETERS(call, cuMemCreate);
      // The driver reuses a handle's value after its release, so physical memory gets a number of ours.
      physical_[*p.handle] = p.prop->location.type == CU_MEM_LOCATION_TYPE_DEVICE ? ++physical_count_ : 0;
      return;
    }
    case LEAPP_ID(cuMemImportFromShareableHandle):
      physical_.erase(*LEAPP_PARAMETERS(call, cuMemImportFromShareableHandle).handle);
      return;
    case LEAPP_ID(cuMemMap): {
      const auto& p = LEAPP_PARAMETERS(call, cuMemMap);
      mappings_[p.ptr] = {p.size, physical_[p.handle]};
      return;
    }
    case LEAPP_ID(cuMemSetAccess): {
      const auto& p = LEAPP_PARAMETERS(call, cuMemSetAccess);
      bool changed = false;
      for (auto at = mappings_.lower_bound(p.ptr); at != mappings_.lower_bound(p.ptr + p.size); ++at) {
        changed = !std::exchange(at->second.accessible, true) || changed;
      }
      if (changed) join_mappings(p.ptr);
      return;
    }
    default: return;
  }
}

/// Adjacent mappings of one reservation are one allocation, since a buffer may span them.
void Memory::join_mappings(uint64_t address) {
  auto reservation = reservations_.upper_bound(address);
  if (reservation == reservations_.begin()) return;
  --reservation;
  std::map<uint64_t, int> mapped_times;
  for (const auto& [start, mapping] : mappings_) ++mapped_times[mapping.physical];
  const auto last = mappings_.lower_bound(reservation->first + reservation->second);
  for (auto at = mappings_.lower_bound(reservation->first); at != last;) {
    const uint64_t begin = at->first;
    uint64_t end = begin;
    bool shared = false;
    for (; at != last && at->first == end && at->second.accessible; ++at) {
      end += at->second.size_bytes;
      shared = shared || at->second.physical == 0 || mapped_times.at(at->second.physical) > 1;
    }
    if (end == begin) ++at;
    if (address >= begin && address < end) {
      add(begin, end - begin, shared ? MemoryKind::kShared : MemoryKind::kDevice, context_);
    }
  }
}

std::optional<journal::AllocationId> Memory::add_variable(CUmodule module, const char* symbol,
                                                          CUcontext context) {
  CUdeviceptr address = 0;
  size_t size_bytes = 0;
  if (driver().cuModuleGetGlobal(&address, &size_bytes, module, symbol) != CUDA_SUCCESS || size_bytes == 0) {
    return std::nullopt;
  }
  const journal::Allocation* known = map_.containing(address);
  if (known != nullptr && known->address == address && known->size_bytes == size_bytes) return known->id;
  unsigned managed = 0;
  driver().cuPointerGetAttribute(&managed, CU_POINTER_ATTRIBUTE_IS_MANAGED, address);
  const auto id =
      add(address, size_bytes, managed != 0 ? MemoryKind::kManaged : MemoryKind::kVariable, context);
  live_.at(id).module = module;
  return id;
}

journal::AllocationId Memory::add(uint64_t address, uint64_t size_bytes, MemoryKind kind, CUcontext context) {
  remove(address, size_bytes);
  const journal::Allocation allocation{journal::AllocationId{count_++}, address, size_bytes, kind};
  map_.add(allocation);
  live_[allocation.id] = {allocation, context, kind <= MemoryKind::kVariable};
  return allocation.id;
}

void Memory::remove(uint64_t address, uint64_t size_bytes) {
  for (const journal::Allocation& allocation : map_.remove(address, size_bytes)) live_.erase(allocation.id);
}

void Memory::remove_if(const std::function<bool(const Live&)>& gone) {
  std::erase_if(live_, [&](const auto& entry) {
    return gone(entry.second) && !map_.remove(entry.second.allocation.address, 1).empty();
  });
}

void Memory::forget(CUcontext context) {
  remove_if([&](const Live& live) { return live.context == context; });
}

void Memory::forget(CUmodule module) {
  remove_if([&](const Live& live) { return live.module != nullptr && live.module == module; });
}

void Memory::add_graph_memory(uint64_t address, uint64_t size_bytes, CUcontext context) {
  uint64_t begin = address;
  uint64_t end = address + size_bytes;
  for (const uint64_t edge : {begin, end - 1}) {
    const journal::Allocation* other = map_.containing(edge);
    if (other == nullptr || other->kind != MemoryKind::kGraph) continue;
    begin = std::min(begin, other->address);
    end = std::max(end, other->address + other->size_bytes);
  }
  add(begin, end - begin, MemoryKind::kGraph, context);
}

void Memory::make_readable(uint64_t address, uint64_t size_bytes) {
  const journal::Allocation* allocation = map_.containing(address);
  if (allocation != nullptr && allocation->address == address && allocation->size_bytes == size_bytes)
    live_.at(allocation->id).readable = true;
}

const Memory::Live* Memory::find(journal::AllocationId id) const {
  const auto found = live_.find(id);
  return found != live_.end() ? &found->second : nullptr;
}

}  // namespace leapp::record
