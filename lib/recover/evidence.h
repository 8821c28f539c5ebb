#pragma once

#include <functional>

#include "recover/history.h"
#include "recover/inferred.h"

namespace leapp::recover {

/// How the captured call's steps use one slot.
struct Uses {
  std::vector<size_t> writers;  ///< uploads aside
  std::vector<const Reference*> references;
  bool uploaded = false;
  bool surely_written = false;  ///< by what the work is, whether or not a call changed it
  bool only_by_vendor = true;
};

/// For a region without markers. It has an entry for each slot.
std::map<AllocationId, Uses> uses_of_slots(const Series& series, const Usage& usage);

/// What the calls show of one slot, for telling whether it is a port.
class Evidence {
 public:
  /// History::found or History::left.
  using Side = const journal::Contents* (History::*)(size_t) const;

  Evidence(const Series& series, const Slot& slot, AllocationId id, const Uses& uses);

  /// The whole buffer in each call. Empty unless every steady call has it, and it holds no pointers.
  Views whole(Side side) const;

  /// The same for a buffer that the calls walk through, as in `for obs in batch`: each one's own slice.
  Views slices(Side side) const;

  /// Some address in it surely differs from call to call.
  bool is_indexed_by_host() const;

  /// Work other than an upload was seen to change it.
  bool is_updated() const;

  /// Calls find other bytes in it, which the call before did not put there.
  bool changes_between_calls() const;

  /// Most calls find it as the one before left it. The others may follow a reset.
  bool is_handed_on() const;

  /// Some call finds a buffer just as an earlier call made it, as when results wait in a queue.
  bool is_an_earlier_result() const;

  /// What a call finds in it may be read, or is still there at the end.
  bool contents_matter() const;

  /// It is large and lasting, only vendor kernels use it, and its end never changes.
  bool is_workspace() const;

 private:
  bool any_steady_call(const std::function<bool(size_t)>& holds) const;
  bool moves(const Reference& reference) const;
  Views views(Side side, uint64_t size_bytes, const std::function<int64_t(size_t)>& offset_in) const;

  const Series& series_;
  const Slot& slot_;
  AllocationId id_;
  const Uses& uses_;
  History history_;
  uint64_t size_bytes_;
};

}  // namespace leapp::recover
