#pragma once

#include <map>
#include <memory>
#include <set>
#include <span>

#include "base/id_set.h"
#include "journal/reader.h"

namespace leapp::recover {

using journal::AllocationId;
using journal::Journal;
using Allocations = IdSet<AllocationId>;

bool intersect(const Allocations& one, const Allocations& other);

/// What the calls show of a loop or a branch that the host steers.
struct HostSteering {
  std::optional<bool>
      inverted;  ///< The host takes the first side when the flag is zero. Unset if no value was seen.
  bool inferred = false;  ///< No marker says that this is a loop.
  uint64_t most_trips = 0;
  /// Some side ran in only one kept or watched call, or the loop never had two trips in a row.
  bool never_repeated = false;
  std::vector<bool> recorded;  ///< For each side, whether its work is known.
};

/// One thing that a call did: either a piece of GPU work (a launch, a copy, a fill or a decision) or a port's
/// marker.
struct RecordedStep {
  /// The driver call that submitted the work. A marker has none, unless the marker was inferred in place of
  /// an upload or a download, whose submission it then keeps.
  const journal::Submission* submission = nullptr;
  const journal::Work* work = nullptr;          ///< Null for a marker.
  const journal::PortMarker* marker = nullptr;  ///< Null for work.
  SharedText signature;                         ///< Describes the step without addresses or values.
  journal::Nesting nesting;                     ///< Within the call.
  const HostSteering* steering = nullptr;       ///< Set for a decision, unless it is a node of a graph.
  /// For a launch in a loop that the host steers, its parameters in some of the trips in which they differed.
  std::vector<Bytes> other_trips;
  /// For work in such a loop or branch, the submissions of all the runs that the step stands for.
  std::vector<const journal::Submission*> runs;
  bool lent = false;  ///< The work did not run in this call, and has the arguments of another call.

  /// The allocations that the step names, and those that pointers stored in them lead to.
  const std::vector<AllocationId>& reached() const {
    return work != nullptr ? work->reached : marker->reached;
  }

  /// Returns the step's work if the work is of that kind, and null otherwise.
  template <typename Kind>
  const Kind* as() const {
    return work != nullptr ? std::get_if<Kind>(&work->action) : nullptr;
  }

  /// Returns the step's work if the work is a copy from the host to the device, and null otherwise.
  const journal::CopyWork* upload() const;

  /// Returns the step's work if the work is a copy from the device to the host, and null otherwise.
  const journal::CopyWork* download() const;
};

/// Why one allocation is taken to hold a pointer to another. Later values are stronger evidence.
enum class Evidence : uint8_t {
  kAssumed,  ///< The analysis cannot rule out that some work stores the pointer.
  kStored,   ///< Some work has a store of the pointer, which the traced inputs did not make it use.
  kSeen,     ///< The recorder saw the pointer there.
};

/// One call of a region that the recorder kept in full. Its steps leave out logging, unrelated work from
/// other threads, and uploads that only prepare an input. A Call points into the journal, which must outlive
/// it.
struct Call {
  uint64_t number = 0;                     ///< Counts the region's calls from 1, skipped calls included.
  bool is_case = true;                     ///< False if it was kept only to show what happens between calls.
  uint64_t thread = 0;                     ///< The thread that began the call.
  AllocationId first_fresh{};              ///< Allocations from this id on were made after the call began.
  std::span<const journal::Event> events;  ///< Everything recorded during the call, with nothing left out.
  std::vector<RecordedStep> steps;
  std::vector<const journal::Unmodelled*> unmodelled;  ///< Driver calls that a model cannot represent.

  /// Signatures of work that was removed from `steps` because a marker stands for its result, such as an
  /// upload that only sets an input before the input's marker.
  std::set<std::string> superseded;

  size_t first_download = SIZE_MAX;  ///< An index into `steps`, or past their end if there is no download.
  size_t other_threads_work = 0;     ///< How many pieces of work were left out for sharing no buffer.

  /// What each allocation held when the call first reached it.
  std::map<AllocationId, const journal::Contents*> start_contents;

  /// What each allocation held when the call ended. Allocations that the call freed are missing.
  std::map<AllocationId, const journal::Contents*> end_contents;

  /// The allocations that only work of other calls reaches, which this call has borrowed. Their entries in
  /// `start_contents` and `end_contents` were not seen, but taken over from the nearest call that has them.
  Allocations unseen;

  Allocations changed;  ///< The allocations whose bytes were seen to change during the call.

  /// For each allocation, the allocations that its words pointed to at any time during the call.
  /// `infer_stored_pointers` adds those that the words may point to on other inputs.
  std::map<AllocationId, Allocations> targets;

  /// The entries of `targets` that were not seen, by the allocation that holds the pointer and its target.
  std::map<std::pair<AllocationId, AllocationId>, Evidence> inferred_targets;

  /// The call's markers, by role and port name.
  std::map<std::pair<journal::MarkerRole, std::string>, const journal::PortMarker*> markers;

  /// The allocation's entry in `targets`, or an empty set if it has none.
  const Allocations& targets_of(AllocationId id) const;

  /// Why `target` is among the targets of `holder`, which it must be.
  Evidence evidence_of(AllocationId holder, AllocationId target) const;

  /// Returns null if the call has no such marker.
  const journal::PortMarker* marker(journal::MarkerRole role, const std::string& name) const;
};

struct RegionFlow;

/// Everything that the journal says about the calls of one region.
struct RegionCalls {
  std::string name;
  std::vector<Call> calls;  ///< The calls that were kept in full, in order.
  size_t unfinished = 0;    ///< How many calls were dropped or never closed.
  journal::Boundary boundary = journal::Boundary::kMarkers;
  std::vector<std::shared_ptr<const void>>
      made;  ///< Owns the markers and the work that recovery adds to calls.
  std::shared_ptr<const RegionFlow>
      flow;  ///< Set by `roll_control_flow`, if the host steers a loop or a branch.
};

/// Groups the journal's events into calls. The regions are in the order in which they first began.
std::vector<RegionCalls> split_calls(const Journal& journal);

/// The position among the call's steps of each operation that the program made, by the operation's number.
std::vector<size_t> steps_of_operations(const Call& call);

/// Makes the step that stands for a marker. The marker must outlive the step.
RecordedStep step_of(const journal::PortMarker& marker);

/// Whether the step brings bytes to the host, as work or as an inferred output.
bool is_download(const RecordedStep& step);

/// Sets the call's `first_download`, and adds to its `changed`, `targets` and `markers`, from its steps and
/// contents. Call this again after editing the steps.
void summarise(Call& call);

/// Whether the allocation was made after the call began. A module's variable never counts as fresh.
bool is_fresh(const Journal& journal, const Call& call, AllocationId id);

}  // namespace leapp::recover
