#include "recover/calls.h"

#include <algorithm>
#include <ranges>

#include "base/overloaded.h"
#include "journal/watch.h"
#include "recover/access.h"

namespace leapp::recover {
namespace {

using journal::MarkerRole;

bool shares(const Journal& journal, const RecordedStep& step, const Allocations& allocations) {
  return std::ranges::any_of(step.reached(), [&](AllocationId id) {
    if (!allocations.contains(id)) return false;
    // Every kernel of a module reaches its variables, which alone says nothing about whose work it is.
    return journal.allocations.at(id).kind != journal::MemoryKind::kVariable ||
           step.as<journal::LaunchWork>() == nullptr ||
           std::ranges::count(step.submission->changes, id, &journal::Change::allocation) != 0;
  });
}

/// Leaves out other threads' work, unless buffers connect it to the markers or to the marking thread's work.
void drop_other_threads_work(const Journal& journal, Call& call) {
  std::set<const journal::Submission*> own;
  Allocations shared;
  std::set<uint64_t> threads{call.thread};
  const auto adopt = [&](const RecordedStep& step) {
    const bool mine = step.marker != nullptr || step.submission->thread == call.thread ||
                      own.contains(step.submission) || shares(journal, step, shared);
    if (!mine) return;
    shared.insert(step.reached().begin(), step.reached().end());
    if (step.submission == nullptr) return;
    own.insert(step.submission);
    threads.insert(step.submission->thread);
  };
  // A shared buffer connects both earlier and later work, so sweep in both directions until nothing is added.
  for (size_t before = SIZE_MAX; before != shared.size();) {
    before = shared.size();
    std::ranges::for_each(call.steps, adopt);
    std::ranges::for_each(call.steps | std::views::reverse, adopt);
  }
  call.other_threads_work = std::erase_if(call.steps, [&](const RecordedStep& step) {
    return step.work != nullptr && !own.contains(step.submission);
  });
  std::erase_if(call.unmodelled, [&](const auto* use) { return !threads.contains(use->thread); });
}

/// Whether the work writes to one of the allocations through an address that it is given, even if it changed
/// no byte there.
bool writes_directly(const Journal& journal, const journal::Work& work, const Allocations& allocations) {
  if (const auto* launch = std::get_if<journal::LaunchWork>(&work.action)) {
    const Kernel& kernel = journal.kernels[launch->kernel];
    return kernel.effects.analysed() &&
           std::ranges::any_of(pointers_of_launch(journal, work), [&](const Pointer& each) {
             const auto word = static_cast<uint32_t>(each.at);
             return is_certain(kernel, word) && kernel.effects.writes.direct.words.contains(word) &&
                    allocations.contains(each.owner);
           });
  }
  const journal::CopyWork* copy = device_copy(work);
  const journal::Place* target = copy != nullptr ? &copy->target : set_by_host(work);
  return target != nullptr && allocations.contains(*target->allocation);
}

/// Leaves out logging, unless it writes a buffer that other work uses afterwards, in this call or the next.
void drop_logging(const Journal& journal, Call& call) {
  Allocations needed;
  for (const RecordedStep& step : call.steps) {
    if (step.work != nullptr && step.submission->logging) continue;
    for (const AllocationId id : step.reached()) {
      if (!is_fresh(journal, call, id)) needed.insert(id);
    }
  }
  std::vector<RecordedStep> kept;
  for (RecordedStep& step : call.steps | std::views::reverse) {
    const auto matters = [&](const journal::Change& change) { return needed.contains(change.allocation); };
    if (step.work != nullptr && step.submission->logging &&
        std::ranges::none_of(step.submission->changes, matters) &&
        !writes_directly(journal, *step.work, needed))
      continue;
    needed.insert(step.reached().begin(), step.reached().end());
    kept.push_back(std::move(step));
  }
  call.steps = {std::make_move_iterator(kept.rbegin()), std::make_move_iterator(kept.rend())};
}

/// An input's value is what its marker saw, so an upload that only put it there is no part of the call. And
/// of several markers for one state's next value, only the last counts.
void drop_superseded(Call& call) {
  std::map<AllocationId, const journal::PortMarker*> unread_inputs;
  std::set<std::string> updated;
  std::set<const void*> superseded;
  for (const RecordedStep& step : call.steps | std::views::reverse) {
    const auto* copy = step.upload();
    if (copy != nullptr && unread_inputs.contains(*copy->target.allocation)) {
      const journal::PortMarker& input = *unread_inputs.at(*copy->target.allocation);
      const Extent extent = copy->pattern.target_extent();
      if (fits(copy->target.address + extent.begin - input.place.address, extent.size(),
               input.value.size())) {
        superseded.insert(step.work);
        call.superseded.insert(step.signature);
        continue;
      }
    }
    for (const AllocationId id : step.reached()) unread_inputs.erase(id);
    const journal::PortMarker* marker = step.marker;
    if (marker == nullptr) continue;
    if (marker->role == MarkerRole::kNextState && !updated.insert(marker->name).second)
      superseded.insert(marker);
    if (marker->role == MarkerRole::kInput && marker->place.allocation && marker->gather.loops.empty()) {
      unread_inputs[*marker->place.allocation] = marker;
    }
  }
  std::erase_if(call.steps, [&](const RecordedStep& step) {
    return superseded.contains(step.work) || superseded.contains(step.marker);
  });
}

/// In an unmarked program, a port's marker may have taken the download's place.
Call read_call(const Journal& journal, std::span<const journal::Event> events) {
  const auto& begin = std::get<journal::CallBegin>(events.front());
  Call call{begin.number, begin.is_case, begin.thread, begin.first_fresh, events};
  for (const journal::Event& event : events) {
    std::visit(Overloaded{
                   [&](const journal::Contents& contents) {
                     call.start_contents.emplace(contents.allocation, &contents);
                   },
                   [&](const journal::Unmodelled& use) { call.unmodelled.push_back(&use); },
                   [&](const journal::Submission& submission) {
                     for (const journal::Work& work : submission.work) {
                       call.steps.push_back({&submission, &work, nullptr, work.signature, work.nesting});
                     }
                   },
                   [&](const Shared<journal::PortMarker>& marker) {
                     if (marker->region == begin.region) call.steps.push_back(step_of(*marker));
                   },
                   [](const auto&) {},
               },
               event);
  }
  for (const journal::Contents& contents : std::get<journal::CallEnd>(events.back()).left) {
    call.end_contents.emplace(contents.allocation, &contents);
  }
  drop_other_threads_work(journal, call);
  drop_logging(journal, call);
  drop_superseded(call);
  summarise(call);
  return call;
}

}  // namespace

bool intersect(const Allocations& one, const Allocations& other) {
  return std::ranges::any_of(one, [&](AllocationId id) { return other.contains(id); });
}

const journal::CopyWork* RecordedStep::upload() const {
  const auto* copy = as<journal::CopyWork>();
  return copy != nullptr && !copy->source.allocation ? copy : nullptr;
}

const journal::CopyWork* RecordedStep::download() const {
  const auto* copy = as<journal::CopyWork>();
  return copy != nullptr && !copy->target.allocation ? copy : nullptr;
}

const Allocations& Call::targets_of(AllocationId id) const {
  static const Allocations kNone;
  return targets.contains(id) ? targets.at(id) : kNone;
}

Evidence Call::evidence_of(AllocationId holder, AllocationId target) const {
  const auto entry = inferred_targets.find({holder, target});
  return entry != inferred_targets.end() ? entry->second : Evidence::kSeen;
}

const journal::PortMarker* Call::marker(MarkerRole role, const std::string& name) const {
  const auto entry = markers.find({role, name});
  return entry != markers.end() ? entry->second : nullptr;
}

std::vector<size_t> steps_of_operations(const Call& call) {
  std::vector<size_t> steps;
  for (size_t index = 0; index < call.steps.size(); ++index) {
    if (call.steps[index].work != nullptr) steps.push_back(index);
  }
  return steps;
}

RecordedStep step_of(const journal::PortMarker& marker) {
  return {.marker = &marker, .signature = signature_of(marker)};
}

bool is_download(const RecordedStep& step) {
  if (const auto* copy = step.download()) return !copy->payload.empty();
  return step.marker != nullptr && step.submission != nullptr && !enters(*step.marker);
}

void summarise(Call& call) {
  const auto add_targets = [&](AllocationId id, const std::vector<AllocationId>& targets) {
    if (!targets.empty()) call.targets[id].insert(targets.begin(), targets.end());
  };
  call.first_download = std::ranges::find_if(call.steps, is_download) - call.steps.begin();
  for (const auto& [id, contents] : call.start_contents) add_targets(id, contents->targets);
  for (const auto& [id, contents] : call.end_contents) {
    if (call.start_contents.contains(id) && call.start_contents.at(id)->bytes != contents->bytes)
      call.changed.insert(id);
    add_targets(id, contents->targets);
  }
  for (const RecordedStep& step : call.steps) {
    if (step.marker != nullptr) call.markers[{step.marker->role, step.marker->name}] = step.marker;
    if (step.work == nullptr || step.work != step.submission->work.data()) continue;
    for (const journal::Change& change : step.submission->changes) {
      call.changed.insert(change.allocation);
      add_targets(change.allocation, change.targets);
    }
  }
}

bool is_fresh(const Journal& journal, const Call& call, AllocationId id) {
  // A variable is numbered when the recorder first meets it, but is as old as its module.
  return id >= call.first_fresh && journal.allocations.at(id).kind != journal::MemoryKind::kVariable;
}

std::vector<RegionCalls> split_calls(const Journal& journal) {
  std::vector<RegionCalls> regions;
  const auto region_named = [&](const std::string& name) -> RegionCalls& {
    const auto found = std::ranges::find(regions, name, &RegionCalls::name);
    return found != regions.end() ? *found : regions.emplace_back(RegionCalls{name});
  };
  std::map<std::string, const journal::Event*> open;
  for (const journal::Event& event : journal.events) {
    if (const auto* begin = std::get_if<journal::CallBegin>(&event)) {
      RegionCalls& region = region_named(begin->region);
      ++region.unfinished;
      region.boundary = begin->boundary;
      open[begin->region] = &event;
    } else if (const auto* drop = std::get_if<journal::CallDrop>(&event)) {
      open.erase(drop->region);
    } else if (const auto* end = std::get_if<journal::CallEnd>(&event);
               end != nullptr && open.contains(end->region)) {
      RegionCalls& region = region_named(end->region);
      --region.unfinished;
      region.calls.push_back(read_call(journal, {open.extract(end->region).mapped(), &event + 1}));
    }
  }
  return regions;
}

}  // namespace leapp::recover
