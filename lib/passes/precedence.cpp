#include "passes/precedence.h"

#include <algorithm>

namespace leapp {

Precedence::Precedence(const Block& block) : block_(block), places_(block.operations.size() + 1) {
  std::array<uint32_t, kLanes> ends{};
  for (uint32_t position = 1; position < places_.size(); ++position) {
    Place& place = places_[position];
    for (const OperationId earlier : block.operations.at(position - 1).after) {
      const Place& other = places_[index_of(earlier) + 1];
      for (size_t lane = 0; lane < kLanes; ++lane)
        place.latest[lane] = std::max(place.latest[lane], other.latest[lane]);
    }
    // It continues the newest chain that it can, or else takes the lane that has been idle for longest.
    uint32_t continued = 0;
    for (size_t lane = 0; lane < kLanes; ++lane) {
      if (place.latest[lane] == ends[lane]) continued = std::max(continued, ends[lane]);
    }
    place.lane = continued != 0 ? places_[continued].lane
                                : static_cast<uint32_t>(std::ranges::min_element(ends) - ends.begin());
    place.chain_start = continued != 0 ? places_[continued].chain_start : position;
    place.latest[place.lane] = ends[place.lane] = position;
  }
}

bool Precedence::precedes(OperationId earlier, OperationId later) const {
  if (earlier >= later) return false;
  const uint32_t position = index_of(earlier) + 1;
  const uint32_t latest = places_[index_of(later) + 1].latest[places_[position].lane];
  return (latest >= position && places_[latest].chain_start <= position) ||
         std::ranges::binary_search(block_.operations[later].after, earlier);
}

}  // namespace leapp
