#pragma once

#include <functional>

#include "recover/control_flow.h"

namespace leapp::recover {

using journal::WatchedCall;
using journal::WatchedKind;
using journal::WatchedPointer;
using journal::WatchedStep;

/// For each step of the captured call, the step of a watched call that repeats it. An inferred marker has
/// none, and neither has a step in a body that the watched call did not run.
using WatchedCounterparts = std::vector<const WatchedStep*>;

/// The steps of the captured call that a watched call must repeat.
struct ExpectedSteps {
  const Call& captured;
  bool marked = true;  ///< The captured call's markers count only if this is set.
  const AbsentWork& absent;
};

/// Returns nothing if a pairing is acceptable. Otherwise returns the first step of the captured call at which
/// the pairing fails, or SIZE_MAX if no single step is to blame.
using PairingJudge = std::function<std::optional<size_t>(const WatchedCounterparts&)>;

/// Finds the steps of the captured call among those of a watched call, in the same order within each stream.
/// Returns nothing if one is missing or out of order.
///
/// Extra work, such as logging, may use the same kernels as the region, and signatures alone then allow
/// several pairings. This returns one that `judge` accepts, or else the first one that it tried.
std::optional<WatchedCounterparts> align_watched_call(const ExpectedSteps& wanted, const WatchedCall& call,
                                                      const PairingJudge& judge);

/// Explains why `align_watched_call` found nothing, in words that follow "call 20".
std::string describe_misalignment(const ExpectedSteps& wanted, const WatchedCall& call);

/// Whether the watched call does only the first part of the captured call's work, and closes before it has
/// marked all its outputs. The last call of a loop that is left with `break` looks like that.
bool is_cut_short(const ExpectedSteps& wanted, const WatchedCall& call);

std::vector<const WatchedStep*> addresses_of(const std::vector<WatchedStep>& steps);

/// Returns "a download of 4 B at policy.py:12", or "the marker of input 'x', float32[8]".
std::string describe_step(const WatchedStep& step);

}  // namespace leapp::recover
