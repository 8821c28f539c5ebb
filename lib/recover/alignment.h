#pragma once

// Matches the steps of different calls with each other, so that later stages can ask how one step's
// addresses, parameters or bytes differ from call to call.

#include <ranges>

#include "recover/calls.h"

namespace leapp::recover {

/// For each step of one call, the step of another call that does the same thing: its counterpart.
using Counterparts = std::vector<const RecordedStep*>;

/// Finds the counterpart in `call` of each step of `baseline`, or returns nothing if `call` does not repeat
/// `baseline`. Only the order within each stream counts, since thread timing decides the order across
/// streams.
std::optional<Counterparts> match_repetition(const Call& baseline, const Call& call);

/// Finds counterparts in a call that also did one-off work. One-off work comes before the steady work that it
/// prepares, so steps with equal signatures are paired from the end. A step without a counterpart gets null.
Counterparts match_from_end(const Call& baseline, const Call& call);

/// A region's kept calls, with each step of the last call matched to its counterpart in every other call.
/// Throughout recovery, a `size_t call` is an index into `calls()`, and a `size_t step` is an index into the
/// captured call's steps.
struct AlignedCalls {
  const Journal& journal;
  const RegionCalls& region;
  size_t first_steady =
      0;  ///< Earlier calls did one-off work. This call and all later ones repeat each other.

  /// Indexed by call and then by step. A counterpart can be null only in a call before `first_steady`.
  std::vector<Counterparts> counterparts;

  const std::vector<Call>& calls() const { return region.calls; }
  size_t last() const { return region.calls.size() - 1; }
  auto steady_calls() const { return std::views::iota(first_steady, region.calls.size()); }

  /// The call that the model repeats. The last call is chosen because its addresses are the most stable.
  const Call& captured() const { return region.calls.back(); }

  /// Whether the next kept call directly followed `call`, with no unkept call of the region in between.
  bool adjoins_next(size_t call) const { return calls()[call + 1].number == calls()[call].number + 1; }

  /// The events after the end of `call` and before the start of the next kept call.
  std::span<const journal::Event> between(size_t call) const {
    return {calls()[call].events.data() + calls()[call].events.size(), calls()[call + 1].events.data()};
  }

  /// The steps that each submission of a call ran. A submission is listed for every trip of a loop.
  std::multimap<const journal::Submission*, size_t> steps_by_submission(size_t call) const;

  /// Describes a step of the captured call for a message.
  std::string describe(size_t step) const;

  /// Makes the error that refuses this region, for the caller to throw.
  Error refuse(std::string cause, std::string remedy) const;
};

/// What the journal has of the values in the region's watched calls, by the call's number.
const std::map<uint64_t, journal::WatchedValues>& watched_values(const AlignedCalls& aligned);

/// Aligns every call with the last one. Throws a refusal if the calls from `first_steady` on do not repeat
/// each other, or if one of them other than the region's first kept call uses a feature that is not modelled.
AlignedCalls align_calls(const Journal& journal, const RegionCalls& region, size_t first_steady);

}  // namespace leapp::recover
