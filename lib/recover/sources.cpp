#include "recover/sources.h"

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

bool lies_in(const Runs& runs, const Allocations& allocations) {
  return std::ranges::any_of(runs,
                             [&](const Run& run) { return allocations.contains(*run.start.allocation); });
}

bool meets(const Allocations& one, const Allocations& other) {
  return std::ranges::any_of(one, [&](AllocationId id) { return other.contains(id); });
}

/// A copy as it is, and a fill as an upload. Nothing for a launch.
std::optional<journal::CopyWork> as_transfer(const journal::Work& work) {
  if (const auto* fill = std::get_if<journal::FillWork>(&work.action))
    return journal::CopyWork{{}, fill->target, pattern_of(fill->fill)};
  const auto* copy = std::get_if<journal::CopyWork>(&work.action);
  return copy != nullptr ? std::optional{*copy} : std::nullopt;
}

/// Of several ports that hold the bytes, an output that is exactly them needs no port of its own.
int merit(const Source& source, const PortMarker& input) {
  if (source.marker->role != MarkerRole::kOutput) return 0;
  return source.marker->type == input.type && source.view == Selection{0, {input.value.size()}} ? 2 : 1;
}

}  // namespace

Sources::Sources(const Journal& journal, const std::vector<RegionCalls>& regions)
    : journal_(journal), regions_(regions) {
  for (size_t region = 0; region < regions.size(); ++region) {
    for (const Call& call : regions[region].calls) place_markers({static_cast<RegionId>(region), &call});
  }
}

/// An inferred marker is no event. It stands where its upload or download does, or else at an end of its
/// call.
void Sources::place_markers(const Owner& owner) {
  const std::span<const Event> events = owner.call->events;
  std::map<const void*, const Event*> places;
  for (const Event& event : events) std::visit([&](const auto& held) { places[&held] = &event; }, event);
  for (const Step& step : owner.call->steps) {
    if (step.marker == nullptr || step.marker->role == MarkerRole::kState) continue;
    const bool is_input = step.marker->role == MarkerRole::kInput;
    const auto found =
        places.find(step.submission != nullptr ? static_cast<const void*>(step.submission) : step.marker);
    const Event* place = found != places.end() ? found->second : is_input ? &events.front() : &events.back();
    if (is_input) {
      inputs_[step.marker] = place;
    } else {
      results_[place].push_back({owner, step.marker});
    }
  }
}

std::span<const Event> Sources::events_before(const PortMarker& marker) const {
  return {journal_.events.data(), inputs_.at(&marker) + 1};
}

std::span<const Sources::Result> Sources::results_after(const Event& event) const {
  const auto found = results_.find(&event);
  return found != results_.end() ? found->second : std::span<const Result>{};
}

std::optional<Sources::Owner> Sources::owner_of_work(const Event& event) const {
  for (size_t region = 0; region < regions_.size(); ++region) {
    for (const Call& call : regions_[region].calls) {
      if (holds(call, event) &&
          std::ranges::count(call.steps, &std::get<Submission>(event), &Step::submission) != 0)
        return Owner{static_cast<RegionId>(region), &call};
    }
  }
  return std::nullopt;
}

/// Pointers in memory are followed as the work's own call saw them, or else as `fallback` did.
Touch Sources::touch_of_work(const Event& event, const journal::Work& work, const Call& fallback) const {
  Touch touch;
  if (const auto transfer = as_transfer(work)) {
    if (transfer->source.allocation) touch.reads = {*transfer->source.allocation};
    if (transfer->target.allocation) touch.writes = {*transfer->target.allocation};
    return touch;
  }
  const auto& launch = std::get<journal::LaunchWork>(work.action);
  const std::optional<Owner> owner = owner_of_work(event);
  touch = touch_of(journal_, owner ? *owner->call : fallback, launch, pointers_of_launch(journal_, work));
  // As within a region, a vendor kernel is assumed not to write what it was never seen to change.
  if (owner && journal_.modules[journal_.kernels[launch.kernel].module].vendor)
    std::erase_if(touch.writes, [&](AllocationId id) { return !owner->call->changed.contains(id); });
  return touch;
}

/// Moves `runs` to where their bytes lay before a submission. False if it may have made any of them.
bool Sources::undo(const Event& event, const Call& call, Runs& runs, bool through_copies) const {
  const auto& submission = std::get<Submission>(event);
  for (const journal::Work& work : submission.work | std::views::reverse) {
    if (!lies_in(runs, {work.reached.begin(), work.reached.end()})) continue;
    const std::optional<journal::CopyWork> transfer = as_transfer(work);
    if (!transfer) {
      // Changes are not watched between calls. For a vendor kernel there, the values tell.
      const Kernel& kernel = journal_.kernels[std::get<journal::LaunchWork>(work.action).kernel];
      if (journal_.modules[kernel.module].vendor && !owner_of_work(event)) continue;
      if (lies_in(runs, touch_of_work(event, work, call).writes)) return false;
    } else if (transfer->target.allocation) {
      Moved moved = before_transfer(runs, transfer->source, transfer->target, transfer->pattern);
      if (moved.size_bytes != 0 && !(through_copies && transfer->source.allocation)) return false;
      runs = std::move(moved.runs);
    }
  }
  return true;
}

std::optional<Source> Sources::source_of(const Call& call, const PortMarker& marker) const {
  if (!marker.place.allocation) return std::nullopt;
  Runs runs = runs_of(marker);
  std::optional<Source> best;
  const Call* producer = nullptr;
  for (const Event& event : events_before(marker) | std::views::reverse) {
    if (std::holds_alternative<journal::OmittedWork>(event) || (best && !holds(*producer, event))) break;
    for (const auto& [owner, result] : results_after(event) | std::views::reverse) {
      const std::optional<Selection> view = view_within(runs, *result);
      if (!view || (best && owner.call != producer) || gathered(result->value, *view) != marker.value)
        continue;
      const Source source{owner.region, owner.call->number, result, *view};
      if (!best || merit(source, marker) >= merit(*best, marker)) best = source;
      producer = owner.call;
    }
    if (std::holds_alternative<Submission>(event) && !undo(event, call, runs, !best)) break;
  }
  return best;
}

std::optional<Carrier> Sources::carrier_to(const Call& call, const PortMarker& marker) const {
  if (!marker.place.allocation) return std::nullopt;
  const Runs runs = runs_of(marker);
  const std::span<const Event> events = events_before(marker);
  Allocations needed{*marker.place.allocation};
  std::string last_work;
  for (const Event& event : events | std::views::reverse) {
    if (const auto* end = std::get_if<journal::CallEnd>(&event);
        end != nullptr && end->region == marker.region)
      break;
    for (const auto& [owner, result] : results_after(event)) {
      if (owner.call == &call || !result->place.allocation || !needed.contains(*result->place.allocation))
        continue;
      if (!last_work.empty() ||
          before_transfer(runs, {}, result->place, reversed(result->gather)).size_bytes != 0)
        return Carrier{owner.region, result, last_work};
    }
    const auto* submission = std::get_if<Submission>(&event);
    if (submission == nullptr) continue;
    for (const journal::Work& work : submission->work | std::views::reverse) {
      if (!meets({work.reached.begin(), work.reached.end()}, needed)) continue;
      const Touch touch = touch_of_work(event, work, call);
      if (!meets(touch.writes, needed)) continue;
      if (const auto transfer = as_transfer(work); transfer && last_work.empty()) {
        const uint64_t written = before_transfer(runs, {}, transfer->target, transfer->pattern).size_bytes;
        if (written == 0) continue;
        if (written == marker.value.size()) needed.clear();
      }
      // A region that is still open at the marker holds this one, and so cannot feed it.
      if (const auto owner = owner_of_work(event); owner && !holds(*owner->call, events.back()))
        return Carrier{owner->region, nullptr, last_work};
      if (last_work.empty()) last_work = work.signature + at_site(submission->site);
      needed.insert(touch.reads.begin(), touch.reads.end());
    }
  }
  return std::nullopt;
}

}  // namespace leapp::recover
