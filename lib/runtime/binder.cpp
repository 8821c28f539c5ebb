#include "runtime/binder.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "base/error.h"
#include "base/text.h"

namespace leapp {
namespace {

/// All that CUDA promises of an allocation, and so all that a traced program can have relied on.
constexpr uint64_t kInPlaceAlignment = 256;

struct Whereabouts {
  unsigned int type = 0;
  int device = 0;
  CUdeviceptr address = 0;  ///< by which a kernel reaches it
  CUdeviceptr allocation = 0;
  size_t allocation_bytes = 0;

  bool pageable() const { return type == 0 || (type == CU_MEMORYTYPE_HOST && address == 0); }
};

Whereabouts whereabouts_of(CUdeviceptr pointer, std::span<const GraphAllocation> future = {}) {
  // A graph may give one address to several allocations in turn, so this takes the one that reaches furthest.
  Whereabouts promised;
  for (const auto& [start, size_bytes, device] : future) {
    if (pointer - start >= size_bytes ||
        start + size_bytes <= promised.allocation + promised.allocation_bytes)
      continue;
    promised = {CU_MEMORYTYPE_DEVICE, device, pointer, start, size_bytes};
  }
  if (!promised.pageable()) return promised;

  Whereabouts found;
  std::array attributes{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                        CU_POINTER_ATTRIBUTE_DEVICE_POINTER, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                        CU_POINTER_ATTRIBUTE_RANGE_SIZE};
  std::array<void*, attributes.size()> values{&found.type, &found.device, &found.address, &found.allocation,
                                              &found.allocation_bytes};
  // Unlike the query for one attribute, this one succeeds for memory that the driver does not know.
  check(driver().cuPointerGetAttributes(attributes.size(), attributes.data(), values.data(), pointer),
        "find out where a tensor is");
  return found;
}

Error unusable(const LoweredCall& call, const CallPort& port, const std::string& fault, std::string remedy) {
  return Error{{.summary = "cannot run the model",
                .cause = formatted("the pointer for {} '{}' {}", port.is_input ? "input" : "output",
                                   call.port(port.id).name, fault),
                .remedy = std::move(remedy)}};
}

std::string memory_for(const LoweredCall& call, const CallPort& port) {
  return formatted("pass memory for a {}", to_string(call.port(port.id).type));
}

}  // namespace

bool is_pageable(const void* pointer) { return whereabouts_of(address_of(pointer)).pageable(); }

void require_pointers(const LoweredCall& call, bool inputs, std::span<const void* const> pointers) {
  const size_t count = (inputs ? call.inputs : call.outputs).size();
  if (pointers.size() != count) {
    const char* noun = inputs ? "input" : "output";
    throw Error{{.summary = "cannot run the model",
                 .cause = formatted("it has {}, but {} given", counted(count, noun),
                                    counted(pointers.size(), "pointer was", "pointers were")),
                 .remedy = formatted("pass one for each {}, pruned ones included", noun)}};
  }
  for (const CallPort& port : call.ports) {
    if (port.is_input != inputs || pointers[port.slot] != nullptr) continue;
    throw unusable(call, port, "is null", memory_for(call, port));
  }
}

Binder::Binder(const LoweredCall& call)
    : call_(call),
      addresses_(call.ports.size()),
      placement_(call.ports.size()),
      staging_(call.ports.size()),
      by_address_(call.ports.size()) {
  std::iota(by_address_.begin(), by_address_.end(), size_t{0});
}

void Binder::bind(const Tensors& tensors, const Schedule& schedule, std::span<const GraphAllocation> future) {
  require_pointers(call_, true, tensors.inputs);
  require_pointers(call_, false, tensors.outputs);
  for (size_t index = 0; index < addresses_.size(); ++index) {
    const CallPort& port = call_.ports[index];
    const bool in_place = port.is_input
                              ? schedule.inputs_in_place && (!port.busy || schedule.busy_inputs_in_place)
                              : schedule.outputs_in_place;
    locate(index, tensors.of(port), in_place, future);
  }
  separate_overlaps();
}

void Binder::locate(size_t index, const void* pointer, bool wanted_in_place,
                    std::span<const GraphAllocation> future) {
  const CallPort& port = call_.ports[index];
  const CUdeviceptr start = address_of(pointer);
  const Whereabouts found = whereabouts_of(start, future);
  const bool on_device = found.type == CU_MEMORYTYPE_DEVICE;
  if (const int ours = call_.model.context().device().index; on_device && found.device != ours) {
    throw unusable(call_, port, formatted("is on GPU {}, and the model is on GPU {}", found.device, ours),
                   "move the tensor, or open the model on its GPU");
  }
  // A tensor may span several mappings, so the end of the first is no proof that it is short.
  const bool is_short = !found.pageable() &&
                        start + port.size_bytes > found.allocation + found.allocation_bytes &&
                        whereabouts_of(start + port.size_bytes - 1).pageable();
  if (is_short && on_device) {
    throw unusable(call_, port, "is too near the end of its allocation", memory_for(call_, port));
  }
  Staging& staging = staging_[index];
  staging.in_use = found.pageable() || is_short;
  if (staging.in_use && !staging.memory) {
    const RelaxedCapture relaxed;
    staging.memory = allocate_pinned(port.size_bytes);
  }
  addresses_[index] = staging.in_use ? address_of(staging.memory.get()) : on_device ? start : found.address;
  placement_[index] = wanted_in_place && port.bindable && on_device && start % kInPlaceAlignment == 0;
}

/// Ports that share bytes are copied: every input before any output.
void Binder::separate_overlaps() {
  std::ranges::sort(by_address_, {}, [&](size_t index) { return addresses_[index]; });
  size_t furthest = 0;
  CUdeviceptr end = 0;
  for (const size_t index : by_address_) {
    if (addresses_[index] < end) placement_[index] = placement_[furthest] = false;
    if (const CUdeviceptr own_end = addresses_[index] + call_.ports[index].size_bytes; own_end > end) {
      furthest = index;
      end = own_end;
    }
  }
}

const CallPort* Binder::staged(bool inputs) const {
  for (size_t index = 0; index < staging_.size(); ++index) {
    if (staging_[index].in_use && call_.ports[index].is_input == inputs) return &call_.ports[index];
  }
  return nullptr;
}

void Binder::stage_inputs(const Tensors& tensors) const {
  for (size_t index = 0; index < staging_.size(); ++index) {
    const CallPort& port = call_.ports[index];
    if (!staging_[index].in_use || !port.is_input) continue;
    std::memcpy(staging_[index].memory.get(), tensors.inputs[port.slot], port.size_bytes);
  }
}

void Binder::deliver_outputs(const Tensors& tensors) const {
  for (size_t index = 0; index < staging_.size(); ++index) {
    const CallPort& port = call_.ports[index];
    if (!staging_[index].in_use || port.is_input) continue;
    std::memcpy(tensors.outputs[port.slot], staging_[index].memory.get(), port.size_bytes);
  }
}

}  // namespace leapp
