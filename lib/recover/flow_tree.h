#pragma once

// When the host steers a loop or a branch, a call's steps are those of the trips and the sides that happened
// to run. A model needs each body once. So the steps are parsed into a tree, in which one trip stands for all
// the trips of its loop. Kept calls and watched calls are parsed alike, through the outline that a watched
// call has of each step.

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "recover/calls.h"

namespace leapp::recover {

struct FlowStep;
using FlowSteps = std::vector<FlowStep>;

/// A step of a call. If the step is the test of a loop or a branch, it also holds the bodies.
struct FlowStep {
  journal::WatchedStep outline;
  const RecordedStep* recorded = nullptr;  ///< The step that it was made from. Null in a watched call.
  const Call* call = nullptr;              ///< The call that has `recorded`.
  std::vector<AllocationId> reached;       ///< As in `recorded`, but renamed as the outline's pointers are.
  bool borrowed = false;           ///< It ran in another trip or call, whose allocations were renamed.
  std::vector<Bytes> other_trips;  ///< As in RecordedStep.
  std::vector<const journal::Submission*> later_runs;  ///< Those of the trips that this step stands for.

  std::optional<journal::DecisionKind> decision;
  HostSteering steering;
  /// A loop's body, or a branch's side that is taken and then its other side. A side is unset if it did not
  /// run.
  std::vector<std::optional<FlowSteps>> sides;
};

/// Why some steps cannot be turned into a loop or a branch. `cause` follows the words "in call 3, ".
struct FlowProblem {
  std::string cause;
  std::string remedy;
};

/// The allocations that were made while the body of some loop or branch ran. In a model they would be missing
/// whenever the body does not run, so nothing after it may use them.
class BodyAllocations {
 public:
  void add(AllocationId begin, AllocationId end, const std::string& test);

  /// The signature of the test whose body made the allocation, or null.
  const std::string* maker_of(AllocationId id) const;

 private:
  std::map<AllocationId, std::pair<AllocationId, std::string>> ranges_;  ///< By their starts. None overlap.
};

/// Parses a call's steps, among which are its control markers, into a tree. Throws FlowProblem if the markers
/// do not nest, or if the trips of a loop do not repeat each other.
///
/// `earlier` has the allocations of the bodies in earlier calls, and gets those of this call. It is null for
/// a call that may do one-off work. If a loop's trips differ in such a call, the last trip becomes the body,
/// and the others become plain steps before the loop.
FlowSteps parse_flow(const Journal& journal, FlowSteps steps, AllocationId first_fresh,
                     BodyAllocations* earlier);

/// The step's places, and the words of its parameters that it surely uses as pointers.
std::vector<const journal::WatchedPointer*> sure_pointers(const Journal& journal,
                                                          const journal::WatchedStep& step);

/// Calls `visit` with each step of `own` and the step of `other` that does the same, also in the sides that
/// both have. Steps with equal signatures are paired from the end, because one-off work comes first.
void for_each_pair(FlowSteps& own, const FlowSteps& other,
                   const std::function<void(FlowStep&, const FlowStep&)>& visit);

/// Gives `own` each side that only `other` has, and returns whether there was one. Where paired steps show
/// which allocation of `own` stands for one of `other`, the borrowed steps use that. Any other goes through
/// `rename`. Throws FlowProblem if the two trees go different ways on the same value of a flag.
bool borrow_sides(const Journal& journal, FlowSteps& own, const FlowSteps& other,
                  AllocationId others_first_fresh, const std::function<AllocationId(AllocationId)>& rename);

/// Throws FlowProblem if one test runs its body when the flag is set, and the other when it is zero.
void require_same_rule(const FlowStep& test, const FlowStep& other);

/// Calls `visit` with each step in the order of the tree, and with where that step stands.
void for_each_step(const FlowSteps& steps,
                   const std::function<void(const FlowStep&, journal::Nesting)>& visit,
                   journal::Nesting nesting = {});

}  // namespace leapp::recover
