#pragma once

#include <map>

#include "record/memory.h"

namespace leapp::record {

/// Holds in host memory what allocations contained after each submission of the open kept calls. Only the end
/// of a call shows whether the call may have done one-off work, and which allocations outlive it, so nothing
/// can be written to the journal before then.
class VersionStore {
 public:
  /// By the digest of the allocation's bytes.
  using Versions = std::map<Digest, journal::Contents>;

  explicit VersionStore(uint64_t limit_bytes = uint64_t{512} << 20) : limit_bytes_(limit_bytes) {}

  /// Holds a version. If the total then exceeds the limit, drops all the versions of the allocation whose
  /// versions take the most room.
  void add(const Digest& digest, journal::Contents contents);

  /// Drops the versions of the allocations that have been freed.
  void drop_freed(const Memory& memory);

  /// Whether the allocation's versions were dropped for lack of room, so that reading more is useless.
  bool has_given_up_on(journal::AllocationId id) const { return given_up_.contains(id); }

  Versions versions_of(journal::AllocationId id) const;

  void clear() { *this = VersionStore{limit_bytes_}; }

 private:
  struct Held {
    Versions versions;
    uint64_t size_bytes = 0;
  };

  uint64_t limit_bytes_;
  uint64_t total_bytes_ = 0;
  std::map<journal::AllocationId, Held> held_;
  AllocationSet given_up_;
};

}  // namespace leapp::record
