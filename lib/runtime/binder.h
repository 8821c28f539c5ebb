#pragma once

#include <span>
#include <vector>

#include "runtime/graph_allocations.h"
#include "runtime/lowered_call.h"
#include "runtime/schedule.h"

namespace leapp {

/// The caller's pointers for one call, by slot.
struct Tensors {
  std::span<const void* const> inputs;
  std::span<void* const> outputs;

  const void* of(const CallPort& port) const {
    return port.is_input ? inputs[port.slot] : outputs[port.slot];
  }
};

/// For each of a call's ports, whether the operations use the caller's memory, so that it needs no copy.
using Placement = std::vector<bool>;

/// Whether the GPU cannot reach the memory at `pointer`.
bool is_pageable(const void* pointer);

/// Decides how a call meets the caller's memory. Once a port has been staged, that allocates nothing. Its
/// context must be current whenever it is used or destroyed.
class Binder {
 public:
  /// `call` must outlive this.
  explicit Binder(const LoweredCall& call);

  /// Throws Error for a wrong count, a null pointer, and memory that is too short or on another GPU.
  void bind(const Tensors& tensors, const Schedule& schedule, std::span<const GraphAllocation> future = {});

  /// For each port, what the GPU is to read or write.
  std::span<const CUdeviceptr> addresses() const { return addresses_; }
  const Placement& placement() const { return placement_; }

  /// The first input, or output, that is in pageable memory and so goes through pinned memory; or null.
  const CallPort* staged(bool inputs) const;

  /// No call that uses the pinned memory may be running.
  void stage_inputs(const Tensors& tensors) const;
  void deliver_outputs(const Tensors& tensors) const;

 private:
  struct Staging {
    PinnedMemory memory;
    bool in_use = false;
  };

  void locate(size_t index, const void* pointer, bool wanted_in_place,
              std::span<const GraphAllocation> future);
  void separate_overlaps();

  const LoweredCall& call_;
  std::vector<CUdeviceptr> addresses_;
  Placement placement_;
  std::vector<Staging> staging_;
  std::vector<size_t> by_address_;
};

/// Throws Error unless there is a pointer for each of the call's inputs, or outputs, that needs one.
void require_pointers(const LoweredCall& call, bool inputs, std::span<const void* const> pointers);

}  // namespace leapp
