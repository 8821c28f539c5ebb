#include "code/origins.h"

#include <algorithm>

#include "base/id.h"

namespace leapp {
namespace {

std::optional<Origin> after(Origin origin, Change change) {
  using Kind = Origin::Kind;
  if (origin.kind == Kind::kObserved) {
    origin.altered |= change == Change::kSummed;
    return origin;
  }
  if (change == Change::kMasked && !origin.altered) return origin;
  if (change == Change::kLoaded && origin.is_root()) {
    origin.loaded = true;
    return origin;
  }
  const bool may_be_rounding =
      change == Change::kShiftedDown || (change == Change::kScaled && (origin.altered || !origin.member));
  if (may_be_rounding && !origin.loaded && (origin.kind == Kind::kWord || origin.kind == Kind::kVariable)) {
    origin.altered = true;
    return origin;
  }
  return std::nullopt;
}

}  // namespace

Origins OriginTable::intern(std::vector<Origin> members) {
  std::sort(members.begin(), members.end());
  members.erase(std::unique(members.begin(), members.end()), members.end());
  const auto [place, added] = ids_.emplace(std::move(members), static_cast<Origins>(entries_.size()));
  if (added) entries_.push_back({.members = &place->first});
  return place->second;
}

const std::vector<Origin>& OriginTable::operator[](Origins origins) const {
  return *entries_[index_of(origins)].members;
}

Origins OriginTable::unite(Origins first, Origins second) {
  if (first == second || second == Origins::kNone) return first;
  if (first == Origins::kNone) return second;
  if (first > second) std::swap(first, second);
  const auto [place, added] = unions_.try_emplace(uint64_t{index_of(first)} << 32 | index_of(second));
  if (added) {
    std::vector<Origin> members = (*this)[first];
    members.insert(members.end(), (*this)[second].begin(), (*this)[second].end());
    place->second = intern(std::move(members));
  }
  return place->second;
}

Origins OriginTable::changed(Origins origins, Change change) {
  if (origins == Origins::kNone) return origins;
  std::optional<Origins>& result = entries_[index_of(origins)].changes[static_cast<size_t>(change)];
  if (!result) {
    std::vector<Origin> members;
    for (const Origin& origin : (*this)[origins]) {
      if (const auto kept = after(origin, change)) members.push_back(*kept);
    }
    result = intern(std::move(members));
  }
  return *result;
}

}  // namespace leapp
