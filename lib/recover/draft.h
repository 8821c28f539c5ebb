#pragma once

#include "recover/recover.h"
#include "recover/usage.h"

namespace leapp::recover {

/// A region while it is being built. Buffers that stand for the program's allocations, and operations that
/// stand for its work, are numbered first, in the program's order.
struct Draft {
  const Series& series;
  Usage usage;
  Region region;
  Findings findings;

  std::map<AllocationId, BufferId> buffers;
  uint32_t next_operation_number = 0;

  Draft(const Series& lined_up, Usage found);

  BufferId add_buffer(BufferKind kind, uint64_t size_bytes, Blob initial = {});

  /// For a copy or a fill that the program did not make itself.
  Operation numbered(Operation operation);

  Address address_of(const Pointer& pointer) const {
    return {buffers.at(pointer.owner), pointer.offset_bytes};
  }
  Address address_of(const journal::Place& place) const;

  void warn(std::string text) { region.notes.push_back({true, std::move(text)}); }
  void remark(std::string text) { region.notes.push_back({false, std::move(text)}); }
};

/// Between the starts of two buffers.
Copy linear_copy(BufferId source, BufferId target, uint64_t size_bytes);

}  // namespace leapp::recover
