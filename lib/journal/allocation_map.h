#pragma once

#include <functional>
#include <map>

#include "journal/events.h"

namespace leapp::journal {

/// A pointer this far before an allocation, or just past its end, still belongs to it if it is in no other.
constexpr uint64_t kPointerSlackBytes = 64;

/// The allocations that are live at one moment, by address.
class AllocationMap {
 public:
  /// Whatever it overlaps is removed: that was freed in a way that went unseen.
  void add(const Allocation& allocation);

  /// Removes, and gives, every allocation that overlaps the range.
  std::vector<Allocation> remove(uint64_t address, uint64_t size_bytes);

  /// These give null for none. A result is valid until that allocation is removed.
  const Allocation* containing(uint64_t address) const;
  const Allocation* ending_at(uint64_t address) const;

  /// The allocation that a pointer most likely belongs to: the one it is in, else the one it ends, else the
  /// one it lies just before.
  const Allocation* owner(uint64_t address) const;

  /// Calls `found` with the position, the value and the owner of each aligned 8-byte word that has an owner.
  void scan(ByteSpan bytes, const std::function<void(uint64_t, uint64_t, const Allocation&)>& found) const;

 private:
  std::map<uint64_t, Allocation> by_address_;
};

}  // namespace leapp::journal
