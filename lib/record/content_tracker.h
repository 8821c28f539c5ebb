#pragma once

#include <map>
#include <set>

#include "journal/writer.h"
#include "record/gpu.h"
#include "record/memory.h"

namespace leapp::record {

/// Saves each allocation before a call first uses it, and notices what work changes.
class ContentTracker {
 public:
  using Ids = std::vector<journal::AllocationId>;

  ContentTracker(const Memory& memory, Gpu& gpu, journal::Writer& writer)
      : memory_(memory), gpu_(gpu), writer_(writer) {}

  /// Forgets all contents, which unrecorded work may have changed. Call it when a call begins.
  void forget_contents() { known_.clear(); }

  /// Only memory on this device is read; the rest is described as another GPU's.
  void set_device(CUdevice device) { device_ = device; }

  /// Writes the allocation's description to the journal, once, and gives its kind there.
  journal::MemoryKind define(journal::AllocationId id);

  /// What the aligned words of `bytes` may point to.
  Ids targets_in(ByteSpan bytes);

  /// `roots` and all that pointers lead to from them. Contents not yet in the journal are written to it.
  Ids reach(Ids roots);

  /// Those of `reached` that hold other bytes than when they were last looked at.
  std::vector<journal::Change> changes(const std::set<journal::AllocationId>& reached);

  /// The present contents of those that are not yet freed.
  std::vector<journal::Contents> contents(const std::set<journal::AllocationId>& ids);

  /// The runs that `pattern` reads at a place, one after another.
  Blob gather(const journal::Place& place, const Pattern& pattern);

 private:
  struct Scan {
    Digest digest;
    bool zero = true;
    Ids targets;
  };

  const Memory::Live* readable(journal::AllocationId id);
  void add_targets(ByteSpan bytes, std::set<journal::AllocationId>& targets);
  std::vector<Scan> scan(std::span<const Memory::Live* const> allocations);
  journal::Contents save(const Memory::Live& live, const Scan& scanned);

  const Memory& memory_;
  Gpu& gpu_;
  journal::Writer& writer_;
  std::optional<CUdevice> device_;
  std::map<journal::AllocationId, journal::MemoryKind> defined_;
  std::map<journal::AllocationId, Scan> known_;
};

}  // namespace leapp::record
