#pragma once

// Finds where the bytes of an input came from, by walking the journal backwards from the input's marker.
// Comparing values would not do: a clamp between two regions may have changed nothing in the traced calls.

#include "recover/access.h"
#include "recover/value_layout.h"

namespace leapp::recover {

/// An output, or a state's next value, whose bytes reached an input through nothing but copies.
struct Producer {
  RegionId region{};
  const Call* call = nullptr;
  const journal::PortMarker* marker = nullptr;
  ValueView view;  ///< The part of the marker's value that the input took.
};

/// A region whose data may have reached an input in some other way, which an edge cannot represent.
struct IndirectProducer {
  RegionId region{};

  /// The result that the data came from. Null if the region's work wrote the data without marking it.
  const journal::PortMarker* marker = nullptr;

  /// The last work outside any region that the data passed through, such as "a copy of 8 B at robot.py:12".
  /// Empty if there was none.
  std::string work;
};

class ProducerSearch {
 public:
  /// Both arguments must outlive the search.
  ProducerSearch(const Journal& journal, const std::vector<RegionCalls>& regions);

  /// Finds the result that an input is a copy or a view of. `marker` must be an input's marker in `call`, and
  /// its value must not be empty.
  std::optional<Producer> producer_of(const Call& call, const journal::PortMarker& marker) const;

  /// Finds a region that may have affected the input in any way. The arguments are as for `producer_of`. The
  /// search goes back only as far as the end of the previous call of the input's region.
  std::optional<IndirectProducer> indirect_producer_of(const Call& call,
                                                       const journal::PortMarker& marker) const;

 private:
  /// The call that a marker or a piece of work belongs to.
  struct Owner {
    RegionId region{};
    const Call* call = nullptr;
  };

  void place_markers(const Owner& owner);
  std::span<const journal::Event> events_before(const journal::PortMarker& marker) const;
  std::span<const Producer> results_after(const journal::Event& event) const;
  std::optional<Owner> owner_of_work(const journal::Event& event) const;
  AllocationAccess access_of_work(const journal::Event& event, const journal::Work& work,
                                  const Call& fallback) const;
  bool undo(const journal::Event& event, const Call& call, ValueLayout& layout, bool through_copies) const;

  const Journal& journal_;
  const std::vector<RegionCalls>& regions_;
  std::map<const journal::PortMarker*, const journal::Event*>
      inputs_;                                                      ///< The event that each input follows.
  std::map<const journal::Event*, std::vector<Producer>> results_;  ///< The results that follow each event.
};

}  // namespace leapp::recover
