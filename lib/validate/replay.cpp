#include "validate/replay.h"

#include <algorithm>

#include "base/error.h"
#include "base/progress.h"
#include "base/text.h"
#include "program/names.h"
#include "runtime/seeding.h"
#include "tensor/npy.h"
#include "validate/case_runner.h"

namespace leapp {
namespace {

/// The value given for a port.
struct Feed {
  const Tensor* tensor = nullptr;
  std::optional<uint64_t> steps;  ///< set if it has a value for each step
};

using Feeds = std::map<PortId, Feed>;

std::string list_inputs(const Region& region) {
  std::vector<std::string> inputs;
  for (const Port& port : region.ports) {
    if (port.role == PortRole::kInput && !port.pruned)
      inputs.push_back(formatted("'{}' {}", port.name, to_string(port.type)));
  }
  return inputs.empty() ? "no input" : joined(inputs);
}

Error wrong_names(std::string summary, const Region& region, const NamedTensors& values) {
  std::vector<std::string> given;
  for (const auto& [name, tensor] : values)
    given.push_back(formatted("'{}' {}", name, to_string(tensor.type)));
  return Error{{.summary = std::move(summary),
                .cause = formatted("expected {}; given {}", list_inputs(region),
                                   given.empty() ? "none" : joined(given)),
                .remedy = "give each input as -i NAME=FILE.npy, or a recorded case as --case K"}};
}

Feed make_feed(const std::string& name, const Port& port, const Tensor& tensor) {
  const TensorType& given = tensor.type;
  if (given == port.type) return {&tensor};
  const bool is_input = port.role == PortRole::kInput;
  if (is_input && !given.shape.empty() && given.shape.front() > 0 &&
      TensorType{given.dtype, {given.shape.begin() + 1, given.shape.end()}} == port.type) {
    return {&tensor, given.shape.front()};
  }
  std::string remedy = "give that type and shape";
  if (is_input) remedy += ", or add a leading axis with a value for each step";
  if (given.dtype != port.type.dtype && numpy_has(port.type.dtype))
    remedy += formatted("; in NumPy, convert the array with .astype('{}')", name_of(port.type.dtype));
  throw Error{{.summary = formatted("cannot use the value given for '{}'", name),
               .cause = formatted("expected {}; given {}", to_string(port.type), to_string(given)),
               .remedy = std::move(remedy)}};
}

Feeds match_values(const Region& region, const NamedTensors& values, std::vector<std::string>& ignored) {
  std::map<std::string, PortId> ports;
  for (const PortId id : region.ports.ids()) {
    if (region.ports[id].role != PortRole::kOutput) ports.emplace(region.ports[id].name, id);
  }
  Feeds feeds;
  for (const auto& [name, tensor] : values) {
    const auto found = ports.find(name);
    if (found == ports.end()) throw wrong_names(formatted("'{}' is no input or state", name), region, values);
    if (const Port& port = region.ports[found->second]; port.pruned) {
      ignored.push_back(name);
    } else {
      feeds.emplace(found->second, make_feed(name, port, tensor));
    }
  }
  for (const PortId id : ports_with_role(region, PortRole::kInput)) {
    if (region.ports[id].pruned || feeds.contains(id)) continue;
    throw wrong_names(formatted("the input '{}' is missing", region.ports[id].name), region, values);
  }
  return feeds;
}

uint64_t count_steps(const Region& region, const Feeds& feeds, std::optional<uint64_t> asked) {
  if (asked == 0U) {
    throw Error{
        {.summary = "cannot replay", .cause = "0 steps give no output", .remedy = "ask for at least 1"}};
  }
  std::optional<uint64_t> steps = asked;
  for (const auto& [id, feed] : feeds) {
    if (!feed.steps) continue;
    if (!steps) steps = feed.steps;
    if (asked ? *feed.steps >= *asked : feed.steps == steps) continue;
    throw Error{{.summary = formatted("cannot use the value given for '{}'", region.ports[id].name),
                 .cause = formatted("expected values for {}; given {}, which has {}", counted(*steps, "step"),
                                    to_string(feed.tensor->type), *feed.steps),
                 .remedy = "give a value for each step, or ask for fewer with --steps"}};
  }
  return steps.value_or(1);
}

void run_steps(const Region& region, const Session& session, const Feeds& feeds, uint64_t steps,
               CaseRunner& call) {
  std::vector<Bytes> values(session.inputs().size());
  std::vector<uint64_t> step_bytes(values.size());
  for (size_t slot = 0; slot < values.size(); ++slot) {
    const auto feed = feeds.find(session.inputs()[slot]);
    if (feed == feeds.end()) continue;
    values[slot] = feed->second.tensor->data.bytes();
    if (feed->second.steps) step_bytes[slot] = region.ports[feed->first].type.size_bytes();
  }
  std::vector<const void*> inputs(values.size());
  Progress progress{"running steps", steps};
  for (uint64_t step = 0; step < steps; ++step) {
    for (size_t slot = 0; slot < values.size(); ++slot)
      inputs[slot] = values[slot].data() + step * step_bytes[slot];
    call.run(inputs);
    progress.advance();
  }
}

}  // namespace

NamedTensors inputs_of_case(const Region& region, size_t index) {
  if (index >= region.cases.size()) {
    throw Error{{.summary = formatted("cannot find case {}", index),
                 .cause = formatted("'{}' has {}", region.name, counted(region.cases.size(), "case")),
                 .remedy = "number the cases from 0"}};
  }
  NamedTensors values;
  for (const PortId id : region.ports.ids()) {
    const Port& port = region.ports[id];
    if (!port.pruned && port.role != PortRole::kOutput)
      values[port.name] = {port.type, region.cases[index].values[id].before};
  }
  return values;
}

Replay replay(const Program& program, const NamedTensors& values, const ReplayOptions& options) {
  const Region& region = program.regions.front();
  Replay result;
  const Feeds feeds = match_values(region, values, result.ignored);
  result.steps = count_steps(region, feeds, options.steps);

  const auto model = std::make_shared<const Model>(program, LoadOptions{.device = options.device});
  result.device = model->context().device();
  Session session{model};
  CaseRunner call{session};
  for (const auto& [id, feed] : feeds) {
    if (region.ports[id].role == PortRole::kState) call.set_state(id, feed.tensor->data);
  }
  if (options.seed) seed_generators(session, std::nullopt, *options.seed, session.stream());
  run_steps(region, session, feeds, result.steps, call);
  for (const std::vector<PortId>* ports : {&session.outputs(), &session.states()}) {
    for (const PortId id : *ports) {
      const Port& port = region.ports[id];
      if (!port.pruned) result.ports.push_back({port.name, port.role, {port.type, Blob{call.value(id)}}});
    }
  }
  return result;
}

}  // namespace leapp
