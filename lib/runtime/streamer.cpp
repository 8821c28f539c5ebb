#include "runtime/streamer.h"

#include <algorithm>
#include <map>
#include <utility>

namespace leapp {
namespace {

constexpr RepeatFinder::Limits kLimits{.shortest = 16, .usual = 512, .total = 4096};

/// What an update of a node cannot change, or changes slowly.
struct NodeForm {
  LaunchShape shape;
  bool early = false;
  bool needs_no_release = false;

  bool operator==(const NodeForm&) const = default;
};

std::vector<CallNodes::StepLaunch> launches_of(const CallNodes& nodes) {
  std::vector<CallNodes::StepLaunch> launches(nodes.steps().size());
  for (size_t step = 0; step < launches.size(); ++step) launches[step] = nodes.launch_of(step);
  return launches;
}

/// Gives steps the same number if one node can serve them.
std::vector<uint32_t> number_forms(std::span<const CallStep> steps,
                                   std::span<const CallNodes::StepLaunch> launches) {
  std::map<CUfunction, std::vector<std::pair<NodeForm, uint32_t>>> known;
  uint32_t count = 0;
  std::vector<uint32_t> numbers;
  for (size_t step = 0; step < steps.size(); ++step) {
    const DriverLaunch& launch = *launches[step].launch;
    NodeForm form{launch.shape, steps[step].starts_during.has_value(), steps[step].needs_no_release};
    form.shape.grid = {};
    auto& forms = known[launch.function];
    const auto found = std::ranges::find(forms, form, &std::pair<NodeForm, uint32_t>::first);
    numbers.push_back(found != forms.end() ? found->second : forms.emplace_back(form, count++).second);
  }
  return numbers;
}

bool same_arguments(const CallNodes::StepLaunch& one, const CallNodes::StepLaunch& other) {
  return !one.varies && !other.varies && one.launch->shape.grid == other.launch->shape.grid &&
         one.launch->parameters == other.launch->parameters;
}

}  // namespace

Streamer::Streamer(const LoweredCall& call, CallNodes& nodes)
    : call_(call),
      nodes_(nodes),
      launches_(launches_of(nodes)),
      finder_(number_forms(nodes.steps(), launches_), kLimits) {}

void Streamer::add(size_t begin, size_t end) {
  for (const Stretch& stretch : finder_.divide(begin, end)) {
    stretches_.push_back(stretch);
    if (stretch.pattern != graphs_.size()) continue;
    SharedGraph& shared = graphs_.emplace_back(SharedGraph{stretch.begin, make_graph()});
    nodes_.add_to(shared.graph.get(), stretch.begin, stretch.end, {});
    shared.executable = instantiate(shared.graph.get(), 0);
    shared.holds = stretch.begin;
  }
}

void Streamer::launch(size_t begin, size_t end, CUstream stream) {
  for (auto stretch = std::ranges::lower_bound(stretches_, begin, {}, &Stretch::begin);
       stretch != stretches_.end() && stretch->begin < end; ++stretch) {
    if (const std::optional<size_t> pattern = stretch->pattern;
        pattern && load(*stretch, graphs_[*pattern])) {
      check(driver().cuGraphLaunch(graphs_[*pattern].executable.get(), stream), "run the model");
    } else {
      issue(*stretch, stream);
    }
  }
}

/// Launches that were already made keep their arguments. The result is false if the driver refuses an update.
bool Streamer::load(const Stretch& stretch, SharedGraph& shared) const {
  const std::optional<size_t> held = std::exchange(shared.holds, std::nullopt);
  for (size_t index = 0; index < stretch.size(); ++index) {
    const CallNodes::StepLaunch& wanted = launches_[stretch.begin + index];
    if (wanted.launch->function == nullptr || (held && same_arguments(wanted, launches_[*held + index])))
      continue;
    if (update_node(*wanted.launch, arguments_of(*wanted.launch).data(), shared.executable.get(),
                    nodes_.node_of(shared.begin + index)) != CUDA_SUCCESS)
      return false;
  }
  shared.holds = stretch.begin;
  return true;
}

void Streamer::issue(const Stretch& stretch, CUstream stream) const {
  for (size_t position = stretch.begin; position < stretch.end; ++position) {
    const CallStep& step = nodes_.steps()[position];
    const CUresult result =
        issue_launch(*launches_[position].launch, stream, position > stretch.begin && step.starts_during);
    if (result != CUDA_SUCCESS) check_launched(result, describe(call_.program(), step));
  }
}

}  // namespace leapp
