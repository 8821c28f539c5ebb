#include "recover/producers.h"

#include <algorithm>
#include <ranges>

#include "recover/refusal.h"

namespace leapp::recover {
namespace {

using journal::Event;
using journal::MarkerRole;
using journal::PortMarker;
using journal::Submission;

bool holds(const Call& call, const Event& event) {
  return &event >= call.events.data() && &event < call.events.data() + call.events.size();
}

bool lies_in(const ValueLayout& layout, const Allocations& allocations) {
  return std::ranges::any_of(
      layout, [&](const MemorySpan& span) { return allocations.contains(*span.start.allocation); });
}

/// Ranks the results that hold an input's bytes. An output that equals the input is best, since the edge then
/// needs no new port.
int preference(const Producer& source, const PortMarker& input) {
  if (source.marker->role != MarkerRole::kOutput) return 0;
  return source.marker->type == input.type && source.view == ValueView{0, {input.value.size()}} ? 2 : 1;
}

}  // namespace

ProducerSearch::ProducerSearch(const Journal& journal, const std::vector<RegionCalls>& regions)
    : journal_(journal), regions_(regions) {
  for (size_t region = 0; region < regions.size(); ++region) {
    for (const Call& call : regions[region].calls) place_markers({static_cast<RegionId>(region), &call});
  }
}

/// An inferred marker is no event. It stands where its upload or download does, or else at an end of its
/// call.
void ProducerSearch::place_markers(const Owner& owner) {
  const std::span<const Event> events = owner.call->events;
  std::map<const void*, const Event*> places;
  for (const Event& event : events) {
    if (const auto* submission = std::get_if<journal::Submission>(&event)) places[submission] = &event;
    if (const PortMarker* marker = marker_in(event)) places[marker] = &event;
  }
  for (const RecordedStep& step : owner.call->steps) {
    if (step.marker == nullptr || step.marker->role == MarkerRole::kState) continue;
    const bool is_input = step.marker->role == MarkerRole::kInput;
    const auto found =
        places.find(step.submission != nullptr ? static_cast<const void*>(step.submission) : step.marker);
    const Event* place = found != places.end() ? found->second : is_input ? &events.front() : &events.back();
    if (is_input) {
      inputs_[step.marker] = place;
    } else {
      results_[place].push_back({owner.region, owner.call, step.marker});
    }
  }
}

std::span<const Event> ProducerSearch::events_before(const PortMarker& marker) const {
  return {journal_.events.data(), inputs_.at(&marker) + 1};
}

std::span<const Producer> ProducerSearch::results_after(const Event& event) const {
  const auto found = results_.find(&event);
  return found != results_.end() ? found->second : std::span<const Producer>{};
}

std::optional<ProducerSearch::Owner> ProducerSearch::owner_of_work(const Event& event) const {
  for (size_t region = 0; region < regions_.size(); ++region) {
    for (const Call& call : regions_[region].calls) {
      if (holds(call, event) &&
          std::ranges::count(call.steps, &std::get<Submission>(event), &RecordedStep::submission) != 0)
        return Owner{static_cast<RegionId>(region), &call};
    }
  }
  return std::nullopt;
}

/// Pointers in memory are followed as the work's own call saw them, or else as `fallback` did.
AllocationAccess ProducerSearch::access_of_work(const Event& event, const journal::Work& work,
                                                const Call& fallback) const {
  AllocationAccess access;
  if (const auto transfer = as_transfer(work)) {
    if (transfer->source.allocation) access.reads = {*transfer->source.allocation};
    if (transfer->target.allocation) access.writes = {*transfer->target.allocation};
    return access;
  }
  const auto& launch = std::get<journal::LaunchWork>(work.action);
  const std::optional<Owner> owner = owner_of_work(event);
  access = access_of(journal_, owner ? *owner->call : fallback, launch, pointers_of_launch(journal_, work));
  // As within a region, a vendor kernel is assumed not to write what it was never seen to change.
  if (owner && journal_.modules[journal_.kernels[launch.kernel].module].vendor)
    access.writes.erase_if([&](AllocationId id) { return !owner->call->changed.contains(id); });
  return access;
}

/// Moves `layout` to where the bytes lay before a submission. Returns false if the submission may have
/// computed any of them.
bool ProducerSearch::undo(const Event& event, const Call& call, ValueLayout& layout,
                          bool through_copies) const {
  const auto& submission = std::get<Submission>(event);
  for (const journal::Work& work : submission.work | std::views::reverse) {
    if (!lies_in(layout, {work.reached.begin(), work.reached.end()})) continue;
    const std::optional<journal::CopyWork> transfer = as_transfer(work);
    if (!transfer) {
      // Changes are not recorded between calls. A vendor kernel there is assumed to write nothing, and the
      // comparison of values in `producer_of` catches one that did.
      const Kernel& kernel = journal_.kernels[std::get<journal::LaunchWork>(work.action).kernel];
      if (journal_.modules[kernel.module].vendor && !owner_of_work(event)) continue;
      if (lies_in(layout, access_of_work(event, work, call).writes)) return false;
    } else if (transfer->target.allocation) {
      EarlierLayout earlier = before_transfer(layout, transfer->source, transfer->target, transfer->pattern);
      if (earlier.size_bytes != 0 && !(through_copies && transfer->source.allocation)) return false;
      layout = std::move(earlier.layout);
    }
  }
  return true;
}

std::optional<Producer> ProducerSearch::producer_of(const Call& call, const PortMarker& marker) const {
  if (!marker.place.allocation) return std::nullopt;
  ValueLayout layout = layout_of(marker);
  std::optional<Producer> best;
  for (const Event& event : events_before(marker) | std::views::reverse) {
    if (std::holds_alternative<journal::OmittedWork>(event) || (best && !holds(*best->call, event))) break;
    for (Producer result : results_after(event) | std::views::reverse) {
      const std::optional<ValueView> view = view_within(layout, *result.marker);
      if (!view || (best && result.call != best->call) ||
          gathered(result.marker->value, *view) != marker.value)
        continue;
      result.view = *view;
      if (!best || preference(result, marker) >= preference(*best, marker)) best = result;
    }
    if (std::holds_alternative<Submission>(event) && !undo(event, call, layout, !best)) break;
  }
  return best;
}

std::optional<IndirectProducer> ProducerSearch::indirect_producer_of(const Call& call,
                                                                     const PortMarker& marker) const {
  if (!marker.place.allocation) return std::nullopt;
  const ValueLayout layout = layout_of(marker);
  const std::span<const Event> events = events_before(marker);
  Allocations needed{*marker.place.allocation};
  std::string last_work;
  for (const Event& event : events | std::views::reverse) {
    if (const auto* end = std::get_if<journal::CallEnd>(&event);
        end != nullptr && end->region == marker.region)
      break;
    for (const auto& [region, producing_call, result, view] : results_after(event)) {
      if (producing_call == &call || !result->place.allocation || !needed.contains(*result->place.allocation))
        continue;
      if (!last_work.empty() ||
          before_transfer(layout, {}, result->place, reversed(result->gather)).size_bytes != 0)
        return IndirectProducer{region, result, last_work};
    }
    const auto* submission = std::get_if<Submission>(&event);
    if (submission == nullptr) continue;
    for (const journal::Work& work : submission->work | std::views::reverse) {
      if (!intersect({work.reached.begin(), work.reached.end()}, needed)) continue;
      const AllocationAccess access = access_of_work(event, work, call);
      if (!intersect(access.writes, needed)) continue;
      if (const auto transfer = as_transfer(work); transfer && last_work.empty()) {
        const uint64_t written = before_transfer(layout, {}, transfer->target, transfer->pattern).size_bytes;
        if (written == 0) continue;
        if (written == marker.value.size()) needed.clear();
      }
      // A region that is still open at the marker holds this one, and so cannot feed it.
      if (const auto owner = owner_of_work(event); owner && !holds(*owner->call, events.back()))
        return IndirectProducer{owner->region, nullptr, last_work};
      if (last_work.empty()) last_work = *work.signature + at_site(submission->site);
      needed.merge(access.reads);
    }
  }
  return std::nullopt;
}

}  // namespace leapp::recover
