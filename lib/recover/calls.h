#pragma once

#include <map>
#include <memory>
#include <set>
#include <span>

#include "journal/reader.h"

namespace leapp::recover {

using journal::AllocationId;
using journal::Journal;
using Allocations = std::set<AllocationId>;

/// One piece of work, or one port's marker. An inferred marker that stands for an upload or a download keeps
/// that one's submission.
struct Step {
  const journal::Submission* submission = nullptr;
  const journal::Work* work = nullptr;
  const journal::PortMarker* marker = nullptr;
  std::string signature;

  const std::vector<AllocationId>& reached() const {
    return work != nullptr ? work->reached : marker->reached;
  }

  /// Null unless it is work of that kind.
  template <typename Kind>
  const Kind* as() const {
    return work != nullptr ? std::get_if<Kind>(&work->action) : nullptr;
  }
};

/// One kept call, without the work that is no part of it. It points into the journal.
struct Call {
  uint64_t number = 0;
  bool is_case = true;
  uint64_t thread = 0;
  AllocationId first_fresh{};
  std::span<const journal::Event> events;
  std::vector<Step> steps;
  std::vector<const journal::Unmodelled*> unmodelled;
  std::set<std::string> superseded;  ///< signatures of uploads that only set an input before its marker
  size_t first_download = SIZE_MAX;  ///< its index among the steps, or beyond them
  size_t foreign_work = 0;           ///< pieces from other threads that share no buffer with it

  std::map<AllocationId, const journal::Contents*> found;  ///< as it first reached them
  std::map<AllocationId, const journal::Contents*> left;   ///< at its end, unless freed
  Allocations changed;

  /// What each allocation pointed to at any time in the call.
  std::map<AllocationId, Allocations> targets;

  std::map<std::pair<journal::MarkerRole, std::string>, const journal::PortMarker*> markers;

  /// Null if the call has no such marker.
  const journal::PortMarker* marker(journal::MarkerRole role, const std::string& name) const;
};

struct RegionCalls {
  std::string name;
  std::vector<Call> calls;
  std::vector<const journal::CallSummary*> summaries;
  size_t unfinished = 0;  ///< calls that were dropped or never closed
  journal::Boundary boundary = journal::Boundary::kMarkers;
  std::vector<std::shared_ptr<const journal::PortMarker>> inferred;  ///< markers that the journal lacks
};

/// In the order in which the regions first began.
std::vector<RegionCalls> split_calls(const Journal& journal);

Step step_of(const journal::PortMarker& marker);

/// Adds to the call's `changed`, `targets` and `markers` what its steps and contents show.
void summarise(Call& call);

/// Whether the call itself allocated it.
bool is_fresh(const Journal& journal, const Call& call, AllocationId id);

}  // namespace leapp::recover
