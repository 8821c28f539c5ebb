#include "validate/substitutes.h"

#include <algorithm>

#include "program/observations.h"

namespace leapp {
namespace {

/// The numbers of the buffers that its addresses are in.
std::vector<uint32_t> addressed(const Region& region, const Action& action) {
  std::vector<uint32_t> numbers;
  const auto add = [&](const Address& address) { numbers.push_back(region.buffers[address.buffer].number); };
  if (const auto* launch = std::get_if<Launch>(&action)) {
    for (const Relocation& pointer : launch->relocations) add(pointer.target);
  } else if (const auto* copy = std::get_if<Copy>(&action)) {
    add(copy->source);
    add(copy->target);
  } else if (const auto* fill = std::get_if<Fill>(&action)) {
    add(fill->target);
  } else if (!std::get<Guard>(action).lowered) {
    add(std::get<Guard>(action).source);
  }
  return numbers;
}

}  // namespace

Substitutes find_substitutes(const Region& exported, const Region& traced) {
  std::map<uint32_t, const Action*> originals;
  for (const Operation& operation : traced.operations) originals.emplace(operation.number, &operation.action);
  Substitutes substitutes;
  for (const Operation& operation : exported.operations) {
    const auto original = originals.find(operation.number);
    if (original == originals.end()) continue;
    const std::vector<uint32_t> now = addressed(exported, operation.action);
    const std::vector<uint32_t> then = addressed(traced, *original->second);
    for (size_t i = 0; i < std::min(now.size(), then.size()); ++i) {
      Stretch& stretch = substitutes[now[i]][then[i]];
      stretch = {std::min(stretch.first, operation.number), std::max(stretch.last, operation.number)};
    }
  }
  std::erase_if(substitutes, [](const auto& entry) {
    return entry.second.size() == 1 && entry.second.contains(entry.first);
  });
  return substitutes;
}

Blob observations_for(const Region& exported, const Region& traced) {
  const Substitutes substitutes = find_substitutes(exported, traced);
  if (substitutes.empty() || traced.observations.empty()) return traced.observations;
  // By a traced buffer and the start of a stretch: its end, and the buffer that stands in.
  std::map<std::pair<uint32_t, uint32_t>, std::pair<uint32_t, uint32_t>> heirs;
  for (const auto& [number, originals] : substitutes) {
    for (const auto& [original, stretch] : originals)
      heirs[{original, stretch.first}] = {stretch.last, number};
  }
  Observations observations = decode_observations(traced);
  for (std::vector<Sighting>& sightings : observations.cases) {
    std::vector<Sighting> moved;
    for (Sighting sighting : sightings) {
      const auto own = substitutes.find(sighting.buffer);
      if (own == substitutes.end() || own->second.contains(sighting.buffer)) moved.push_back(sighting);
      const auto heir = std::make_reverse_iterator(heirs.lower_bound({sighting.buffer, sighting.done}));
      if (heir == heirs.rend() || heir->first.first != sighting.buffer) continue;
      const auto [last, number] = heir->second;
      if (sighting.done > last + 1 || std::exchange(sighting.buffer, number) == number) continue;
      moved.push_back(sighting);
    }
    sightings = std::move(moved);
  }
  return encode_observations(observations);
}

}  // namespace leapp
