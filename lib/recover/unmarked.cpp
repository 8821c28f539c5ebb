#include "recover/unmarked.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "recover/discovery.h"
#include "recover/refusal.h"
#include "recover/variation.h"

namespace leapp::recover {
namespace {

using journal::CopyWork;

/// A download of this size or less is one number, which programs read to decide something.
constexpr uint64_t kScalarBytes = 8;

constexpr const char* kRemedy =
    "end the call at that download, keep the value on the GPU, or mark the region and its ports";

PortSnapshots snapshots_of(const AlignedCalls& aligned, size_t step) {
  PortSnapshots snapshots;
  for (const Counterparts& counterparts : aligned.counterparts) {
    std::optional<PortSnapshot>& view = snapshots.emplace_back();
    const CopyWork* copy = counterparts[step] != nullptr ? counterparts[step]->as<CopyWork>() : nullptr;
    const CopyWork& captured = *aligned.captured().steps[step].as<CopyWork>();
    if (copy == nullptr || copy->payload.size() != captured.payload.size()) continue;
    if (!captured.source.allocation && copy->target.allocation)
      view = {copy->target, packed(reversed(copy->pattern)), copy->payload};
    if (!captured.target.allocation && copy->source.allocation)
      view = {copy->source, packed(copy->pattern), copy->payload};
  }
  return snapshots;
}

/// Makes an input of each upload whose bytes change, and an output of each download that is a result. Throws
/// a refusal if the host may compute later work of the same call from a download. Only warns if the host
/// could do no more than branch on one.
///
/// What the host does between a download and later work cannot be seen, and no marker vouches for it. So only
/// a download at the end of a call is certainly a result.
std::vector<InferredPort> infer_transfer_ports(const AlignedCalls& aligned, const Usage& usage,
                                               std::vector<Note>& notes) {
  const std::vector<RecordedStep>& steps = aligned.captured().steps;
  size_t end_of_work = steps.size();
  while (end_of_work > 0 && steps[end_of_work - 1].download() != nullptr) --end_of_work;

  std::vector<InferredPort> ports;
  std::optional<size_t> early_result;
  for (size_t index = 0; index < steps.size(); ++index) {
    const auto* copy = steps[index].as<CopyWork>();
    if (copy == nullptr || (copy->source.allocation && copy->target.allocation)) continue;
    const bool varies = payload_varies(aligned, index, usage.steps[index].stored).has_value();
    if (!copy->source.allocation) {
      // A port cannot hold this process's addresses, so such an upload is refused later if it varies.
      if (!varies || !usage.steps[index].stored.empty()) continue;
      if (early_result) {
        throw aligned.refuse(
            formatted("host dependence: the host reads {}, and may make of it the bytes that {} sends",
                      aligned.describe(*early_result), aligned.describe(index)),
            kRemedy);
      }
      ports.push_back({PortRole::kInput, snapshots_of(aligned, index), {}, index, true});
      continue;
    }
    const bool last = index >= end_of_work;
    const bool scalar = copy->payload.size() <= kScalarBytes;
    if (!varies && (scalar || !last)) continue;  // it becomes a guard
    if (!last && scalar) {
      throw aligned.refuse(
          formatted("host dependence: the host reads {}, a number that changes between calls, "
                    "and may steer {} by it",
                    aligned.describe(index), aligned.describe(end_of_work - 1)),
          kRemedy);
    }
    if (!last && !early_result) early_result = index;
    ports.push_back({PortRole::kOutput, {}, snapshots_of(aligned, index), index, true});
  }
  if (early_result) {
    notes.push_back({true, formatted("{} comes before the call's last GPU work; if the host ever steers that "
                                     "work by it, the model will not",
                                     steps[*early_result].signature)});
  }
  return ports;
}

using journal::MarkerRole;

/// The buffers that the call's kernels reach, and those that it copies them to.
Allocations worked_on(const Call& call) {
  Allocations ids;
  for (const RecordedStep& step : call.steps) {
    const journal::CopyWork* copy = journal::device_copy(*step.work);
    if (copy != nullptr && ids.contains(*copy->source.allocation)) ids.insert(*copy->target.allocation);
    if (step.as<journal::LaunchWork>() != nullptr) ids.insert(step.reached().begin(), step.reached().end());
  }
  return ids;
}

/// A call that runs until the next launch ends with the work that prepares the next call: uploads, fills, and
/// copies from buffers that it has no other use for. They belong between the two.
void cut_off_preparation(Call& call) {
  const Allocations own = worked_on(call);
  const auto only_sets = [&](const RecordedStep& step) {
    return std::ranges::all_of(step.submission->work, [&](const journal::Work& work) {
      const journal::CopyWork* copy = journal::device_copy(work);
      return copy != nullptr ? !own.contains(*copy->source.allocation)
                             : journal::set_by_host(work) != nullptr;
    });
  };
  for (; !call.steps.empty() && only_sets(call.steps.back()); call.steps.pop_back())
    call.superseded.insert(call.steps.back().signature);
  if (call.steps.empty()) return;
  // The call now ends earlier. Walk backwards, so that each buffer's end contents become those saved just
  // before the first removed write to it.
  while (std::get_if<journal::Submission>(&call.events.back()) != call.steps.back().submission) {
    const auto* contents = std::get_if<journal::Contents>(&call.events.back());
    if (contents != nullptr && call.end_contents.contains(contents->allocation))
      call.end_contents[contents->allocation] = contents;
    call.events = call.events.first(call.events.size() - 1);
  }
  call.changed.clear();
  summarise(call);
}

/// Sorts the ports into the order in which their markers will stand, and numbers them in that order.
void sort_and_name(std::vector<InferredPort>& ports) {
  std::ranges::stable_sort(ports, {}, [](const InferredPort& port) {
    return port.replaces_step ? 1 : port.role == PortRole::kOutput ? 2 : 0;
  });
  constexpr std::array kStems{"in", "out", "state"};
  std::array<size_t, kStems.size()> counts{};
  for (InferredPort& port : ports) {
    const auto role = static_cast<size_t>(port.role);
    port.name = formatted("{}{}", kStems.at(role), counts.at(role)++);
  }
}

void describe_ports(const AlignedCalls& aligned, std::span<const InferredPort> ports,
                    std::vector<Note>& notes) {
  const std::vector<RecordedStep>& steps = aligned.captured().steps;
  std::vector<const journal::Site*> sites;
  for (const InferredPort& each : ports) sites.push_back(&*steps[each.step].submission->site);
  const std::vector<std::string> lines = source_lines(sites);
  for (size_t i = 0; i < ports.size(); ++i) {
    const std::string line = std::filesystem::path{lines[i]}.filename();
    const char* relation = ports[i].role == PortRole::kOutput ? "is written last by" : "is read first by";
    if (ports[i].replaces_step) relation = "is";
    notes.push_back({false, formatted("{} {} {}{}", ports[i].name, relation, steps[ports[i].step].signature,
                                      line.empty() ? "" : ", at " + line)});
  }
}

/// One call's steps, with the markers among them.
std::vector<RecordedStep> marked_steps(const AlignedCalls& aligned, size_t index,
                                       std::span<const InferredPort> ports,
                                       std::vector<std::shared_ptr<const void>>& made) {
  const Call& call = aligned.calls()[index];
  const auto marker_step = [&](const InferredPort& port, MarkerRole role,
                               const std::optional<PortSnapshot>& view) {
    if (!view) {
      throw aligned.refuse(
          formatted("operations differ between calls: call {} does one-off work, in which {} cannot be found",
                    call.number, port.name),
          formatted("leave it out with --skip {}", aligned.calls()[aligned.first_steady].number - 1));
    }
    const TensorType type{Dtype::kUint8, {static_cast<int64_t>(view->value.size())}};
    const std::vector reached{*view->place.allocation};
    const journal::PortMarker marker{aligned.region.name, role,         port.name,   type,
                                     view->place,         view->gather, view->value, reached};
    const auto owned = std::make_shared<journal::PortMarker>(marker);
    made.push_back(owned);
    return step_of(*owned);
  };
  std::vector<RecordedStep> first;
  std::vector<RecordedStep> middle = call.steps;
  std::vector<RecordedStep> last;
  for (const InferredPort& port : ports) {
    const bool state = port.role == PortRole::kState;
    if (port.role != PortRole::kOutput)
      first.push_back(marker_step(port, state ? MarkerRole::kState : MarkerRole::kInput, port.before[index]));
    if (port.role != PortRole::kInput)
      last.push_back(
          marker_step(port, state ? MarkerRole::kNextState : MarkerRole::kOutput, port.after[index]));
    if (!port.replaces_step) continue;
    std::vector<RecordedStep>& edge = port.role == PortRole::kInput ? first : last;
    RecordedStep& replaced = middle[aligned.counterparts[index][port.step] - call.steps.data()];
    if (replaced.nesting.depth != 0)
      throw aligned.refuse(
          formatted("host dependence: {} moves other bytes in each call, and is in a loop or a branch",
                    aligned.describe(port.step)),
          kRemedy);
    edge.back().submission = replaced.submission;
    replaced = std::move(edge.back());
    edge.pop_back();
  }
  first.insert(first.end(), middle.begin(), middle.end());
  first.insert(first.end(), last.begin(), last.end());
  return first;
}

}  // namespace

void trim_unmarked_calls(RegionCalls& region) {
  if (region.boundary == journal::Boundary::kMarkers) return;
  require_enough_calls(region);
  for (Call& call : region.calls) {
    if (!call.markers.empty())
      throw refusal(region.name, "only some of its calls are marked", "trace it again");
    if (region.boundary == journal::Boundary::kLaunch) cut_off_preparation(call);
  }
}

void infer_markers(const Journal& journal, RegionCalls& region, std::vector<Note>& notes) {
  if (region.boundary == journal::Boundary::kMarkers) return;
  const AlignedCalls aligned = align_calls(journal, region, discover(journal, region).first_steady);
  std::vector<std::string> caveats;  // The capture pass finds these again once the markers are in place.
  const Usage usage = find_usage(aligned, caveats);
  std::vector<InferredPort> ports = infer_transfer_ports(aligned, usage, notes);
  std::ranges::move(infer_buffer_ports(aligned, usage, ports, notes), std::back_inserter(ports));
  if (std::ranges::count(ports, PortRole::kInput, &InferredPort::role) == std::ssize(ports)) {
    throw aligned.refuse(
        aligned.captured().steps.empty()
            ? "it has no output and no state: its calls do no GPU work"
            : "it has no output and no state: no result is downloaded in a call, or outlives it",
        "choose a range that ends while the results exist, or mark the region and its ports");
  }
  sort_and_name(ports);
  describe_ports(aligned, ports, notes);

  // `aligned` points into the calls' steps, so no call is changed until the new steps of all are ready.
  std::vector<std::vector<RecordedStep>> steps;
  steps.reserve(region.calls.size());
  for (size_t index = 0; index < region.calls.size(); ++index)
    steps.push_back(marked_steps(aligned, index, ports, region.made));
  for (const InferredPort& each : ports) {
    if (each.replaces_step)
      region.calls.back().superseded.insert(aligned.captured().steps[each.step].signature);
  }
  for (size_t index = 0; index < region.calls.size(); ++index) {
    region.calls[index].steps = std::move(steps[index]);
    summarise(region.calls[index]);
  }
}

}  // namespace leapp::recover
