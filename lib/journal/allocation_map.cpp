#include "journal/allocation_map.h"

#include <algorithm>

namespace leapp::journal {
namespace {

constexpr size_t kBlockBytes = 512;

/// Whether any 4-byte word of the block is from `least` to `least + spread`. Compilers make vector code of
/// this for every processor, which they cannot do with words of 8 bytes.
bool holds_half_within(const std::byte* block, uint32_t least, uint32_t spread) {
  uint32_t hits = 0;
  for (size_t at = 0; at < kBlockBytes; at += sizeof(uint32_t)) {
    uint32_t half = 0;
    std::memcpy(&half, block + at, sizeof half);
    hits |= half - least <= spread ? ~uint32_t{0} : 0;
  }
  return hits != 0;
}

}  // namespace

void AllocationMap::add(const Allocation& allocation) {
  remove(allocation.address, allocation.size_bytes);
  if (allocation.size_bytes > 0) by_address_[allocation.address] = allocation;
}

std::vector<Allocation> AllocationMap::remove(uint64_t address, uint64_t size_bytes) {
  const Allocation* first = containing(address);
  std::vector<Allocation> removed;
  auto at = by_address_.lower_bound(first != nullptr ? first->address : address);
  for (; at != by_address_.end() && at->first < address + size_bytes; at = by_address_.erase(at)) {
    removed.push_back(at->second);
  }
  return removed;
}

const Allocation* AllocationMap::containing(uint64_t address) const {
  const auto next = by_address_.upper_bound(address);
  if (next == by_address_.begin()) return nullptr;
  const Allocation& allocation = std::prev(next)->second;
  return address - allocation.address < allocation.size_bytes ? &allocation : nullptr;
}

const Allocation* AllocationMap::ending_at(uint64_t address) const {
  const Allocation* allocation = containing(address - 1);
  return allocation != nullptr && allocation->address + allocation->size_bytes == address ? allocation
                                                                                          : nullptr;
}

const Allocation* AllocationMap::owner(uint64_t address) const {
  if (const Allocation* inside = containing(address)) return inside;
  if (const Allocation* ended = ending_at(address)) return ended;
  const auto next = by_address_.upper_bound(address);
  return next != by_address_.end() && next->first - address <= kPointerSlackBytes ? &next->second : nullptr;
}

void AllocationMap::scan(ByteSpan bytes,
                         const std::function<void(uint64_t, uint64_t, const Allocation&)>& found) const {
  if (by_address_.empty()) return;
  // Nearly every word of real data fails this one comparison, which is what lets gigabytes be scanned.
  const Allocation& last = by_address_.rbegin()->second;
  const uint64_t lowest = std::max(by_address_.begin()->first, kPointerSlackBytes) - kPointerSlackBytes;
  const uint64_t spread = last.address + last.size_bytes - lowest;
  const auto upper = static_cast<uint32_t>(lowest >> 32);
  const auto uppers = static_cast<uint32_t>((lowest + spread) >> 32) - upper;
  for (size_t start = 0; start < bytes.size(); start += kBlockBytes) {
    const size_t end = std::min(start + kBlockBytes, bytes.size());
    if (end - start == kBlockBytes && !holds_half_within(bytes.data() + start, upper, uppers)) continue;
    for (size_t at = start; at + sizeof(uint64_t) <= end; at += sizeof(uint64_t)) {
      const auto word = load<uint64_t>(bytes, at);
      if (word - lowest > spread) continue;
      if (const Allocation* allocation = owner(word)) found(at, word, *allocation);
    }
  }
}

}  // namespace leapp::journal
