#include "code/provenance.h"

#include <algorithm>

#include "base/id.h"

namespace leapp {
namespace {

std::optional<Root> after(Root root, Change change) {
  using Kind = Root::Kind;
  if (root.kind == Kind::kObserved) {
    root.altered |= change == Change::kSummed;
    return root;
  }
  if (change == Change::kMasked && !root.altered) return root;
  if (change == Change::kLoaded && root.is_root()) {
    root.loaded = true;
    return root;
  }
  const bool may_be_rounding =
      change == Change::kShiftedDown || (change == Change::kScaled && (root.altered || !root.member));
  if (may_be_rounding && !root.loaded && (root.kind == Kind::kWord || root.kind == Kind::kVariable)) {
    root.altered = true;
    return root;
  }
  return std::nullopt;
}

}  // namespace

Provenance ProvenanceTable::intern(std::vector<Root> members) {
  std::sort(members.begin(), members.end());
  members.erase(std::unique(members.begin(), members.end()), members.end());
  const auto [place, added] = ids_.emplace(std::move(members), static_cast<Provenance>(entries_.size()));
  if (added) entries_.push_back({.members = &place->first});
  return place->second;
}

const std::vector<Root>& ProvenanceTable::operator[](Provenance provenance) const {
  return *entries_[index_of(provenance)].members;
}

Provenance ProvenanceTable::unite(Provenance first, Provenance second) {
  if (first == second || second == Provenance::kNone) return first;
  if (first == Provenance::kNone) return second;
  if (first > second) std::swap(first, second);
  const auto [place, added] = unions_.try_emplace(uint64_t{index_of(first)} << 32 | index_of(second));
  if (added) {
    std::vector<Root> members = (*this)[first];
    members.insert(members.end(), (*this)[second].begin(), (*this)[second].end());
    place->second = intern(std::move(members));
  }
  return place->second;
}

Provenance ProvenanceTable::changed(Provenance provenance, Change change) {
  if (provenance == Provenance::kNone) return provenance;
  std::optional<Provenance>& result = entries_[index_of(provenance)].changes[static_cast<size_t>(change)];
  if (!result) {
    std::vector<Root> members;
    for (const Root& root : (*this)[provenance]) {
      if (const auto kept = after(root, change)) members.push_back(*kept);
    }
    result = intern(std::move(members));
  }
  return *result;
}

}  // namespace leapp
