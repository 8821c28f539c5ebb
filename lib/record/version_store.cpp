#include "record/version_store.h"

#include <algorithm>

namespace leapp::record {

void VersionStore::add(const Digest& digest, journal::Contents contents) {
  constexpr uint64_t kBookkeepingBytes = 256;
  const uint64_t size_bytes = contents.bytes.size() + kBookkeepingBytes;
  Held& held = held_[contents.allocation];
  if (!held.versions.emplace(digest, std::move(contents)).second) return;
  held.size_bytes += size_bytes;
  total_bytes_ += size_bytes;
  if (total_bytes_ > next_cleaning_bytes_) make_room();
}

/// This visits every allocation, so it leaves room for many further versions before it must run again.
void VersionStore::make_room() {
  std::erase_if(held_, [&](const auto& entry) { return !is_live_(entry.first); });
  std::vector<std::pair<uint64_t, journal::AllocationId>> by_size;
  total_bytes_ = 0;
  for (const auto& [id, held] : held_) {
    by_size.emplace_back(held.size_bytes, id);
    total_bytes_ += held.size_bytes;
  }
  std::ranges::sort(by_size);
  for (; total_bytes_ > limit_bytes_ - limit_bytes_ / 8; by_size.pop_back()) {
    const auto [size_bytes, id] = by_size.back();
    total_bytes_ -= size_bytes;
    given_up_.insert(id);
    held_.erase(id);
  }
  next_cleaning_bytes_ = std::min(2 * total_bytes_, limit_bytes_);
}

VersionStore::Versions VersionStore::versions_of(journal::AllocationId id) const {
  const auto found = held_.find(id);
  return found != held_.end() ? found->second.versions : Versions{};
}

}  // namespace leapp::record
