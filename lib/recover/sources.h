#pragma once

// Where the bytes of an input came from, by walking the journal backwards from its marker. Equal
// values prove nothing: a clamp between two regions may have had nothing to do in the traced calls.

#include "recover/runs.h"
#include "recover/touch.h"

namespace leapp::recover {

/// An output, or a state's next value, whose bytes reached the marker with nothing but copies on the way.
struct Source {
  RegionId region{};
  uint64_t call = 0;
  const journal::PortMarker* marker = nullptr;
  Selection view;
};

/// Some other way by which another region's data may have reached the marker.
struct Carrier {
  RegionId region{};
  const journal::PortMarker* marker = nullptr;  ///< null if that region's own work wrote it
  std::string
      work;  ///< the last unmarked work on the way, such as "a copy of 8 B at robot.py:12"; may be empty
};

class Sources {
 public:
  /// Both must outlive this.
  Sources(const Journal& journal, const std::vector<RegionCalls>& regions);

  /// `marker` is one of `call`'s, and is not empty.
  std::optional<Source> source_of(const Call& call, const journal::PortMarker& marker) const;

  /// The same, but it looks no further back than the end of the region's previous call.
  std::optional<Carrier> carrier_to(const Call& call, const journal::PortMarker& marker) const;

 private:
  struct Owner {
    RegionId region{};
    const Call* call = nullptr;
  };

  struct Result {
    Owner owner;
    const journal::PortMarker* marker = nullptr;
  };

  void place_markers(const Owner& owner);
  std::span<const journal::Event> events_before(const journal::PortMarker& marker) const;
  std::span<const Result> results_after(const journal::Event& event) const;
  std::optional<Owner> owner_of_work(const journal::Event& event) const;
  Touch touch_of_work(const journal::Event& event, const journal::Work& work, const Call& fallback) const;
  bool undo(const journal::Event& event, const Call& call, Runs& runs, bool through_copies) const;

  const Journal& journal_;
  const std::vector<RegionCalls>& regions_;
  std::map<const journal::PortMarker*, const journal::Event*> inputs_;  ///< with the event that each follows
  std::map<const journal::Event*, std::vector<Result>> results_;
};

}  // namespace leapp::recover
