#include "record/trails.h"

#include <algorithm>

namespace leapp::record {
namespace {

constexpr uint64_t kMostFollowed = 20'000;

}  // namespace

void Trails::start(const std::string& region, const Allocations& reached) {
  follow(reached);
  trails_[region] = reached;
  followed_ = 0;
}

bool Trails::follow(const Allocations& named) {
  bool followed = false;
  for (auto& entry : trails_) {
    Allocations& trail = entry.second;
    if (std::ranges::none_of(named, [&](journal::AllocationId id) { return trail.contains(id); })) continue;
    trail.insert(named.begin(), named.end());
    followed = true;
  }
  if (followed) ++followed_;
  return followed;
}

bool Trails::is_overgrown() const { return followed_ > kMostFollowed; }

}  // namespace leapp::record
