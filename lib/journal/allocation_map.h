#pragma once

#include <functional>
#include <map>

#include "journal/events.h"

namespace leapp::journal {

/// A pointer that is inside no allocation still belongs to an allocation that starts at most this many bytes
/// after it, or that ends exactly at it.
constexpr uint64_t kPointerSlackBytes = 64;

/// The allocations that are live at one moment, looked up by address. No two of them overlap.
class AllocationMap {
 public:
  /// Adds an allocation, unless it is empty. Any allocation that it overlaps is removed, because that one
  /// must have been freed in a way that the recorder did not see.
  void add(const Allocation& allocation);

  /// Removes every allocation that overlaps the range, and returns them.
  std::vector<Allocation> remove(uint64_t address, uint64_t size_bytes);

  /// The allocation that contains `address`, and the allocation whose last byte is just before `address`.
  /// Each returns null if there is none. A result is valid until that allocation is removed.
  const Allocation* containing(uint64_t address) const;
  const Allocation* ending_at(uint64_t address) const;

  /// The allocation that a pointer most likely belongs to, or null. In order of preference, that is the
  /// allocation that contains the pointer, the one that ends at it, or one that starts within
  /// kPointerSlackBytes after it.
  const Allocation* owner(uint64_t address) const;

  /// Looks for pointers in `bytes`. For each aligned 8-byte word that has an owner, calls `found` with the
  /// word's offset, its value and the owner.
  void scan(ByteSpan bytes, const std::function<void(uint64_t, uint64_t, const Allocation&)>& found) const;

 private:
  std::map<uint64_t, Allocation> by_address_;
};

}  // namespace leapp::journal
