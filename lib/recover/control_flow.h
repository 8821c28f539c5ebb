#pragma once

// The rest of recovery compares calls that have the same steps. Calls in which the host steers a loop or a
// branch do not, so they are rewritten first: each then has every body once, whether or not it ran in that
// call, and a decision in place of each download of a flag.

#include <map>
#include <optional>
#include <set>
#include <string>

#include "recover/calls.h"

namespace leapp::recover {

/// Rewrites the region's calls, and returns false if they have no such loop or branch. A body that a call did
/// not run is borrowed from another call, and `journal` gets an allocation for each temporary of the borrowed
/// work. Throws a refusal if the program's markers describe something that a model cannot repeat.
bool roll_control_flow(Journal& journal, RegionCalls& region);

/// The work of the captured call that is in a body which some watched call did not run.
using AbsentWork = std::set<const journal::Work*>;

/// A watched call that has been rewritten in the same way, except that it borrows nothing from other calls.
struct RolledCall {
  journal::WatchedCall call;
  AbsentWork absent;
  /// By a launch's position in `call.steps`, copies of it with the parameters that it had in other trips.
  std::multimap<size_t, journal::WatchedStep> other_trips;
  std::optional<std::string>
      unrecorded;  ///< The signature of a test after which it ran a body that no kept call ran.
};

/// Returns nothing if there is nothing to rewrite. Throws a refusal as `roll_control_flow` does.
std::optional<RolledCall> roll_watched_call(const Journal& journal, const RegionCalls& region,
                                            const journal::WatchedCall& call);

}  // namespace leapp::recover
