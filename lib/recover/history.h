#pragma once

#include "recover/usage.h"

namespace leapp::recover {

/// False if either is null.
bool same_bytes(const journal::Contents* one, const journal::Contents* other);

/// What one slot held over the calls.
class History {
 public:
  History(const Series& series, const Slot& slot) : series_(series), slot_(slot) {}

  /// Null where the call did not reach it, or had freed it by its end.
  const journal::Contents* found(size_t call) const { return look_up(series_.calls()[call].found, call); }
  const journal::Contents* left(size_t call) const { return look_up(series_.calls()[call].left, call); }

  /// A steady call that found other bytes than the captured one did. One that made the buffer does not count.
  std::optional<size_t> call_that_found_other_bytes() const;

  /// A steady call that left other bytes than the very next call found.
  std::optional<size_t> call_before_outside_change() const;

  bool changed_by_steady_calls() const;

  /// Whether an allocation that existed before the previous call takes another's place in a steady call.
  bool rotates() const;

 private:
  const journal::Contents* look_up(const std::map<AllocationId, const journal::Contents*>& contents,
                                   size_t call) const;
  bool made_by(size_t call) const;

  const Series& series_;
  const Slot& slot_;
};

/// State that travels by rebinding, as in `h = f(h, x)` or a swap of two buffers: for each slot that starts a
/// call as what another was in the call before, that other.
std::map<AllocationId, AllocationId> find_rebindings(const Series& series, const Usage& usage);

/// The allocations that hold something of an input's when the call ends, by what was seen to change.
Allocations derived_from_inputs(const Call& call);

}  // namespace leapp::recover
