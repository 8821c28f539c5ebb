#include "record/call_watcher.h"

#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/text.h"
#include "journal/watch.h"

namespace leapp::record {
namespace {

using journal::MemoryKind;
using journal::WatchedKind;
using journal::WatchedPointer;
using journal::WatchedStep;

constexpr uint64_t kLargestReadUploadBytes = uint64_t{64} << 10;

// These bound the memory that a call which never closes, or a later phase of the program, can take.
constexpr size_t kMostExtraSteps = 50'000;
constexpr size_t kMostStepsBetweenCalls = 1024;
constexpr size_t kMostSites = 1024;

WatchedPointer pointer_to(uint64_t at, uint64_t address, const journal::Allocation& owner) {
  return {at, owner.id, static_cast<int64_t>(address - owner.address), owner.size_bytes};
}

void add_once(std::vector<std::string>& phrases, const std::string& phrase) {
  if (std::ranges::count(phrases, phrase) == 0) phrases.push_back(phrase);
}

/// Lists the lasting allocations that a step may write. The result is empty if there are none.
std::string lasting_targets(const WatchSampler& sampler, const WatchedStep& step, const LiveKernel* kernel) {
  std::string targets;
  const auto add = [&](const WatchedPointer& pointer) {
    if (sampler.is_lasting(pointer.owner))
      targets +=
          formatted(" {}:{}:{}", static_cast<uint64_t>(pointer.owner), pointer.at, pointer.offset_bytes);
  };
  if (const WatchedPointer* target = pointer_at(step.places, 1)) add(*target);
  if (kernel == nullptr) return targets;
  for (const WatchedPointer& pointer : step.stored) add(pointer);
  for (const journal::AllocationId variable : kernel->module->variables) add({.owner = variable});
  return targets;
}

/// The allocations from before the call that it names, other than those of its inputs and state.
AllocationSet undeclared_allocations(const journal::WatchedCall& call) {
  AllocationSet named;
  for (const WatchedStep& step : call.steps) {
    for_each_pointer(step, [&](const WatchedPointer& pointer) {
      if (pointer.owner < call.first_fresh) named.insert(pointer.owner);
    });
  }
  for (const WatchedStep& step : call.steps) {
    if (step.kind == WatchedKind::kPortIn && !step.places.empty()) named.erase(step.places.front().owner);
  }
  return named;
}

}  // namespace

void CallWatcher::set_active(RegionState& state, bool active) {
  state.active = active;
  state.before.clear();
  active_ = std::ranges::any_of(regions_, [](const auto& entry) { return entry.second.active; });
}

std::vector<WatchedStep> CallWatcher::take_work_before(RegionState& state) {
  std::map<uint64_t, WatchedStep*> in_order;
  for (auto& [key, numbered] : state.before) in_order[numbered.first] = &numbered.second;
  std::vector<WatchedStep> steps;
  steps.reserve(in_order.size());
  for (const auto& [number, step] : in_order) steps.push_back(std::move(*step));
  state.before.clear();
  return steps;
}

void CallWatcher::kept_call_ended(const std::string& region, const OpenCall& call) {
  RegionState& state = regions_[region];
  AllocationSet lasting;
  std::ranges::set_difference(call.reached, call.inputs_and_state, std::inserter(lasting, lasting.end()));
  const journal::Settings& settings = recording_.settings();
  if (settings.watch_calls != 0 || settings.every > 1) {
    recording_.write(journal::WatchedCall{.region = region,
                                          .number = call.number,
                                          .before = std::exchange(state.before_kept_call, {}),
                                          .setup = state.setup.work_on(lasting, recording_.events()),
                                          .kept = true});
  }
  state.setup.call_ended(recording_.cuda().memory);
  state.has_dropped_call = false;
  // Calls may take turns between two buffers, so those of the call before count too.
  lasting.merge(std::exchange(state.kept_lasting, lasting));
  std::erase_if(lasting,
                [&](journal::AllocationId id) { return recording_.cuda().memory.find(id) == nullptr; });
  state.sampler = {{call.signatures.begin(), call.signatures.end()}, std::move(lasting)};
  state.most_steps = 2 * call.signatures.size() + kMostExtraSteps;
  state.calls_since_kept = 0;
  state.count.region = region;
  set_active(state, true);
}

void CallWatcher::call_began(const std::string& region, const OpenCall& call,
                             std::vector<std::string> out_of_turn_with) {
  if (call.number == 0 || !regions_.contains(region)) return;
  RegionState& state = regions_.at(region);
  if (call.level != RecordLevel::kWatch) {
    write_latest(state);
    state.before_kept_call = take_work_before(state);
    return set_active(state, false);
  }
  state.open = journal::WatchedCall{.region = region,
                                    .number = call.number,
                                    .first_fresh = recording_.cuda().memory.next_id(),
                                    .out_of_turn_with = std::move(out_of_turn_with),
                                    .follows_drop = std::exchange(state.has_dropped_call, false)};
  state.thread = call.thread;
  state.values.begin(region, call.number);
  state.next_states.clear();
}

void CallWatcher::mark_port(const leapp_marker& marker) {
  RegionState& state = regions_.at(marker.region);
  std::vector<WatchedStep>& steps = state.open->steps;
  if (steps.size() >= 2 * state.most_steps) return;
  read_flag(state, true);
  journal::PortMarker port = recording_.events().describe_port(marker, Detail::kSignature);
  WatchedStep step{.kind = enters(port) ? WatchedKind::kPortIn : WatchedKind::kPortOut,
                   .signature = signature_of(port)};
  if (port.place.allocation) {
    add_place(0, port.place.address, step);
  } else {
    step.host_address = port.place.address;
  }
  steps.push_back(step);
  state.values.mark_port(port);
  if (port.role == journal::MarkerRole::kNextState) state.next_states.erase(port.name);
  if (port.role != journal::MarkerRole::kState) return;
  // As in a kept call, state that gets no update marker is marked again when the call ends.
  port.role = journal::MarkerRole::kNextState;
  step.kind = WatchedKind::kPortOut;
  step.signature = signature_of(port);
  state.next_states[port.name] = std::move(step);
}

void CallWatcher::mark_control(const journal::ControlMarker& marker) {
  for (auto& [region, state] : regions_) {
    if (!state.open || state.open->steps.size() >= 2 * state.most_steps) continue;
    read_flag(state, true);
    state.open->steps.push_back({.kind = WatchedKind::kControl, .control = marker});
  }
}

void CallWatcher::read_flag(RegionState& state, bool host_has_gone_on) const {
  if (!state.open || state.open->steps.empty()) return;
  WatchedStep& step = state.open->steps.back();
  if (!may_download_flag(step) || step.downloaded) return;
  const journal::Allocation* target = recording_.cuda().memory.map().containing(step.host_address);
  if (host_has_gone_on ? target == nullptr || target->kind != MemoryKind::kPinnedHost : target != nullptr)
    return;
  std::memcpy(&step.downloaded.emplace(0), reinterpret_cast<const void*>(step.host_address),
              step.dense_bytes);
}

void CallWatcher::call_ended(const std::string& region) {
  RegionState& state = regions_.at(region);
  read_flag(state, true);
  journal::WatchedCall call = *std::exchange(state.open, std::nullopt);
  for (auto& [name, step] : state.next_states) call.steps.push_back(std::move(step));
  call.before = take_work_before(state);
  call.setup = state.setup.work_on(undeclared_allocations(call), recording_.events());
  state.setup.call_ended(recording_.cuda().memory);
  std::erase_if(download_targets_,
                [&](journal::AllocationId id) { return recording_.cuda().memory.find(id) == nullptr; });

  const WatchSampler::Verdict verdict = state.sampler.examine(call);
  // Calls at doubling distances show how far the values that change in every call have moved.
  const bool write = std::has_single_bit(++state.calls_since_kept) || verdict == WatchSampler::Verdict::kNew;
  state.count.last_call = call.number;
  if (write || verdict != WatchSampler::Verdict::kUnexamined) ++state.count.calls;
  // Only the previous call shows which buffers a call should have taken over.
  if (verdict == WatchSampler::Verdict::kNew) write_latest(state);
  if (const auto values = state.values.end(call, write)) recording_.write(*values);
  state.latest = std::move(call);
  if (write) write_latest(state);
  state.count_position = recording_.events().writer().write_or_update(state.count, state.count_position);
}

void CallWatcher::call_dropped(const std::string& region) {
  RegionState& state = regions_.at(region);
  state.open.reset();
  state.has_dropped_call = true;
}

void CallWatcher::write_latest(RegionState& state) {
  if (state.latest) recording_.write(*std::exchange(state.latest, std::nullopt));
}

void CallWatcher::write_latest_calls() {
  for (auto& [region, state] : regions_) write_latest(state);
}

std::vector<WatchedPointer> CallWatcher::pointers_in(ByteSpan bytes) const {
  std::vector<WatchedPointer> pointers;
  recording_.cuda().memory.map().scan(bytes,
                                      [&](uint64_t at, uint64_t address, const journal::Allocation& owner) {
                                        pointers.push_back(pointer_to(at, address, owner));
                                      });
  return pointers;
}

void CallWatcher::add_place(uint64_t at, uint64_t address, WatchedStep& step) const {
  const journal::Allocation* owner = recording_.cuda().memory.map().containing(address);
  if (owner != nullptr && is_modelled(owner->kind)) step.places.push_back(pointer_to(at, address, *owner));
}

bool CallWatcher::can_read_now(const journal::CopyWork& upload) const {
  if (has_host_functions_ || upload.pattern.size_bytes() > kLargestReadUploadBytes) return false;
  const journal::Allocation* source = recording_.cuda().memory.map().containing(upload.source.address);
  // Reading managed memory would move its pages to the host.
  return source == nullptr ||
         (source->kind == MemoryKind::kPinnedHost && !download_targets_.contains(source->id));
}

void CallWatcher::describe_transfer(const Request& request, const journal::Work& work, WatchedStep& step) {
  Pattern pattern;
  if (const auto* fill = std::get_if<FillRequest>(&request)) {
    step.kind = WatchedKind::kFill;
    const ByteSpan element = std::as_bytes(std::span{&fill->fill.value, 1}).first(fill->fill.element_bytes);
    step.bytes.assign(element.begin(), element.end());
    pattern = simplified(pattern_of(fill->fill));
  } else {
    const auto& copy = std::get<journal::CopyWork>(work.action);
    step.kind = !copy.source.allocation   ? WatchedKind::kUpload
                : !copy.target.allocation ? WatchedKind::kDownload
                                          : WatchedKind::kCopy;
    pattern = copy.pattern;
    if (step.kind == WatchedKind::kUpload) step.host_address = copy.source.address;
    if (step.kind == WatchedKind::kDownload) step.host_address = copy.target.address;
    if (step.kind == WatchedKind::kUpload && can_read_now(copy)) {
      step.bytes = recording_.content_tracker().gather(copy.source, pattern).bytes();
      step.stored = pointers_in(step.bytes);
    }
  }
  if (pattern.loops.empty()) step.dense_bytes = pattern.run_bytes;
}

std::optional<CallWatcher::PendingStep> CallWatcher::describe(const Request& request, bool in_call) {
  PendingStep pending;
  WatchedStep& step = pending.step;
  const auto* launch = std::get_if<LaunchRequest>(&request);
  if (launch != nullptr) {
    pending.kernel = launch->kernel;
    step.stored = pointers_in(launch->parameters);
  } else if (const auto* copy = std::get_if<CopyRequest>(&request)) {
    add_place(0, copy->source, step);
    add_place(1, copy->target, step);
    const journal::Allocation* target = recording_.cuda().memory.map().containing(copy->target);
    if (target != nullptr && target->kind == MemoryKind::kPinnedHost) download_targets_.insert(target->id);
  } else if (const auto* fill = std::get_if<FillRequest>(&request)) {
    add_place(1, fill->target, step);
  }
  for (const auto& [region, state] : regions_) {
    if (!state.active || state.open) continue;
    std::string targets = lasting_targets(state.sampler, step, pending.kernel.get());
    if (!targets.empty()) pending.key_by_region[region] = std::move(targets);
    if (!state.setup.targets_of(step).empty()) pending.sets_up_for.push_back(region);
  }
  if (!in_call && pending.key_by_region.empty() && pending.sets_up_for.empty()) return std::nullopt;

  std::optional<journal::Work> work = recording_.events().outline(request);
  if (!work) return std::nullopt;
  step.signature = std::move(work->signature);
  if (launch != nullptr) {
    step.bytes = launch->parameters;
  } else if (std::holds_alternative<DecisionRequest>(request)) {
    step.kind = WatchedKind::kDecision;
  } else {
    describe_transfer(request, *work, step);
  }
  for (auto& [region, key] : pending.key_by_region)
    key.insert(0, launch != nullptr ? launch->kernel->identity : *step.signature);
  choose_site_key(pending);
  return pending;
}

void CallWatcher::choose_site_key(PendingStep& pending) const {
  const WatchedStep& step = pending.step;
  std::string key;
  for (const std::string& region : pending.sets_up_for) {
    const SetupLog& setup = regions_.at(region).setup;
    key = formatted("{} #{}", step.signature, setup.ordinal_of(setup.targets_of(step).front().owner));
  }
  // A program may set up a great many tensors, which must leave room for the sites of other work.
  if (sites_.size() < kMostSites / 2 || sites_.contains(key)) pending.site_key = std::move(key);
  for (const auto& [region, lasting_key] : pending.key_by_region) pending.site_key = lasting_key;
  for (const auto& [region, state] : regions_) {
    if (state.open && !state.sampler.is_familiar(step.signature)) pending.site_key = step.signature;
  }
}

bool CallWatcher::enter(const Batch& batch, CUcontext context) {
  Pending& pending = pending_[gettid()] = {};
  for (auto& [region, state] : regions_) read_flag(state, true);
  const bool in_call =
      std::ranges::any_of(regions_, [](const auto& entry) { return entry.second.open.has_value(); });
  if (context != nullptr && !recording_.events().use_context(context)) {
    pending.unmodelled.emplace_back("a second GPU");
    return false;
  }
  bool wants_site = false;
  for (const Request& request : batch.requests) {
    try {
      std::optional<PendingStep> described = describe(request, in_call);
      if (!described) continue;
      described->is_finished = !batch.from_graph;
      described->step.stream = stream_id(batch.stream);
      wants_site = wants_site || (!described->site_key.empty() && !sites_.contains(described->site_key));
      pending.steps.push_back(std::move(*described));
    } catch (EventWriter::NotModelled& refused) {
      pending.unmodelled.push_back(std::move(refused.what));
    }
  }
  return wants_site && sites_.size() < kMostSites;
}

void CallWatcher::leave(bool succeeded, const journal::Site& site) {
  auto pending = pending_.extract(gettid());
  if (!pending || !succeeded) return;
  for (const std::string& what : pending.mapped().unmodelled) note_unmodelled(what);
  for (PendingStep& each : pending.mapped().steps) {
    if (!each.site_key.empty() && sites_.size() < kMostSites) sites_.try_emplace(each.site_key, site);
    if (const auto known = sites_.find(each.site_key); known != sites_.end()) each.step.site = known->second;
    add(each);
  }
}

void CallWatcher::add(PendingStep& pending) {
  const auto thread = static_cast<uint64_t>(gettid());
  const auto completed = [&](bool incidental) {
    if (pending.kernel) pending.step.kernel = recording_.events().define(*pending.kernel);
    pending.step.incidental = incidental;
    return pending.step;
  };
  for (const std::string& region : pending.sets_up_for)
    regions_.at(region).setup.add(pending.step, pending.kernel, recording_.cuda().memory);
  for (auto& [region, state] : regions_) {
    if (const auto key = pending.key_by_region.find(region); key != pending.key_by_region.end()) {
      if (state.before.size() < kMostStepsBetweenCalls || state.before.contains(key->second))
        state.before[key->second] = {++steps_added_, completed(false)};
    } else if (state.open && state.open->steps.size() < state.most_steps) {
      state.open->steps.push_back(completed(thread != state.thread || this_thread().logging_depth > 0));
      if (pending.is_finished) read_flag(state, false);
    } else if (state.open) {
      add_once(state.open->unmodelled, formatted("more than {} operations", state.most_steps));
    }
  }
}

void CallWatcher::note_unmodelled(const std::string& what) {
  for (auto& [region, state] : regions_) {
    if (state.open && state.thread == static_cast<uint64_t>(gettid())) add_once(state.open->unmodelled, what);
  }
}

}  // namespace leapp::record
