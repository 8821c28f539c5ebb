#include "record/observer.h"

#include <algorithm>

namespace leapp::record {
namespace {

using journal::AllocationId;
using journal::MemoryKind;

/// Reads the device only if the journal turns out to lack these bytes.
class DeviceSource : public BlobSource {
 public:
  DeviceSource(Gpu& gpu, const Memory::Live& live) : gpu_(gpu), live_(live) {}

  void stream(const ByteSink& sink) const override {
    gpu_.read(live_.context, live_.allocation.address, live_.allocation.size_bytes, sink);
  }

 private:
  Gpu& gpu_;
  Memory::Live live_;
};

bool all_zero(ByteSpan bytes) {
  return bytes.empty() || (bytes.front() == std::byte{0} &&
                           std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0);
}

}  // namespace

MemoryKind Observer::introduce(AllocationId id) {
  if (const auto known = introduced_.find(id); known != introduced_.end()) return known->second;
  const Memory::Live& live = *memory_.find(id);
  journal::Allocation allocation = live.allocation;
  if (is_modelled(allocation.kind) && device_ && gpu_.device_of(live.context) != device_) {
    allocation.kind = MemoryKind::kOtherGpu;
  }
  writer_.write(allocation);
  return introduced_[id] = allocation.kind;
}

const Memory::Live* Observer::readable(AllocationId id) {
  const Memory::Live* live = memory_.find(id);
  return live != nullptr && is_modelled(introduce(id)) && live->readable ? live : nullptr;
}

void Observer::add_targets(ByteSpan bytes, std::set<AllocationId>& targets) {
  memory_.map().scan(bytes, [&](uint64_t, uint64_t, const journal::Allocation& owner) {
    if (targets.insert(owner.id).second) introduce(owner.id);
  });
}

Observer::Ids Observer::targets_in(ByteSpan bytes) {
  std::set<AllocationId> targets;
  add_targets(bytes, targets);
  return {targets.begin(), targets.end()};
}

Observer::Survey Observer::survey(const Memory::Live& live) {
  Hasher hasher;
  std::set<AllocationId> targets;
  bool zero = true;
  gpu_.read(live.context, live.allocation.address, live.allocation.size_bytes, [&](ByteSpan piece) {
    hasher.add(piece);
    if (all_zero(piece)) return;
    zero = false;
    add_targets(piece, targets);
  });
  return {hasher.digest(), zero, {targets.begin(), targets.end()}};
}

journal::Contents Observer::save(const Memory::Live& live, const Survey& survey) {
  if (survey.zero) return {live.allocation.id};
  const Blob bytes{std::make_shared<DeviceSource>(gpu_, live), live.allocation.size_bytes, survey.digest};
  return {live.allocation.id, writer_.keep(bytes), survey.targets};
}

Observer::Ids Observer::reach(Ids roots) {
  std::set<AllocationId> reached;
  while (!roots.empty()) {
    const AllocationId id = roots.back();
    roots.pop_back();
    if (memory_.find(id) == nullptr || !reached.insert(id).second) continue;
    const Memory::Live* live = readable(id);
    if (live == nullptr) continue;
    if (!known_.contains(id)) writer_.write(save(*live, known_[id] = survey(*live)));
    std::ranges::copy(known_.at(id).targets, std::back_inserter(roots));
  }
  return {reached.begin(), reached.end()};
}

std::vector<journal::Change> Observer::changes(const std::set<AllocationId>& reached) {
  std::vector<journal::Change> changes;
  for (const AllocationId id : reached) {
    const Memory::Live* live = readable(id);
    if (live == nullptr || live->allocation.size_bytes > journal::kLargestWatched) continue;
    Survey now = survey(*live);
    if (now.digest == known_[id].digest) continue;
    changes.push_back({id, now.digest, now.targets});
    known_[id] = std::move(now);
  }
  return changes;
}

std::vector<journal::Contents> Observer::contents(const std::set<AllocationId>& ids) {
  std::vector<journal::Contents> contents;
  for (const AllocationId id : ids) {
    const Memory::Live* live = readable(id);
    if (live == nullptr) continue;
    const auto known = known_.find(id);
    const bool current = known != known_.end() && live->allocation.size_bytes <= journal::kLargestWatched;
    contents.push_back(save(*live, current ? known->second : survey(*live)));
  }
  return contents;
}

Blob Observer::gather(const journal::Place& place, const Pattern& pattern) {
  const Extent extent = pattern.source_extent();
  const auto* first = reinterpret_cast<const std::byte*>(place.address);
  Bytes copied;
  if (place.allocation) {
    copied.reserve(extent.size());
    gpu_.read(memory_.find(*place.allocation)->context, place.address + extent.begin, extent.size(),
              [&](ByteSpan piece) { copied.insert(copied.end(), piece.begin(), piece.end()); });
    if (pattern.loops.empty()) return Blob{std::move(copied)};
    first = copied.data() - extent.begin;
  }
  Bytes runs(pattern.size_bytes());
  transfer(packed(pattern), first, runs.data());
  return Blob{std::move(runs)};
}

}  // namespace leapp::record
