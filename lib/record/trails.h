#pragma once

#include <map>
#include <set>
#include <string>

#include "journal/events.h"

namespace leapp::record {

/// Where a region's data may have gone since its latest kept call: the allocations that the call reached, and
/// those that later work named along with any of them. All work on these is written down, so that recovery
/// can tell whether an output arrives at another region's input untouched.
class Trails {
 public:
  using Allocations = std::set<journal::AllocationId>;

  /// When a kept call ends.
  void start(const std::string& region, const Allocations& reached);

  /// When the region's next call begins.
  void end(const std::string& region) { trails_.erase(region); }

  /// Whether work that names these lies on a trail, which then takes them all in.
  bool follow(const Allocations& named);

  /// So much work has been followed since the latest kept call that the journal should take no more.
  bool is_overgrown() const;

  void clear() { trails_.clear(); }
  bool empty() const { return trails_.empty(); }

 private:
  std::map<std::string, Allocations> trails_;
  uint64_t followed_ = 0;
};

}  // namespace leapp::record
