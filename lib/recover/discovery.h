#pragma once

// Discovery is the first of recovery's two passes over a region's calls; capture.h has the second.
//
// A program's first call is special. It finds the lasting buffers (those that outlive a call) with their
// initial bytes, and it may do one-off work, such as autotuning or filling a cache, that no later call
// repeats. Sometimes that work spans several calls. Discovery finds where the one-off work ends, which call
// gives the initial bytes, and what the early calls kept of their inputs.

#include "recover/alignment.h"

namespace leapp::recover {

/// A download that only one-off work made, of data that was computed from an input.
struct OneOffDownload {
  const Call* call = nullptr;
  const RecordedStep* step = nullptr;
};

/// Says that an allocation holds an input of a call, or data that was computed from one.
struct Derivation {
  /// The work that put the data there. Null for the input itself.
  const journal::Submission* since = nullptr;

  /// True if the work changed the allocation's bytes, or was one-off work. Otherwise all that is known is
  /// that work which every call repeats may have written the allocation.
  bool certain = true;
};

/// What a region's first calls show. Calls are given as indices into RegionCalls::calls.
struct Discovery {
  /// The first call that the next call repeats, or the last call but one if there is none. The calls before
  /// it did one-off work, which is left out of the model.
  size_t first_steady = 0;

  /// The call whose starting bytes are the initial value of each buffer that calls carry forward. It is the
  /// first call, unless memory pools were on and there was one-off work: that work may have put constants in
  /// the same pool block as the state, so the last call is used. A buffer that no steady call changes always
  /// takes the last call's bytes, which include whatever one-off work computed.
  size_t initial_call = 0;

  /// For each call but the last, the allocations that held an input, or data computed from one, when the call
  /// ended. A model must not freeze such data. A write counts even if it changed no byte, as when an input of
  /// zeros is copied to new memory.
  std::vector<std::map<AllocationId, Derivation>> input_derived;

  std::vector<OneOffDownload> downloads;  ///< In the order in which they ran.
};

/// Throws a refusal if fewer than two calls were kept, since there is then nothing to compare.
void require_enough_calls(const RegionCalls& region);

/// Runs the discovery pass, starting with `require_enough_calls`.
Discovery discover(const Journal& journal, const RegionCalls& region);

/// The host may keep a value from a one-off download and pass it to every later call, where the value would
/// look like a constant. Throws a refusal if such a value appears in the captured call. Otherwise a one-off
/// download only adds a warning to `notes`, since autotuners read results back harmlessly.
void check_one_off_downloads(const Discovery& discovery, const AlignedCalls& aligned,
                             std::vector<Note>& notes);

}  // namespace leapp::recover
