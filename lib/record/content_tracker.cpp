#include "record/content_tracker.h"

#include <algorithm>

namespace leapp::record {
namespace {

using journal::AllocationId;
using journal::MemoryKind;

/// An allocation's bytes as a blob. The device is read only if the journal does not hold these bytes already.
class DeviceSource : public BlobSource {
 public:
  DeviceSource(Gpu& gpu, const Memory::Live& live) : gpu_(gpu), live_(live) {}

  void stream(const ByteSink& sink) const override {
    gpu_.read(live_.context, {{live_.allocation.address, live_.allocation.size_bytes}},
              [&](size_t, ByteSpan piece) { sink(piece); });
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

MemoryKind ContentTracker::define(AllocationId id) {
  if (const auto known = defined_.find(id); known != defined_.end()) return known->second;
  const Memory::Live& live = *memory_.find(id);
  journal::Allocation allocation = live.allocation;
  if (is_modelled(allocation.kind) && device_ && gpu_.device_of(live.context) != device_) {
    allocation.kind = MemoryKind::kOtherGpu;
  }
  writer_.write(allocation);
  return defined_[id] = allocation.kind;
}

const Memory::Live* ContentTracker::readable(AllocationId id) {
  const Memory::Live* live = memory_.find(id);
  return live != nullptr && is_modelled(define(id)) && live->readable ? live : nullptr;
}

void ContentTracker::add_targets(ByteSpan bytes, AllocationSet& targets) {
  memory_.map().scan(bytes, [&](uint64_t, uint64_t, const journal::Allocation& owner) {
    if (targets.insert(owner.id).second) define(owner.id);
  });
}

ContentTracker::Ids ContentTracker::targets_in(ByteSpan bytes) {
  AllocationSet targets;
  add_targets(bytes, targets);
  return {targets.begin(), targets.end()};
}

std::vector<ContentTracker::Scan> ContentTracker::scan(std::span<const Memory::Live* const> allocations,
                                                       const WholeSink& whole) {
  std::vector<Scan> scans(allocations.size());
  for (size_t first = 0; first < allocations.size();) {
    CUcontext context = allocations[first]->context;
    std::vector<Gpu::Range> ranges;
    for (size_t next = first; next < allocations.size() && allocations[next]->context == context; ++next)
      ranges.push_back({allocations[next]->allocation.address, allocations[next]->allocation.size_bytes});
    std::optional<Hasher> hasher;
    AllocationSet targets;
    uint64_t done = 0;
    gpu_.read(context, ranges, [&](size_t index, ByteSpan piece) {
      Scan& found = scans[first + index];
      if (done == 0) hasher.emplace();
      hasher->add(piece);
      if (!all_zero(piece)) {
        found.zero = false;
        add_targets(piece, targets);
      }
      done += piece.size();
      if (done < ranges[index].size_bytes) return;
      found.digest = hasher->digest();
      found.targets.assign(targets.begin(), targets.end());
      if (whole && piece.size() == done) whole(*allocations[first + index], found, piece);
      targets.clear();
      done = 0;
    });
    first += ranges.size();
  }
  return scans;
}

journal::Contents ContentTracker::save(const Memory::Live& live, const Scan& scanned) {
  if (scanned.zero) return {live.allocation.id};
  const Blob bytes{std::make_shared<DeviceSource>(gpu_, live), live.allocation.size_bytes, scanned.digest};
  return {live.allocation.id, writer_.keep(bytes), scanned.targets};
}

ContentTracker::Ids ContentTracker::reach(Ids roots) {
  AllocationSet reached;
  while (!roots.empty()) {
    std::vector<const Memory::Live*> unknown;
    for (const AllocationId id : std::exchange(roots, {})) {
      if (memory_.find(id) == nullptr || !reached.insert(id).second) continue;
      const Memory::Live* live = readable(id);
      if (live == nullptr) continue;
      if (known_.contains(id)) {
        std::ranges::copy(known_.at(id).targets, std::back_inserter(roots));
      } else {
        unknown.push_back(live);
      }
    }
    const std::vector<Scan> scans = scan(unknown);
    for (size_t i = 0; i < unknown.size(); ++i) {
      writer_.write(save(*unknown[i], known_[unknown[i]->allocation.id] = scans[i]));
      std::ranges::copy(scans[i].targets, std::back_inserter(roots));
    }
  }
  return {reached.begin(), reached.end()};
}

std::vector<journal::Change> ContentTracker::changes(const AllocationSet& reached, bool results) {
  std::vector<const Memory::Live*> compared;
  for (const AllocationId id : reached) {
    const Memory::Live* live = readable(id);
    if (live != nullptr && live->allocation.size_bytes <= journal::kLargestComparedBytes)
      compared.push_back(live);
  }
  AllocationSet read_whole;
  std::vector<Scan> scans = scan(compared, [&](const Memory::Live& live, const Scan& found, ByteSpan bytes) {
    if (found.digest == known_[live.allocation.id].digest) return;
    hold_version(live, found, bytes);
    read_whole.insert(live.allocation.id);
  });
  std::vector<journal::Change> changes;
  for (size_t i = 0; i < compared.size(); ++i) {
    const AllocationId id = compared[i]->allocation.id;
    if (scans[i].digest == known_[id].digest) continue;
    changes.push_back({id, scans[i].digest, scans[i].targets});
    if (!read_whole.contains(id)) hold_version(*compared[i], scans[i], {});
    if (results) write_result(*compared[i], scans[i]);
    known_[id] = std::move(scans[i]);
  }
  return changes;
}

void ContentTracker::write_result(const Memory::Live& live, const Scan& scanned) {
  constexpr uint64_t kMostInCallBytes = uint64_t{64} << 20;
  constexpr uint64_t kMostBytes = uint64_t{256} << 20;
  constexpr uint64_t kLeastCostBytes = 4096;  // which bounds the number of records
  const uint64_t cost_bytes = std::max(live.allocation.size_bytes, kLeastCostBytes);
  if (results_in_call_bytes_ + cost_bytes > kMostInCallBytes || results_bytes_ + cost_bytes > kMostBytes)
    return;
  results_in_call_bytes_ += cost_bytes;
  results_bytes_ += cost_bytes;
  writer_.write(journal::IntermediateContents{scanned.digest, save(live, scanned)});
}

void ContentTracker::hold_version(const Memory::Live& live, const Scan& scanned, ByteSpan bytes) {
  const journal::Allocation& allocation = live.allocation;
  if (versions_.has_given_up_on(allocation.id)) return;
  journal::Contents contents{allocation.id, {}, scanned.targets};
  if (!scanned.zero) {
    contents.bytes = bytes.empty() ? gather({allocation.address, allocation.id}, {allocation.size_bytes})
                                   : Blob{Bytes{bytes.begin(), bytes.end()}};
  }
  versions_.add(scanned.digest, std::move(contents));
}

void ContentTracker::write_versions(const AllocationSet& ids) {
  for (const AllocationId id : ids) {
    const Memory::Live* live = readable(id);
    if (live == nullptr) continue;
    for (const auto& [digest, contents] : versions_.versions_of(id))
      writer_.write(journal::IntermediateContents{digest, contents});
    // The last version is still on the device.
    if (versions_.has_given_up_on(id) && known_.contains(id))
      writer_.write(journal::IntermediateContents{known_.at(id).digest, save(*live, known_.at(id))});
  }
}

std::vector<journal::Contents> ContentTracker::contents(const AllocationSet& ids) {
  std::vector<journal::Contents> contents;
  for (const AllocationId id : ids) {
    const Memory::Live* live = readable(id);
    if (live == nullptr) continue;
    const auto known = known_.find(id);
    const bool current =
        known != known_.end() && live->allocation.size_bytes <= journal::kLargestComparedBytes;
    contents.push_back(save(*live, current ? known->second : scan({&live, 1}).front()));
  }
  return contents;
}

Blob ContentTracker::gather(const journal::Place& place, const Pattern& pattern) {
  const Extent extent = pattern.source_extent();
  const auto* first = reinterpret_cast<const std::byte*>(place.address);
  Bytes copied;
  if (place.allocation) {
    copied.reserve(extent.size());
    gpu_.read(memory_.find(*place.allocation)->context, {{place.address + extent.begin, extent.size()}},
              [&](size_t, ByteSpan piece) { copied.insert(copied.end(), piece.begin(), piece.end()); });
    if (pattern.loops.empty()) return Blob{std::move(copied)};
    first = copied.data() - extent.begin;
  }
  Bytes runs(pattern.size_bytes());
  transfer(packed(pattern), first, runs.data());
  return Blob{std::move(runs)};
}

}  // namespace leapp::record
