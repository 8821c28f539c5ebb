#include "record/boundary_detector.h"

namespace leapp::record {

using journal::Boundary;
using journal::Selector;
using Kind = Selector::Kind;

void BoundaryDetector::mark(const leapp_marker& marker) noexcept {
  // Frameworks' own loops are marked too, in any process, so such a marker must not claim the journal.
  const bool is_frameworks = CallRecorder::is_control(marker) || marker.kind == LEAPP_MARKER_ARGUMENT_NAMES;
  if (is_frameworks && recording_.level() == RecordLevel::kNone) return;
  if (marker.region != nullptr && !selectors_.empty()) {
    const Selector region{.name = marker.region};
    if (marker.kind == LEAPP_MARKER_BEGIN) survey(region);
    const bool is_of_region =
        marker.kind < LEAPP_MARKER_LOGGING_BEGIN || marker.kind == LEAPP_MARKER_GENERATOR;
    if (is_of_region && !is_selected(region)) return;
  }
  calls_.at_boundary([&] { calls_.handle(marker); });
}

void BoundaryDetector::survey(const Selector& selector) noexcept {
  if (!is_surveying() || this_thread().is_nested()) return;
  recording_.guarded([&] {
    const auto lock = recording_.lock();
    survey_.count(selector);
  });
}

BoundaryDetector::RangeToken BoundaryDetector::open_range(const Selector& selector) noexcept {
  if (selector.kind == Kind::kNvtx && selector.name.empty()) return 0;
  survey(selector);
  const auto selected = std::ranges::find(selectors_, selector);
  if (selected == selectors_.end()) return 0;
  RangeToken token = 0;
  calls_.at_boundary([&] {
    // A range that is nested in a range of the same name is part of the outer call.
    if (calls_.is_open(selector.region())) return;
    calls_.begin_call(selector.region(), Boundary::kRange);
    token = static_cast<RangeToken>(selected - selectors_.begin() + 1);
  });
  return token;
}

void BoundaryDetector::close_range(RangeToken token) noexcept {
  if (token != 0 && token <= selectors_.size()) close_if_open(selectors_[token - 1]);
}

void BoundaryDetector::close_if_open(const Selector& selector) noexcept {
  if (!recording_.has_claimed_journal()) return;
  calls_.at_boundary([&] {
    if (calls_.is_open(selector.region())) calls_.end_call(selector.region());
  });
}

void BoundaryDetector::look_for_boundary(const ApiCall& call) noexcept {
  const Selector profiler{Kind::kProfiler};
  if (call.id == LEAPP_ID(cuProfilerStart)) open_range(profiler);
  if (call.id == LEAPP_ID(cuProfilerStop) && is_selected(profiler)) close_if_open(profiler);
  if (!is_surveying() && std::ranges::count(selectors_, Kind::kKernel, &Selector::kind) == 0) return;
  if (!Graphs::launches(call) && !(call.name.starts_with("cuLaunch") && submits_work(call))) return;

  std::set<Selector> launched;
  recording_.guarded([&] { launched = selected_kernels(call); });
  if (launched.empty()) return;
  // Ending and beginning are separate steps, so that the program can be stopped after its last kept call
  // before another call begins.
  for (const Selector& selector : selectors_) {
    if (selector.kind == Kind::kKernel) close_if_open(selector);
  }
  for (const Selector& selector : launched)
    calls_.at_boundary([&] { calls_.begin_call(selector.region(), Boundary::kLaunch); });
}

std::set<Selector> BoundaryDetector::selected_kernels(const ApiCall& call) {
  const auto lock = recording_.lock();
  recording_.cuda().modules.assign_cubins(nullptr);
  const RelaxedCapture relaxed;
  const std::optional<Batch> batch = recording_.cuda().decode_unless_captured(call);
  if (!batch) return {};
  std::set<Selector> selected;
  for (const Request& request : batch->requests) {
    const auto* launch = std::get_if<LaunchRequest>(&request);
    if (launch == nullptr) continue;
    if (is_surveying()) survey_.count({Kind::kKernel, launch->kernel->symbol});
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

}  // namespace leapp::record
