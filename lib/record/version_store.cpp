#include "record/version_store.h"

#include <algorithm>

namespace leapp::record {

void VersionStore::add(const Digest& digest, journal::Contents contents) {
  const uint64_t size_bytes = contents.bytes.size();
  Held& held = held_[contents.allocation];
  if (!held.versions.emplace(digest, std::move(contents)).second) return;
  held.size_bytes += size_bytes;
  total_bytes_ += size_bytes;
  if (total_bytes_ <= limit_bytes_) return;
  const auto largest =
      std::ranges::max_element(held_, {}, [](const auto& entry) { return entry.second.size_bytes; });
  total_bytes_ -= largest->second.size_bytes;
  given_up_.insert(largest->first);
  held_.erase(largest);
}

void VersionStore::drop_freed(const Memory& memory) {
  std::erase_if(held_, [&](const auto& entry) {
    const bool freed = memory.find(entry.first) == nullptr;
    if (freed) total_bytes_ -= entry.second.size_bytes;
    return freed;
  });
}

VersionStore::Versions VersionStore::versions_of(journal::AllocationId id) const {
  const auto found = held_.find(id);
  return found != held_.end() ? found->second.versions : Versions{};
}

}  // namespace leapp::record
