#include "recover/unmarked.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "recover/inferred.h"
#include "recover/refusal.h"

namespace leapp::recover {
namespace {

using journal::MarkerRole;

void require_enough_calls(const RegionCalls& region) {
  if (region.calls.size() >= 2) return;
  throw refusal(
      region.name,
      formatted("there is nothing to check against: {} kept",
                counted(region.calls.size(), "call was", "calls were")),
      region.boundary == journal::Boundary::kLaunch
          ? "choose a kernel that is launched once in each step, and at least three times beyond any --skip"
          : "put the range around one step rather than the whole loop, close it, and run it at least twice "
            "beyond any --skip");
}

/// The buffers that the call's kernels reach, and those that it copies them to.
Allocations worked_on(const Call& call) {
  Allocations ids;
  for (const Step& step : call.steps) {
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
  const auto only_sets = [&](const Step& step) {
    return std::ranges::all_of(step.submission->work, [&](const journal::Work& work) {
      const journal::CopyWork* copy = journal::device_copy(work);
      return copy != nullptr ? !own.contains(*copy->source.allocation)
                             : journal::set_by_host(work) != nullptr;
    });
  };
  for (; !call.steps.empty() && only_sets(call.steps.back()); call.steps.pop_back())
    call.superseded.insert(call.steps.back().signature);
  if (call.steps.empty()) return;
  // Backwards, so that the earliest of a buffer's later contents stands.
  while (std::get_if<journal::Submission>(&call.events.back()) != call.steps.back().submission) {
    const auto* contents = std::get_if<journal::Contents>(&call.events.back());
    if (contents != nullptr && call.left.contains(contents->allocation))
      call.left[contents->allocation] = contents;
    call.events = call.events.first(call.events.size() - 1);
  }
  call.changed.clear();
  summarise(call);
}

struct NamedPort {
  std::string name;
  InferredPort port;
};

/// Numbers them in the order in which their markers will stand.
std::vector<NamedPort> named(std::vector<InferredPort> ports) {
  std::ranges::stable_sort(ports, {}, [](const InferredPort& port) {
    return port.replaces_step ? 1 : port.role == PortRole::kOutput ? 2 : 0;
  });
  constexpr std::array kStems{"in", "out", "state"};
  std::array<size_t, kStems.size()> counts{};
  std::vector<NamedPort> all;
  for (InferredPort& port : ports) {
    const auto role = static_cast<size_t>(port.role);
    all.push_back({formatted("{}{}", kStems.at(role), counts.at(role)++), std::move(port)});
  }
  return all;
}

void describe_ports(const Series& series, std::span<const NamedPort> ports, std::vector<Note>& notes) {
  const std::vector<Step>& steps = series.captured().steps;
  std::vector<const journal::Site*> sites;
  for (const NamedPort& each : ports) sites.push_back(&steps[each.port.step].submission->site);
  const std::vector<std::string> lines = source_lines(sites);
  for (size_t i = 0; i < ports.size(); ++i) {
    const std::string line = std::filesystem::path{lines[i]}.filename();
    notes.push_back(
        {false, formatted("{} {} {}{}", ports[i].name, ports[i].port.relation,
                          steps[ports[i].port.step].signature, line.empty() ? "" : ", at " + line)});
  }
}

/// One call's steps, with the markers among them.
std::vector<Step> marked_steps(const Series& series, size_t index, std::span<const NamedPort> ports,
                               std::vector<std::shared_ptr<const journal::PortMarker>>& markers) {
  const Call& call = series.calls()[index];
  const auto marker_step = [&](const NamedPort& named, MarkerRole role, const std::optional<View>& view) {
    if (!view) {
      throw series.refuse(
          formatted("operations differ between calls: call {} does one-off work, in which {} cannot be found",
                    call.number, named.name),
          formatted("leave it out with --skip {}", series.calls()[series.first_steady].number - 1));
    }
    const TensorType type{Dtype::kUint8, {static_cast<int64_t>(view->value.size())}};
    markers.push_back(std::make_shared<journal::PortMarker>(journal::PortMarker{series.region.name,
                                                                                role,
                                                                                named.name,
                                                                                type,
                                                                                view->place,
                                                                                view->gather,
                                                                                view->value,
                                                                                {*view->place.allocation}}));
    return step_of(*markers.back());
  };
  std::vector<Step> first;
  std::vector<Step> middle = call.steps;
  std::vector<Step> last;
  for (const NamedPort& named : ports) {
    const InferredPort& port = named.port;
    const bool state = port.role == PortRole::kState;
    if (port.role != PortRole::kOutput)
      first.push_back(
          marker_step(named, state ? MarkerRole::kState : MarkerRole::kInput, port.before[index]));
    if (port.role != PortRole::kInput)
      last.push_back(
          marker_step(named, state ? MarkerRole::kNextState : MarkerRole::kOutput, port.after[index]));
    if (!port.replaces_step) continue;
    std::vector<Step>& edge = port.role == PortRole::kInput ? first : last;
    Step& replaced = middle[series.counterparts[index][port.step] - call.steps.data()];
    edge.back().submission = replaced.submission;
    replaced = std::move(edge.back());
    edge.pop_back();
  }
  first.insert(first.end(), middle.begin(), middle.end());
  first.insert(first.end(), last.begin(), last.end());
  return first;
}

}  // namespace

void infer_markers(const Journal& journal, RegionCalls& region, std::vector<Note>& notes) {
  if (region.boundary == journal::Boundary::kMarkers) return;
  require_enough_calls(region);
  for (Call& call : region.calls) {
    if (!call.markers.empty())
      throw refusal(region.name, "only some of its calls are marked", "trace it again");
    if (region.boundary == journal::Boundary::kLaunch) cut_off_preparation(call);
  }
  const Series series = line_up(journal, region);
  const Usage usage = find_usage(series);
  std::vector<InferredPort> found = infer_transfer_ports(series, usage, notes);
  std::ranges::move(infer_buffer_ports(series, usage, found, notes), std::back_inserter(found));
  if (std::ranges::count(found, PortRole::kInput, &InferredPort::role) == std::ssize(found)) {
    throw series.refuse(
        series.captured().steps.empty()
            ? "it has no output and no state: its calls do no GPU work"
            : "it has no output and no state: no result is downloaded in a call, or outlives it",
        "choose a range that ends while the results exist, or mark the region and its ports");
  }
  const std::vector<NamedPort> ports = named(std::move(found));
  describe_ports(series, ports, notes);

  // The series points into the steps, so none is changed until all are ready.
  std::vector<std::vector<Step>> steps;
  steps.reserve(region.calls.size());
  for (size_t index = 0; index < region.calls.size(); ++index)
    steps.push_back(marked_steps(series, index, ports, region.inferred));
  for (const NamedPort& each : ports) {
    if (each.port.replaces_step)
      region.calls.back().superseded.insert(series.captured().steps[each.port.step].signature);
  }
  for (size_t index = 0; index < region.calls.size(); ++index) {
    region.calls[index].steps = std::move(steps[index]);
    summarise(region.calls[index]);
  }
}

}  // namespace leapp::recover
