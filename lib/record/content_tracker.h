#pragma once

#include "journal/writer.h"
#include "record/gpu.h"
#include "record/memory.h"
#include "record/version_store.h"

namespace leapp::record {

/// Tracks the contents of device memory during kept calls. It saves each allocation before a call first uses
/// it, follows the pointers stored in it, and finds out by hashing which allocations some work has changed.
class ContentTracker {
 public:
  using Ids = std::vector<journal::AllocationId>;

  /// `device` is the traced GPU, which the owner sets once it is known. Only memory on that GPU is read; the
  /// rest is described as MemoryKind::kOtherGpu.
  ContentTracker(const Memory& memory, Gpu& gpu, journal::Writer& writer,
                 const std::optional<CUdevice>& device)
      : memory_(memory),
        gpu_(gpu),
        writer_(writer),
        device_(device),
        versions_([&memory](journal::AllocationId id) { return memory.find(id) != nullptr; }) {}

  /// Forgets what every allocation holds. Call this when a kept call begins, because work that was not
  /// recorded may have changed any of them.
  void forget_contents() {
    known_.clear();
    results_in_call_bytes_ = 0;
  }

  /// Writes a live allocation's description to the journal, unless it is there already. Returns the kind that
  /// the journal gives the allocation.
  journal::MemoryKind define(journal::AllocationId id);

  /// The allocations that the aligned 8-byte words of `bytes` may point to. Each is defined in the journal.
  Ids targets_in(ByteSpan bytes);

  /// Returns the live allocations among `roots`, and all that can be reached from those through stored
  /// pointers. Writes the contents of each to the journal, unless they have been read since
  /// `forget_contents`.
  Ids reach(Ids roots);

  /// Reads the allocations again, and returns those whose bytes differ from the last reading. Allocations
  /// larger than journal::kLargestComparedBytes are left out. The new bytes are held in host memory.
  /// If they are `results` of a kernel, they also go to the journal while there is room, because the kernel
  /// may turn out not to repeat itself.
  std::vector<journal::Change> changes(const AllocationSet& reached, bool results);

  /// Writes to the journal the versions that `changes` has held of those allocations that are still live.
  void write_versions(const AllocationSet& ids);

  /// Call this when no kept call is open any more.
  void forget_versions() { versions_.clear(); }

  /// The present contents of those allocations that are still live and readable. Their bytes are written to
  /// the journal, but the caller must write the events that refer to them.
  std::vector<journal::Contents> contents(const AllocationSet& ids);

  /// Reads the runs of bytes that the source side of `pattern` covers at `place`, in device or host memory,
  /// and returns them packed one after another.
  Blob gather(const journal::Place& place, const Pattern& pattern);

 private:
  /// What one reading of an allocation found.
  struct Scan {
    Digest digest;
    bool zero = true;
    Ids targets;  ///< the allocations that its words may point to
  };

  /// Defines a live allocation in the journal. Returns null if it was freed or its bytes cannot be read.
  const Memory::Live* readable(journal::AllocationId id);
  void add_targets(ByteSpan bytes, AllocationSet& targets);

  /// Receives an allocation that was small enough to be read in one piece, while its bytes are at hand.
  using WholeSink = std::function<void(const Memory::Live&, const Scan&, ByteSpan)>;

  std::vector<Scan> scan(std::span<const Memory::Live* const> allocations, const WholeSink& whole = {});
  journal::Contents save(const Memory::Live& live, const Scan& scanned);

  /// Reads the device again if `bytes` is empty.
  void hold_version(const Memory::Live& live, const Scan& scanned, ByteSpan bytes);

  void write_result(const Memory::Live& live, const Scan& scanned);

  const Memory& memory_;
  Gpu& gpu_;
  journal::Writer& writer_;
  const std::optional<CUdevice>& device_;
  std::map<journal::AllocationId, journal::MemoryKind> defined_;
  std::map<journal::AllocationId, Scan> known_;  ///< the latest reading of each allocation
  VersionStore versions_;
  uint64_t results_in_call_bytes_ = 0;
  uint64_t results_bytes_ = 0;
};

}  // namespace leapp::record
