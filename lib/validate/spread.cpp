#include "validate/spread.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/log.h"
#include "program/actions.h"
#include "program/check.h"
#include "program/traversal.h"
#include "validate/experiment.h"
#include "validate/preforked_process.h"
#include "validate/tolerance.h"

namespace leapp {
namespace {

constexpr int kRunsOfEachSchedule = 4;
constexpr size_t kMostCases = 16;

/// Small integers and the halves of wider numbers mostly read as floats of an unusual size.
template <typename Float>
bool holds_usual(ByteSpan bytes) {
  constexpr Float kLargest = 1e18;
  constexpr Float kSmallest = 1e-36;
  if (bytes.size() % sizeof(Float) != 0) return false;
  for (size_t at = 0; at < bytes.size(); at += sizeof(Float)) {
    const Float magnitude = std::abs(load<Float>(bytes, at));
    if (magnitude != 0 && !(magnitude > kSmallest && magnitude < kLargest)) return false;
  }
  return true;
}

using SpreadSizes = std::array<double, kMaxPorts>;

/// Each of `ports` has a spread, which this widens and copies to `sizes`.
void repeat_cases(const Program& program, std::map<PortId, Port> ports, const ProofOptions& options,
                  SpreadSizes& sizes) {
  const std::vector<Case>& all = program.regions.front().cases;
  const std::span cases = std::span{all}.first(std::min(all.size(), kMostCases));
  const auto model = std::make_shared<const Model>(program, LoadOptions{.device = options.device});
  std::map<std::pair<const Case*, PortId>, Bytes> first_values;
  for (const Schedule& schedule : kVariedSchedules) {
    Session session{model, schedule};
    CaseRunner runner{session};
    for (int run = 0; run < kRunsOfEachSchedule; ++run) {
      limit_loops(program, options);
      session.reset(session.stream());
      for (const Case& each : cases) {
        load_state(session, each);
        runner.run(each);
        for (auto& [id, port] : ports) {
          const Bytes value = runner.value(id);
          widen_spread(port, first_values.try_emplace({&each, id}, value).first->second, value);
          sizes.at(index_of(id)) = port.spread.value().size;
        }
      }
    }
  }
}

}  // namespace

std::map<PortId, const Kernel*> ports_that_follow(const Program& program, const Region& region,
                                                  const std::function<bool(const Effects&)>& is_source) {
  std::map<BufferId, const Kernel*> sources;
  const auto follows = [&](BufferId id) { return sources.contains(id); };
  const std::vector<const Operation*> operations = all_operations(region.call);
  for (std::optional<size_t> before; before != sources.size();) {
    before = sources.size();
    for (const Operation* operation : operations) {
      const Kernel* source = traits_of(program, operation->action).kernel;
      if (source != nullptr && !is_source(source->effects)) source = nullptr;
      if (const auto read = std::ranges::find_if(operation->reads, follows); read != operation->reads.end())
        source = sources.at(*read);
      if (source == nullptr) continue;
      for (const BufferId written : operation->writes) sources.emplace(written, source);
    }
    for (const Port& port : region.ports) {
      if (port.role == PortRole::kState && !port.pruned && follows(port.next))
        sources.emplace(port.buffer, sources.at(port.next));
    }
  }
  std::map<PortId, const Kernel*> ports;
  for (const PortId id : region.ports.ids()) {
    const Port& port = region.ports[id];
    const BufferId result = port.role == PortRole::kState ? port.next : port.buffer;
    if (!port.pruned && port.role != PortRole::kInput && follows(result))
      ports.emplace(id, sources.at(result));
  }
  return ports;
}

std::map<PortId, const Kernel*> ports_with_float_sums(const Program& program, const Region& region) {
  return ports_that_follow(program, region, [](const Effects& effects) {
    return effects.analysed() && effects.adds_floats_atomically;
  });
}

std::map<PortId, const Kernel*> order_dependent_ports(const Program& program, const Region& region) {
  std::map<PortId, const Kernel*> ports = ports_that_follow(program, region, &Effects::order_dependent);
  for (const auto& [port, kernel] : ports_that_follow(program, region, &Effects::reads_clock))
    ports.erase(port);
  return ports;
}

Dtype apparent_dtype(const Region& region, PortId port) {
  const Dtype own = region.ports[port].type.dtype;
  const auto all_cases = [&](bool (*holds)(ByteSpan)) {
    return std::ranges::all_of(region.cases,
                               [&](const Case& each) { return holds(each.values[port].after.bytes()); });
  };
  if (own != Dtype::kUint8) return own;
  if (all_cases(holds_usual<float>)) return Dtype::kFloat32;
  return all_cases(holds_usual<double>) ? Dtype::kFloat64 : own;
}

std::map<PortId, Spread> measure_spreads(const Program& program, bool marked, const ProofOptions& options) {
  const Region& region = program.regions.front();
  std::map<PortId, Port> ports;
  for (const auto& [id, kernel] : order_dependent_ports(program, region)) {
    Port& port = ports[id] = region.ports[id];
    if (port.spread) continue;
    port.spread = {marked && port.origin != PortOrigin::kFoundState ? port.type.dtype
                                                                    : apparent_dtype(region, id)};
  }
  if (ports.empty()) return {};
  const auto sizes = make_shared_with_children<SpreadSizes>();
  if (const auto failure =
          run_experiment(program, [&] { repeat_cases(program, ports, options, *sizes); }, options))
    log(LogLevel::kDebug, "the measurement of the spread failed: " + failure->reason);
  std::map<PortId, Spread> spreads;
  for (const auto& [id, port] : ports) spreads[id] = {port.spread.value().dtype, sizes->at(index_of(id))};
  return spreads;
}

}  // namespace leapp
