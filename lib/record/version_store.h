#pragma once

#include <functional>
#include <map>
#include <set>

#include "journal/events.h"

namespace leapp::record {

/// Holds in host memory what allocations contained after each submission of the open kept calls. Only the end
/// of a call shows whether the call may have done one-off work, and which allocations outlive it, so nothing
/// can be written to the journal before then.
class VersionStore {
 public:
  /// By the digest of the allocation's bytes.
  using Versions = std::map<Digest, journal::Contents>;

  using IsLive = std::function<bool(journal::AllocationId)>;

  explicit VersionStore(IsLive is_live, uint64_t limit_bytes = uint64_t{512} << 20)
      : is_live_(std::move(is_live)), limit_bytes_(limit_bytes) {}

  /// Holds a version, in amortised constant time. Versions of freed allocations are dropped from time to
  /// time. If the rest come near the limit, the store gives up on the allocations that take the most room.
  void add(const Digest& digest, journal::Contents contents);

  /// Whether the allocation's versions were dropped for lack of room, so that reading more is useless.
  bool has_given_up_on(journal::AllocationId id) const { return given_up_.contains(id); }

  Versions versions_of(journal::AllocationId id) const;

  void clear() { *this = VersionStore{is_live_, limit_bytes_}; }

 private:
  struct Held {
    Versions versions;
    uint64_t size_bytes = 0;
  };

  void make_room();

  IsLive is_live_;
  uint64_t limit_bytes_;
  uint64_t total_bytes_ = 0;
  uint64_t next_cleaning_bytes_ = 0;  ///< `make_room` runs when the total exceeds this
  std::map<journal::AllocationId, Held> held_;
  std::set<journal::AllocationId> given_up_;
};

}  // namespace leapp::record
