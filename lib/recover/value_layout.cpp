#include "recover/value_layout.h"

#include <algorithm>
#include <numeric>

namespace leapp::recover {
namespace {

/// The addresses of one run of a transfer.
struct RunAddresses {
  uint64_t source = 0;
  uint64_t target = 0;
};

std::vector<RunAddresses> runs_of(const Pattern& pattern, uint64_t source, uint64_t target) {
  std::vector<RunAddresses> runs{{source, target}};
  for (const Loop& loop : pattern.loops) {
    const size_t inner = runs.size();
    runs.reserve(inner * loop.count);
    for (size_t at = 0; at < inner * (loop.count - 1); ++at)
      runs.push_back(
          {runs[at].source + loop.source_stride_bytes, runs[at].target + loop.target_stride_bytes});
  }
  return runs;
}

void append(ValueLayout& layout, const MemorySpan& span) {
  const bool continues = !layout.empty() && layout.back().start.allocation == span.start.allocation &&
                         layout.back().start.address + layout.back().size_bytes == span.start.address;
  if (continues) {
    layout.back().size_bytes += span.size_bytes;
  } else {
    layout.push_back(span);
  }
}

/// Takes the innermost loop out of `offsets`, which is left with the start of each of its passes.
std::optional<Loop> take_loop(std::vector<int64_t>& offsets) {
  const int64_t stride = offsets[1] - offsets[0];
  size_t count = 2;
  while (count < offsets.size() && offsets[count] - offsets[count - 1] == stride) ++count;
  if (offsets.size() % count != 0) return std::nullopt;
  std::vector<int64_t> starts;
  for (size_t at = 0; at < offsets.size(); ++at) {
    if (at % count == 0) {
      starts.push_back(offsets[at]);
    } else if (offsets[at] - offsets[at - 1] != stride) {
      return std::nullopt;
    }
  }
  offsets = std::move(starts);
  return Loop{count, stride};
}

std::optional<ValueView> view_of(const ValueLayout& layout) {
  Pattern pattern;
  for (const MemorySpan& span : layout) pattern.run_bytes = std::gcd(pattern.run_bytes, span.size_bytes);
  std::vector<int64_t> offsets;
  for (const MemorySpan& span : layout) {
    for (uint64_t at = 0; at < span.size_bytes; at += pattern.run_bytes)
      offsets.push_back(static_cast<int64_t>(span.start.address + at));
  }
  while (offsets.size() > 1) {
    const std::optional<Loop> loop = take_loop(offsets);
    if (!loop || pattern.loops.size() == kMaxRank) return std::nullopt;
    pattern.loops.push_back(*loop);
  }
  return ValueView{offsets.front(), simplified(packed(pattern))};
}

}  // namespace

ValueLayout layout_of(const journal::PortMarker& marker) {
  ValueLayout layout;
  for (const RunAddresses& run : runs_of(marker.gather, marker.place.address, 0))
    append(layout, {{run.source, marker.place.allocation}, marker.gather.run_bytes});
  return layout;
}

EarlierLayout before_transfer(const ValueLayout& layout, const journal::Place& source,
                              const journal::Place& target, const Pattern& pattern) {
  std::vector<RunAddresses> runs = runs_of(pattern, source.address, target.address);
  std::ranges::stable_sort(runs, {}, &RunAddresses::target);
  EarlierLayout earlier;
  for (const MemorySpan& span : layout) {
    if (span.start.allocation != target.allocation) {
      append(earlier.layout, span);
      continue;
    }
    const uint64_t end = span.start.address + span.size_bytes;
    for (uint64_t at = span.start.address; at < end;) {
      const auto next = std::ranges::upper_bound(runs, at, {}, &RunAddresses::target);
      MemorySpan part{{at, span.start.allocation},
                      std::min(end, next != runs.end() ? next->target : end) - at};
      if (next != runs.begin() && at - next[-1].target < pattern.run_bytes) {
        const uint64_t within = at - next[-1].target;
        part = {{next[-1].source + within, source.allocation},
                std::min(end - at, pattern.run_bytes - within)};
        earlier.size_bytes += part.size_bytes;
      }
      append(earlier.layout, part);
      at += part.size_bytes;
    }
  }
  return earlier;
}

std::optional<ValueView> view_within(const ValueLayout& layout, const journal::PortMarker& marker) {
  const auto is_in_port = [&](const MemorySpan& span) {
    return span.start.allocation == marker.place.allocation;
  };
  if (!marker.place.allocation || !std::ranges::all_of(layout, is_in_port)) return std::nullopt;
  // The dense value stands in as host memory at address 0, so what stays on the device lies beside the port.
  const ValueLayout dense = before_transfer(layout, {}, marker.place, reversed(marker.gather)).layout;
  return std::ranges::any_of(dense, is_in_port) ? std::nullopt : view_of(dense);
}

Blob gathered(const Blob& value, const ValueView& view) {
  if (view == ValueView{0, {value.size()}}) return value;
  const Bytes whole = value.bytes();
  Bytes part(view.gather.size_bytes());
  transfer(view.gather, whole.data() + view.offset_bytes, part.data());
  return Blob{std::move(part)};
}

}  // namespace leapp::recover
