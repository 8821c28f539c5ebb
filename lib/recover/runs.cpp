#include "recover/runs.h"

#include <algorithm>
#include <numeric>

namespace leapp::recover {
namespace {

/// The addresses of one run of a transfer.
struct Hop {
  uint64_t source = 0;
  uint64_t target = 0;
};

std::vector<Hop> hops_of(const Pattern& pattern, uint64_t source, uint64_t target) {
  std::vector<Hop> hops{{source, target}};
  for (const Loop& loop : pattern.loops) {
    const size_t inner = hops.size();
    hops.reserve(inner * loop.count);
    for (size_t at = 0; at < inner * (loop.count - 1); ++at)
      hops.push_back(
          {hops[at].source + loop.source_stride_bytes, hops[at].target + loop.target_stride_bytes});
  }
  return hops;
}

void append(Runs& runs, const Run& run) {
  const bool continues = !runs.empty() && runs.back().start.allocation == run.start.allocation &&
                         runs.back().start.address + runs.back().size_bytes == run.start.address;
  if (continues) {
    runs.back().size_bytes += run.size_bytes;
  } else {
    runs.push_back(run);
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

std::optional<Selection> view_of(const Runs& runs) {
  Pattern pattern;
  for (const Run& run : runs) pattern.run_bytes = std::gcd(pattern.run_bytes, run.size_bytes);
  std::vector<int64_t> offsets;
  for (const Run& run : runs) {
    for (uint64_t at = 0; at < run.size_bytes; at += pattern.run_bytes)
      offsets.push_back(static_cast<int64_t>(run.start.address + at));
  }
  while (offsets.size() > 1) {
    const std::optional<Loop> loop = take_loop(offsets);
    if (!loop || pattern.loops.size() == kMaxRank) return std::nullopt;
    pattern.loops.push_back(*loop);
  }
  return Selection{offsets.front(), simplified(packed(pattern))};
}

}  // namespace

Runs runs_of(const journal::PortMarker& marker) {
  Runs runs;
  for (const Hop& hop : hops_of(marker.gather, marker.place.address, 0))
    append(runs, {{hop.source, marker.place.allocation}, marker.gather.run_bytes});
  return runs;
}

Moved before_transfer(const Runs& runs, const journal::Place& source, const journal::Place& target,
                      const Pattern& pattern) {
  std::vector<Hop> hops = hops_of(pattern, source.address, target.address);
  std::ranges::stable_sort(hops, {}, &Hop::target);
  Moved moved;
  for (const Run& run : runs) {
    if (run.start.allocation != target.allocation) {
      append(moved.runs, run);
      continue;
    }
    const uint64_t end = run.start.address + run.size_bytes;
    for (uint64_t at = run.start.address; at < end;) {
      const auto next = std::ranges::upper_bound(hops, at, {}, &Hop::target);
      Run part{{at, run.start.allocation}, std::min(end, next != hops.end() ? next->target : end) - at};
      if (next != hops.begin() && at - next[-1].target < pattern.run_bytes) {
        const uint64_t within = at - next[-1].target;
        part = {{next[-1].source + within, source.allocation},
                std::min(end - at, pattern.run_bytes - within)};
        moved.size_bytes += part.size_bytes;
      }
      append(moved.runs, part);
      at += part.size_bytes;
    }
  }
  return moved;
}

std::optional<Selection> view_within(const Runs& runs, const journal::PortMarker& marker) {
  const auto is_in_port = [&](const Run& run) { return run.start.allocation == marker.place.allocation; };
  if (!marker.place.allocation || !std::ranges::all_of(runs, is_in_port)) return std::nullopt;
  // The dense value stands in as host memory at address 0, so what stays on the device lies beside the port.
  const Runs dense = before_transfer(runs, {}, marker.place, reversed(marker.gather)).runs;
  return std::ranges::any_of(dense, is_in_port) ? std::nullopt : view_of(dense);
}

Blob gathered(const Blob& value, const Selection& view) {
  if (view == Selection{0, {value.size()}}) return value;
  const Bytes whole = value.bytes();
  Bytes part(view.gather.size_bytes());
  transfer(view.gather, whole.data() + view.offset_bytes, part.data());
  return Blob{std::move(part)};
}

}  // namespace leapp::recover
