#pragma once

#include "journal/settings.h"
#include "record/memory.h"

namespace leapp::record {

/// How much of a call is recorded, from least to most.
enum class RecordLevel {
  kNone,   ///< nothing: the call is skipped, began during a stream capture, or came after the watched calls
  kWatch,  ///< its operations and their arguments, which must match those of the kept calls
  kFull,   ///< all its work, with the contents of memory; this is a "kept" call
};

/// A call of a region that has begun and not yet ended.
struct OpenCall {
  RecordLevel level = RecordLevel::kNone;
  bool is_case = false;  ///< for a kept call, as in journal::CallBegin
  journal::Boundary boundary = journal::Boundary::kMarkers;
  uint64_t thread = 0;  ///< the thread that began the call
  uint64_t number = 0;  ///< counts the region's calls from 1, and is 0 for an ignored call

  // The next four members are filled only in a kept call.
  std::vector<std::string> signatures;  ///< of the call's work, in order
  AllocationSet reached;                ///< the allocations that the call's work and ports have reached

  /// By name, the state that has no update marker so far, and so is read again when the call ends.
  std::map<std::string, journal::PortMarker> in_place_state;
  AllocationSet inputs_and_state;  ///< the allocations that were marked as an input or a state
  uint64_t operations = 0;
};

/// Counts each region's calls, chooses the level at which each call is recorded, and says when there are
/// enough.
class CallCounter {
 public:
  explicit CallCounter(const journal::Settings& settings) : settings_(settings) {}

  /// Opens a call of a region that has none open. An `ignored` call is neither counted nor recorded. The
  /// result is valid until the call is closed.
  OpenCall& begin(const std::string& region, uint64_t thread, bool ignored);

  /// These close the region's open call, which must exist, and return it. A dropped call does not count, so
  /// the next call takes its number.
  OpenCall end(const std::string& region);
  OpenCall drop(const std::string& region);

  /// Call this just after `begin`. For each other region, returns how many calls it is ahead of this one, if
  /// that number has yet to be written to the journal; see journal::RegionLead.
  std::vector<journal::RegionLead> new_leads(const std::string& region);

  bool has_several_regions() const { return progress_.size() > 1; }

  /// The region's open call, or null.
  OpenCall* find(const std::string& region);
  std::map<std::string, OpenCall>& open_calls() { return open_; }

  /// The highest level among the open calls, or kNone if no call is open.
  RecordLevel level() const;

  /// Whether at least one region has begun a call, and every region that the user selected has too.
  bool has_every_region() const { return progress_.size() >= std::max<size_t>(settings_.regions.size(), 1); }

  /// Whether every region that was seen or selected has all the kept calls that it needs.
  bool complete() const;

  /// Whether the recording has been complete at some time. A region that starts later does not undo this.
  bool has_been_complete() const { return has_been_complete_; }

  /// Whether the region starts only while the others are watched, and the program will be ended after that.
  /// Such a region might never get its calls, so it is not recorded.
  bool starts_too_late(const std::string& region) const {
    return has_been_complete_ && !settings_.wait && !progress_.contains(region);
  }

  /// Whether the region has all the kept calls that it needs.
  bool has_kept_enough(const std::string& region) const {
    return progress_.contains(region) && progress_.at(region).kept == wanted();
  }

  /// Whether the recording is complete, and every region has had all its watched calls too.
  bool has_watched_enough() const;

  /// Whether waiting longer is unlikely to help. Either a region's calls keep being dropped rather than
  /// closed, or a finished region has run very many more calls while no region has had one that it needs.
  bool should_give_up() const;

 private:
  struct Progress {
    uint64_t counted = 0;  ///< calls that have ended, at any level
    uint64_t kept = 0;
    uint64_t after_kept = 0;  ///< calls that have ended since the region had all its kept calls
    uint64_t drops_in_a_row = 0;
    uint64_t surplus_calls = 0;  ///< calls beyond those wanted, since any region's latest call that it needed
    std::map<std::string, std::set<int64_t>> leads;  ///< by other region, the leads written so far
  };

  /// How many calls of each region are kept: the cases, and one more if the cases are not consecutive calls.
  uint64_t wanted() const { return settings_.calls + (settings_.every > 1 ? 1 : 0); }

  const journal::Settings& settings_;
  std::map<std::string, Progress> progress_;
  std::map<std::string, OpenCall> open_;
  bool has_been_complete_ = false;
};

}  // namespace leapp::record
