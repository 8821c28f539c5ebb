#include "journal/watch.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace leapp::journal {

std::string signature_of(const PortMarker& marker) {
  constexpr std::array kRoles{"input", "output", "state", "next state"};
  std::string text = formatted("{} '{}', {}", kRoles.at(static_cast<size_t>(marker.role)), marker.name,
                               to_string(marker.type));
  for (const Loop& loop : marker.gather.loops) text += formatted(", stride {} B", loop.source_stride_bytes);
  return marker.place.allocation || marker.type.size_bytes() == 0 ? text : text + ", on the host";
}

const WatchedPointer* pointer_at(const std::vector<WatchedPointer>& pointers, uint64_t at) {
  const auto found = std::ranges::lower_bound(pointers, at, {}, &WatchedPointer::at);
  return found != pointers.end() && found->at == at ? &*found : nullptr;
}

std::map<std::string, uint64_t> count_calls_seen(const Journal& journal) {
  std::map<std::string, uint64_t> seen;
  for (const auto& [region, watch] : journal.watches) seen[region] = watch.count.calls;
  for (const Event& event : journal.events) {
    if (const auto* end = std::get_if<CallEnd>(&event)) ++seen[end->region];
  }
  return seen;
}

}  // namespace leapp::journal
