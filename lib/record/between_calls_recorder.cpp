#include "record/between_calls_recorder.h"

#include <algorithm>

#include "base/text.h"

namespace leapp::record {

void BetweenCallsRecorder::kept_call_ended(const std::string& region, const OpenCall& call,
                                           bool has_several_regions) {
  std::ranges::set_difference(call.reached, call.inputs_and_state,
                              std::inserter(used_by_calls_, used_by_calls_.end()));
  recorded_.clear();
  if (!has_several_regions) return;
  extend_downstream(call.reached);
  downstream_[region] = call.reached;
  downstream_work_ = 0;
}

void BetweenCallsRecorder::refresh(bool complete) {
  looks_for_writes_ = !used_by_calls_.empty() && !complete;
  if (complete) downstream_.clear();
  follows_data_ = !downstream_.empty();
}

void BetweenCallsRecorder::record(Batch batch, CUcontext context, const journal::Site& site) {
  constexpr uint64_t kMostDownstreamWork = 20'000;
  const bool outside_calls = recording_.level() == RecordLevel::kNone;
  if (!outside_calls && downstream_.empty()) return;
  bool omitted = false;
  for (const Request& request : batch.requests) {
    omitted = omitted || std::holds_alternative<UnmodelledRequest>(request);
    const auto* copy = std::get_if<CopyRequest>(&request);
    if (copy != nullptr && outside_calls && recording_.settings().infers_ports()) record_download(*copy);
  }
  std::erase_if(batch.requests, [&](const Request& request) { return !is_relevant(request, outside_calls); });
  if (!batch.requests.empty()) {
    PendingSubmission pending = recording_.events().prepare(batch, context, Detail::kArguments);
    pending.submission.site = site;
    recording_.write(pending.submission);
    omitted = omitted || !pending.unmodelled.empty();
  }
  if (downstream_.empty() || !(omitted || downstream_work_ > kMostDownstreamWork)) return;
  downstream_.clear();
  recording_.write(journal::OmittedWork{});
}

void BetweenCallsRecorder::record_download(const CopyRequest& copy) {
  const journal::Allocation* source = recording_.cuda().memory.map().containing(copy.source);
  const journal::Allocation* target = recording_.cuda().memory.map().containing(copy.target);
  if (source == nullptr || !used_by_calls_.contains(source->id)) return;
  if (target != nullptr && is_modelled(target->kind)) return;
  if (recorded_.insert(formatted("a download from {:x}", source->address)).second)
    recording_.write(journal::Readback{source->id});
}

bool BetweenCallsRecorder::is_relevant(const Request& request, bool look_for_writes) {
  const journal::AllocationMap& map = recording_.cuda().memory.map();
  AllocationSet named;
  // The work, and the addresses in `used_by_calls_` that it may write. Together they identify a repeat.
  std::string what;
  std::string written;
  const auto note = [&](const journal::Allocation* allocation, bool may_write = true) {
    if (allocation == nullptr || !is_modelled(allocation->kind)) return;
    named.insert(allocation->id);
    if (may_write && used_by_calls_.contains(allocation->id))
      written += formatted(" {:x}", allocation->address);
  };
  if (const auto* launch = std::get_if<LaunchRequest>(&request)) {
    what = launch->kernel->identity;
    named.insert(launch->kernel->module->variables.begin(), launch->kernel->module->variables.end());
    map.scan(launch->parameters, [&](uint64_t, uint64_t, const journal::Allocation& owner) { note(&owner); });
  } else if (const auto* copy = std::get_if<CopyRequest>(&request)) {
    what = text_of_pattern(copy->pattern);
    note(map.containing(copy->target));
    if (!named.empty()) note(map.containing(copy->source), false);
  } else if (const auto* fill = std::get_if<FillRequest>(&request)) {
    what = text_of_pattern(pattern_of(fill->fill));
    note(map.containing(fill->target));
  }
  const bool is_new_write = look_for_writes && !written.empty() && recorded_.insert(what + written).second;
  return extend_downstream(named) || is_new_write;
}

bool BetweenCallsRecorder::extend_downstream(const AllocationSet& named) {
  bool extended = false;
  for (auto& entry : downstream_) {
    AllocationSet& allocations = entry.second;
    if (std::ranges::none_of(named, [&](journal::AllocationId id) { return allocations.contains(id); }))
      continue;
    allocations.insert(named.begin(), named.end());
    extended = true;
  }
  if (extended) ++downstream_work_;
  return extended;
}

}  // namespace leapp::record
