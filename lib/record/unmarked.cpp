// The recorder's answers to what bounds a call of an unmarked program: NVTX ranges, the profiler's switch and
// a kernel's launches. Such a call has no ports here; recovery infers them from what every kept call saves.
#include <algorithm>

#include "base/text.h"
#include "record/recorder.h"

namespace leapp::record {
namespace {

using journal::Boundary;
using journal::Selector;
using Kind = Selector::Kind;

}  // namespace

/// A program is surveyed until it is known to have every region that was asked for.
bool Recorder::surveys() const { return !inert_ && !schedule_has_every_region_; }

bool Recorder::selects(Kind kind) const {
  return std::ranges::count(settings_.regions, kind, &Selector::kind) != 0;
}

bool Recorder::is_selected(const Selector& selector) const {
  return std::ranges::count(settings_.regions, selector) != 0;
}

void Recorder::survey(const Selector& selector) noexcept {
  if (!surveys() || this_thread().inside || this_thread().holds_work) return;
  guarded([&] {
    const Turn turn{*this};
    survey_.count(selector);
  });
}

Recorder::RangeToken Recorder::open_range(const std::string& message) noexcept {
  return message.empty() ? 0 : open_range(Selector{Kind::kNvtx, message});
}

Recorder::RangeToken Recorder::open_range(const Selector& selector) noexcept {
  survey(selector);
  const auto selected = std::ranges::find(settings_.regions, selector);
  if (selected == settings_.regions.end()) return 0;
  RangeToken token = 0;
  at_boundary([&] {
    // A range within one of its own name is part of that call.
    if (counter_.find(selector.region()) != nullptr) return;
    begin_call(selector.region(), Boundary::kRange);
    token = static_cast<RangeToken>(selected - settings_.regions.begin() + 1);
  });
  return token;
}

void Recorder::close_range(RangeToken token) noexcept {
  if (token != 0 && token <= settings_.regions.size()) close_if_open(settings_.regions[token - 1]);
}

void Recorder::close_if_open(const Selector& selector) noexcept {
  if (!claimed_) return;
  at_boundary([&] {
    if (counter_.find(selector.region()) != nullptr) end_call(selector.region());
  });
}

void Recorder::look_for_boundary(const ApiCall& call) noexcept {
  const Selector profiler{Kind::kProfiler};
  if (call.id == LEAPP_ID(cuProfilerStart)) open_range(profiler);
  if (call.id == LEAPP_ID(cuProfilerStop) && is_selected(profiler)) close_if_open(profiler);
  if (!surveys() && !selects(Kind::kKernel)) return;
  if (!Graphs::launches(call) && !(call.name.starts_with("cuLaunch") && submits_work(call))) return;

  std::set<Selector> launched;
  guarded([&] { launched = selected_kernels(call); });
  if (launched.empty()) return;
  // Two steps, so that the program is stopped between them after its last kept call.
  for (const Selector& selector : settings_.regions) {
    if (selector.kind == Kind::kKernel) close_if_open(selector);
  }
  for (const Selector& selector : launched)
    at_boundary([&] { begin_call(selector.region(), Boundary::kLaunch); });
}

std::set<Selector> Recorder::selected_kernels(const ApiCall& call) {
  const Turn turn{*this};
  if (Modules::has_unassigned_cubins()) modules_.assign_cubins(nullptr);
  const RelaxedCapture relaxed;
  const Batch batch = Graphs::launches(call) ? graphs_.decode(call).batch : decode(call, modules_);
  if (captures_ > 0 && is_capturing(batch.stream)) return {};
  std::set<Selector> selected;
  for (const Request& request : batch.requests) {
    const auto* launch = std::get_if<LaunchRequest>(&request);
    if (launch == nullptr) continue;
    if (surveys()) survey_.count({Kind::kKernel, launch->kernel->symbol});
    const auto [known, added] = selectors_of_kernel_.try_emplace(launch->kernel->symbol);
    if (added) {
      for (std::string& name : journal::spellings_of_kernel(known->first)) {
        if (Selector selector{Kind::kKernel, std::move(name)}; is_selected(selector))
          known->second.insert(std::move(selector));
      }
    }
    selected.insert(known->second.begin(), known->second.end());
  }
  return selected;
}

/// A call that runs until the next launch may end with the copies and fills that prepare the next call.
/// Recovery cuts those off, and needs what the call had left before them.
void Recorder::save_before_preparation(const journal::Submission& submission) {
  const auto runs_on = [](const auto& entry) {
    return entry.second.level == RecordLevel::kFull && entry.second.boundary == Boundary::kLaunch;
  };
  if (std::ranges::none_of(counter_.open_calls(), runs_on)) return;
  std::set<journal::AllocationId> targets;
  for (const journal::Work& work : submission.work) {
    if (const journal::Place* target = journal::set_by_host(work)) targets.insert(*target->allocation);
    if (const journal::CopyWork* copy = journal::device_copy(work)) targets.insert(*copy->target.allocation);
  }
  for (const journal::Contents& contents : events_->content_tracker().contents(targets))
    events_->writer().write(contents);
}

void Recorder::note_readbacks(const Batch& batch) {
  for (const Request& request : batch.requests) {
    const auto* copy = std::get_if<CopyRequest>(&request);
    if (copy == nullptr) continue;
    const journal::Allocation* source = memory_.map().containing(copy->source);
    const journal::Allocation* target = memory_.map().containing(copy->target);
    if (source == nullptr || !watched_.contains(source->id) ||
        (target != nullptr && is_modelled(target->kind)))
      continue;
    if (noted_between_calls_.insert(formatted("a download from {:x}", source->address)).second)
      events_->writer().write(journal::Readback{source->id});
  }
}

}  // namespace leapp::record
