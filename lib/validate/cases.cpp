#include "validate/cases.h"

#include <algorithm>
#include <chrono>

#include "base/progress.h"
#include "program/names.h"
#include "validate/tolerance.h"

namespace leapp {
namespace {

std::vector<PortRef> compared_ports(const Program& program, RegionId region) {
  std::vector<PortRef> ports;
  for (const PortId id : program.regions[region].ports.ids()) {
    const Port& port = program.regions[region].ports[id];
    if (!port.pruned && port.role != PortRole::kInput) ports.push_back({region, id});
  }
  return ports;
}

Outcome outcome_of(Verdict verdict) {
  switch (verdict) {
    case Verdict::kExact: return Outcome::kExact;
    case Verdict::kWithinTolerance: return Outcome::kWithinTolerance;
    case Verdict::kFailed: break;
  }
  return Outcome::kFailed;
}

void compare_ports(const Region& region, const std::vector<PortRef>& ports, CaseRunner& call,
                   const Tolerance& tolerance, CaseResult& result) {
  result.outcome = Outcome::kExact;
  for (size_t index = 0; index < ports.size(); ++index) {
    PortResult& port = result.ports[index];
    const PortId id = ports[index].port;
    compare_port(region.ports[id], region.cases[result.index].values[id].after.bytes(), call.value(id),
                 tolerance, port);
    result.outcome = std::max(result.outcome, port.outcome);
  }
}

}  // namespace

void compare_port(const Port& port, ByteSpan expected, ByteSpan actual, const Tolerance& tolerance,
                  PortResult& result) {
  result.comparison = compare_values(port, expected, actual, tolerance);
  result.digest = digest_of(actual);
  result.outcome = outcome_of(result.comparison.verdict);
}

void load_changed_state(const Region& region, size_t index, const Session& session, CaseRunner& call) {
  const Case& current = region.cases[index];
  for (const PortId state : session.states()) {
    const Blob& before = current.values[state].before;
    if (index > 0 && (region.ports[state].spread || before != region.cases[index - 1].values[state].after))
      call.set_state(state, before);
  }
}

std::vector<CaseResult> skip_cases(const Program& program, RegionId region, const std::string& because) {
  std::vector<PortResult> ports;
  for (const PortRef ref : compared_ports(program, region)) {
    const Port& port = port_at(program, ref);
    ports.push_back({.name = full_name(program, ref), .role = port.role, .type = port.type});
  }
  std::vector<CaseResult> results;
  for (const Case& each : program.regions[region].cases) {
    results.push_back({.region = program.regions[region].name,
                       .index = results.size(),
                       .call = each.call,
                       .skipped_because = because,
                       .ports = ports});
  }
  if (!results.empty()) results.emplace_back(CaseResult{results.front()}).after_reset = true;
  return results;
}

std::vector<CaseResult> replay_cases(const Program& program, RegionId region, Session& session,
                                     const Tolerance& tolerance) {
  const std::vector<PortRef> ports = compared_ports(program, region);
  std::vector<CaseResult> results = skip_cases(program, region, std::string{kAfterFault});
  CaseRunner call{session};
  Progress progress{"replaying cases", results.size()};
  for (CaseResult& result : results) {
    const auto start = std::chrono::steady_clock::now();
    result.skipped_because.clear();
    try {
      if (result.after_reset) session.reset(session.stream());
      load_changed_state(program.regions[region], result.index, session, call);
      call.run(program.regions[region].cases[result.index]);
      compare_ports(program.regions[region], ports, call, tolerance, result);
    } catch (const GuardFailure& failure) {
      result.outcome = Outcome::kFailed;
      result.problem = failure.problem();
      const Case& failed = program.regions[region].cases[result.index];
      for (const PortId state : session.states()) call.set_state(state, failed.values[state].after);
    } catch (const Error& error) {
      if (error.problem().code != ExitCode::kDiffers) throw;
      result.faulted = true;
      result.outcome = Outcome::kFailed;
      result.problem = error.problem();
    }
    result.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    if (result.faulted) break;
    progress.advance();
  }
  return results;
}

}  // namespace leapp
