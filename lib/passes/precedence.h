#pragma once

// Whether one operation has finished before another starts, whatever the schedule.
//
// An exact answer takes quadratic time or space. Instead the operations are dealt into chains, of which only
// a fixed number are followed at a time, and each notes its latest ancestor in each of those. A program that
// is wider than that gets "no" for some pairs that are ordered, and never "yes" for one that is not.

#include <array>

#include "program/program.h"

namespace leapp {

class Precedence {
 public:
  /// The block must outlive this object.
  explicit Precedence(const Block& block);

  bool precedes(OperationId earlier, OperationId later) const;

 private:
  static constexpr size_t kLanes = 32;

  /// Operations count from 1 here, so that 0 is none.
  struct Place {
    uint32_t lane = 0;
    uint32_t chain_start = 0;               ///< a lane holds one chain after another
    std::array<uint32_t, kLanes> latest{};  ///< of itself and its ancestors
  };

  const Block& block_;
  std::vector<Place> places_;
};

}  // namespace leapp
