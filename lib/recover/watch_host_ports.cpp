#include "recover/watch_host_ports.h"

#include <algorithm>

namespace leapp::recover {
namespace {

/// The host memory that a transfer or a marker uses.
struct HostUse {
  uint64_t address = 0;
  Extent extent;

  uint64_t begin() const { return address + extent.begin; }
  uint64_t end() const { return address + extent.end; }
};

HostUse host_use_of(const RecordedStep& step) {
  if (step.marker != nullptr) return {step.marker->place.address, step.marker->gather.source_extent()};
  const auto& copy = *step.as<journal::CopyWork>();
  return step.upload() != nullptr ? HostUse{copy.source.address, copy.pattern.source_extent()}
                                  : HostUse{copy.target.address, copy.pattern.target_extent()};
}

/// Whether a download between the two steps replaces all the bytes of the first, which is a download too.
bool is_overwritten(const Call& call, size_t download, size_t marker) {
  const HostUse own = host_use_of(call.steps[download]);
  for (size_t step = download + 1; step < marker; ++step) {
    const journal::CopyWork* later = call.steps[step].download();
    if (later == nullptr || !later->pattern.loops.empty()) continue;
    const HostUse use = host_use_of(call.steps[step]);
    if (use.begin() <= own.begin() && own.end() <= use.end()) return true;
  }
  return false;
}

std::optional<HostLink> link_between(const AlignedCalls& aligned, size_t marker, size_t transfer) {
  const Call& captured = aligned.captured();
  const bool entering = enters(*captured.steps[marker].marker);
  if (entering ? transfer < marker || captured.steps[transfer].upload() == nullptr
               : transfer > marker || captured.steps[transfer].download() == nullptr)
    return std::nullopt;
  const HostUse port = host_use_of(captured.steps[marker]);
  const HostUse moved = host_use_of(captured.steps[transfer]);
  if (port.end() <= moved.begin() || moved.end() <= port.begin()) return std::nullopt;
  if (!entering && is_overwritten(captured, transfer, marker)) return std::nullopt;
  const HostLink link{marker, transfer, moved.address - port.address};
  const auto holds = [&](size_t call) {
    const Counterparts& steps = aligned.counterparts[call];
    return host_use_of(*steps[transfer]).address - host_use_of(*steps[marker]).address == link.distance_bytes;
  };
  return std::ranges::all_of(aligned.steady_calls(), holds) ? std::optional{link} : std::nullopt;
}

}  // namespace

std::vector<HostLink> find_host_links(const Capture& capture) {
  const std::vector<RecordedStep>& steps = capture.aligned.captured().steps;
  std::vector<HostLink> links;
  if (!capture.questions.marked) return links;
  for (size_t marker = 0; marker < steps.size(); ++marker) {
    const journal::PortMarker* port = steps[marker].marker;
    if (port == nullptr || port->place.allocation || port->value.empty()) continue;
    for (size_t transfer = 0; transfer < steps.size(); ++transfer) {
      if (const auto link = link_between(capture.aligned, marker, transfer)) links.push_back(*link);
    }
  }
  return links;
}

}  // namespace leapp::recover
