#pragma once

#include <map>
#include <set>
#include <string>

#include "journal/events.h"
#include "journal/settings.h"

namespace leapp::record {

enum class RecordLevel {
  kNone,     ///< one of the first calls, which the user asked to skip
  kSummary,  ///< not a case, but its operations must still be the same
  kFull,
};

struct OpenCall {
  RecordLevel level = RecordLevel::kNone;
  bool is_case = false;
  journal::Boundary boundary = journal::Boundary::kMarkers;
  uint64_t thread = 0;
  journal::CallSummary summary;             ///< its region and number are set for every call
  std::set<journal::AllocationId> reached;  ///< kFull only
  std::map<std::string, journal::PortMarker> in_place_state;  ///< state with no update marker so far
  std::set<journal::AllocationId> inputs_and_state;           ///< those that hold an input or a state
  uint64_t operations = 0;
};

/// Counts each region's calls, and says which are kept and when there are enough.
class CallCounter {
 public:
  explicit CallCounter(journal::Settings settings) : settings_(std::move(settings)) {}

  /// The region must not be open. A call that is `ignored` is not counted at all.
  OpenCall& begin(const std::string& region, uint64_t thread, bool ignored);

  /// The region must be open.
  OpenCall end(const std::string& region);
  OpenCall drop(const std::string& region);

  /// What is new about how far the other regions lead, as this one's call has just begun.
  std::vector<journal::RegionLead> new_leads(const std::string& region);

  bool has_several_regions() const { return progress_.size() > 1; }

  OpenCall* find(const std::string& region);
  std::map<std::string, OpenCall>& open_calls() { return open_; }

  /// The most that any open call asks for.
  RecordLevel level() const;

  /// Some region has begun a call, and so has each that was asked for.
  bool has_every_region() const { return progress_.size() >= std::max<size_t>(settings_.regions.size(), 1); }

  /// Every region that was seen or asked for has all its cases.
  bool complete() const;

  /// Waiting longer is unlikely to complete the recording: a region never closes, or one has run on for very
  /// long while another has not come round again.
  bool should_give_up() const;

 private:
  struct Progress {
    uint64_t counted = 0;
    uint64_t kept = 0;
    uint64_t drops_in_a_row = 0;
    uint64_t surplus_calls = 0;                      ///< calls since any region's latest case
    std::map<std::string, std::set<int64_t>> leads;  ///< those written so far
  };

  /// The cases, and one call more if they do not adjoin.
  uint64_t wanted() const { return settings_.calls + (settings_.every > 1 ? 1 : 0); }

  journal::Settings settings_;
  std::map<std::string, Progress> progress_;
  std::map<std::string, OpenCall> open_;
};

}  // namespace leapp::record
