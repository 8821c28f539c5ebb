#pragma once

#include "recover/calls.h"

namespace leapp::recover {

/// A region's kept calls, lined up. Those before `first_steady` hold one-off work and only give initial
/// values. The rest repeat one another, and the last of them is captured: its addresses have had longest to
/// settle.
struct Series {
  const Journal& journal;
  const RegionCalls& region;
  size_t first_steady = 0;

  /// For each call, its counterpart to each of the captured call's steps. Null only before `first_steady`.
  std::vector<std::vector<const Step*>> counterparts;

  const std::vector<Call>& calls() const { return region.calls; }
  const Call& captured() const { return region.calls.back(); }
  size_t last() const { return region.calls.size() - 1; }

  /// Whether no call of the region came between this one and the next.
  bool adjoins_next(size_t call) const { return calls()[call + 1].number == calls()[call].number + 1; }

  /// The events after this call and before the next.
  std::span<const journal::Event> between(size_t call) const {
    return {calls()[call].events.data() + calls()[call].events.size(), calls()[call + 1].events.data()};
  }

  /// For a step of the captured call.
  std::string describe(size_t step) const;
  Error refuse(std::string cause, std::string remedy) const;
};

/// Throws a refusal if there are too few calls, if any uses what is not modelled, or if they do not repeat.
Series line_up(const Journal& journal, const RegionCalls& region);

}  // namespace leapp::recover
